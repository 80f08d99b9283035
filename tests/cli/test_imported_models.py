"""Other libraries' files on the command line."""

import io
import pickle
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import treecompile as tc
from tests.importers.catboost import fitting as catboost
from tests.support.running import score_file
from tests.support.tables import mixed_table

FRAME, AMOUNT = mixed_table(300)
NUMBERS = FRAME[["age", "Monthly Charges"]]


def predictions(cli, arguments):
    return pd.read_csv(io.StringIO(cli(f"predict {arguments}").stdout))


def test_a_lightgbm_file_with_the_names_that_it_lacks(cli):
    frame = FRAME[["age", "Monthly Charges", "city"]].astype({"city": "category"})
    fitted = lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(frame, AMOUNT > 9)
    fitted.booster_.save_model("model.txt")
    frame.to_csv("rows.csv", index=False)
    options = "--sample rows.csv --classes low,high --threshold 0.6 --positive-class high"
    result = cli(f"emit model.txt --target sql --target c {options} --save-model")
    assert result.stdout.count(": verified") == 2
    assert "not compared with LightGBM" in result.stdout
    expected = np.where(fitted.predict_proba(frame)[:, 1] >= 0.6, "high", "low")
    assert predictions(cli, "model.json rows.csv")["prediction"].tolist() == expected.tolist()
    cli(f"verify model.txt --dir . {options}")
    forgetful = cli("verify model.txt --dir . --sample rows.csv --classes low,high", 1)
    assert "needed here too" in forgetful.stderr


def test_an_xgboost_file_called_model_json_is_left_alone(cli):
    rows = NUMBERS.fillna(-999)
    fitted = xgboost.XGBRegressor(n_estimators=3, missing=-999, n_jobs=1).fit(rows, AMOUNT)
    fitted.save_model("model.json")
    saved = Path("model.json").read_bytes()
    rows.to_csv("rows.csv", index=False)
    cli("emit model.json --target python")
    cli("emit model.json --target python --save-model", 2)
    assert Path("model.json").read_bytes() == saved
    got = predictions(cli, "model.json rows.csv --missing -999")["prediction"]
    np.testing.assert_allclose(got, fitted.predict(rows), rtol=1e-6)
    assert "Tree 2 of 3" in cli("show model.json --tree 2").stdout


class LeavesAMark:
    def __reduce__(self):
        return Path.touch, (Path("mark"),)


def test_a_pickle_is_not_opened_without_trust(cli):
    Path("model.bin").write_bytes(pickle.dumps(LeavesAMark()))
    assert "runs whatever code is in it" in cli("emit model.bin --target c", 2).stderr
    assert not Path("mark").exists()


@pytest.mark.parametrize("compress", [0, 3, ("gzip", 3), ("xz", 3)])
def test_a_trusted_joblib_pipeline(cli, compress):
    pipeline = make_pipeline(StandardScaler(), DecisionTreeRegressor(max_depth=4))
    joblib.dump(pipeline.fit(NUMBERS, AMOUNT), "pipeline.joblib", compress=compress)
    result = cli("emit pipeline.joblib --target python --trust-pickle --input-dtype float32")
    assert "The model equals the pipeline around scikit-learn" in result.stdout
    assert "those for float32 data" in result.stderr
    assert "float32 data" in Path("predict.py").read_text()


def test_a_threshold_on_our_own_model(cli):
    NUMBERS.assign(big=AMOUNT > 9).to_csv("t.csv", index=False)
    cli("train t.csv --max-depth 3 --threshold 0.9 --positive-class True")
    model = tc.load("model.json")
    shares = model.predict_proba(NUMBERS)[:, 1]
    assert ((shares > 0.5) & (shares < 0.9)).any()
    assert model.predict(NUMBERS).tolist() == (shares >= 0.9).tolist()


def test_a_csv_sample_does_not_give_the_order_of_codes(cli):
    codes = pd.DataFrame({"size": [0, 1, 2, np.nan] * 50})
    fitted = lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1)
    fitted.fit(codes, codes["size"].fillna(7), categorical_feature=["size"])
    fitted.booster_.save_model("model.txt")
    Path("rows.csv").write_text("size,other\nlow,1\nmid,2\nhigh,3\nNA,4\n")
    refusal = cli("predict model.txt rows.csv --sample rows.csv", 2).stderr
    assert "--categories size=A,B,C" in refusal
    got = predictions(cli, "model.txt rows.csv --sample rows.csv --categories size=low,mid,high")
    np.testing.assert_allclose(got["prediction"], fitted.predict(codes[:4]))


def test_the_table_options_reach_the_sample_and_its_index_is_no_feature(cli):
    fitted = xgboost.XGBRegressor(n_estimators=3, n_jobs=1).fit(NUMBERS.to_numpy(), AMOUNT)
    fitted.save_model("m.json")
    NUMBERS.to_csv("rows.csv", na_rep="gap")
    assert "is text in the sample" in cli("emit m.json --target sql --sample rows.csv", 2).stderr
    cli("emit m.json --target sql --sample rows.csv --na gap --save-model")
    assert tc.load("model.json").feature_names == tuple(NUMBERS)


@pytest.mark.parametrize(
    "command", ["emit {} --target sql", "predict {} rows.csv", "verify {} --target sql", "show {}"]
)
def test_every_command_says_once_what_was_assumed(cli, command):
    fitted = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(NUMBERS.to_numpy(), AMOUNT > 9)
    fitted.save_model("m.json")
    NUMBERS.to_csv("rows.csv", index=False)
    said = cli(command.format("m.json")).stderr
    for words in "taken by position", "classes are 0, 1", "taken to be dense":
        assert said.count(words) == 1


def test_rounds_on_the_command_line(cli):
    fitted = xgboost.XGBRegressor(n_estimators=5, n_jobs=1).fit(NUMBERS, AMOUNT)
    fitted.save_model("m.json")
    NUMBERS.to_csv("rows.csv", index=False)
    got = predictions(cli, "m.json rows.csv --rounds 2")["prediction"]
    np.testing.assert_allclose(got, fitted.predict(NUMBERS, iteration_range=(0, 2)), rtol=1e-6)
    assert "Leave out --rounds best" in cli("show m.json --rounds best", 2).stderr


def test_training_can_refuse_unknown_categories(cli):
    Path("t.csv").write_text("plan,y\n" + "gold,a\nbasic,b\n" * 6)
    Path("new.csv").write_text("plan\nsilver\n")
    cli("train t.csv --unknown error")
    assert "'plan'" in cli("predict model.json new.csv", 2).stderr
    assert len(predictions(cli, "model.json new.csv --unknown missing")) == 1


def test_catboost_categories_with_spaces_and_gap_words_through_a_csv_sample(cli):
    names = np.array([" Private", " State", " ?", " NA", " Never worked"])
    rows = pd.DataFrame({"work": names[np.arange(300) % 5], "age": np.arange(300.0)})
    settings = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
    catboost = pytest.importorskip("catboost")
    fitted = catboost.CatBoostRegressor(iterations=9, cat_features=["work"], **settings)
    fitted.fit(rows, np.arange(300) % 5).save_model("m.json", format="json")
    rows.to_csv("rows.csv", index=False)
    got = predictions(cli, "m.json rows.csv --sample rows.csv")["prediction"]
    np.testing.assert_allclose(got, fitted.predict(rows))


def test_categories_of_float32_are_known_by_their_short_spelling(cli):
    doses = np.resize(np.array([0.1, 0.25, 0.7], np.float32), len(AMOUNT))
    frame = pd.DataFrame({"dose": pd.Categorical(doses)})
    fitted = lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1).fit(frame, doses * 9)
    fitted.booster_.save_model("model.txt")
    Path("rows.csv").write_text("dose\n0.1\n0.25\n0.699999988079071\n")
    result = cli("predict model.txt rows.csv")
    assert "never saw" not in result.stderr
    by_script = score_file(Path(), "model.txt", Path("rows.csv").read_text())
    for text in result.stdout, by_script.stdout.decode():
        found = pd.read_csv(io.StringIO(text))["prediction"]
        np.testing.assert_allclose(found, fitted.predict(frame[:3]))


def test_made_up_names_in_another_order_are_refused(cli):
    rows = NUMBERS.fillna(0).to_numpy()
    tc.load(DecisionTreeRegressor(max_depth=3).fit(rows, AMOUNT)).save("model.json")
    pd.DataFrame(rows, columns=["x1", "x0"]).to_csv("rows.csv", index=False)
    assert "by position" in cli("predict model.json rows.csv", 2).stderr
    done = score_file(Path(), "model.json", Path("rows.csv").read_text())
    assert not done.stdout and b"by position" in done.stderr


@pytest.mark.parametrize(
    "names", [["1.0", "2.0", "nan"], ["1e3", "1E3", "1000"], ["1.5", "1.50", "2"]], ids=str
)
def test_catboost_text_that_a_sample_file_spells_like_numbers(cli, names):
    frame = pd.DataFrame({"code": names * 30, "x": 1})
    fitted = catboost.fit("Regressor", frame, [1, 5, 9] * 30, cat_features=["code"])
    fitted.save_model("model.cbm")
    frame.to_csv("rows.csv", index=False)
    found = predictions(cli, "model.cbm rows.csv --sample rows.csv")["prediction"]
    np.testing.assert_allclose(found, fitted.predict(frame))


def test_a_sample_file_does_not_say_that_rows_were_dense(cli):
    xgboost.XGBRegressor(n_estimators=2).fit(NUMBERS.to_numpy(), AMOUNT).save_model("model.ubj")
    NUMBERS.to_csv("rows.csv", index=False)
    assert "taken to be dense" in cli("predict model.ubj rows.csv --sample rows.csv").stderr
