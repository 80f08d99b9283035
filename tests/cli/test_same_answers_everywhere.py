"""A model gives the answers of its source on data as people really hand it over."""

import io
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.running import assert_verifies, every_back_end, python_module
from treecompile.ir import Feature


def predictions(cli, arguments):
    return pd.read_csv(io.StringIO(cli(f"predict {arguments}").stdout))["prediction"].tolist()


def one_hot_pipeline():
    imputer = SimpleImputer(strategy="constant", fill_value="missing")
    return make_pipeline(imputer, OneHotEncoder(handle_unknown="ignore"), DecisionTreeRegressor())


def test_na_among_text_is_missing_to_a_model_that_pandas_fed(cli):
    Path("t.csv").write_text("c,n\n" + "a,1\na,1\nb,1\nNA,1\n" * 3)
    frame = pd.read_csv("t.csv")[["c"]]
    pipeline = one_hot_pipeline().fit(frame, [0, 0, 5, 9] * 3)
    tc.load(pipeline).save("model.json")
    assert predictions(cli, "model.json t.csv") == pipeline.predict(frame).tolist()


@pytest.mark.parametrize("numbers", [[1, 2, 3, 1], [True, False] * 2, [1.5, 2, 3, 1]])
def test_numbers_beside_text_under_one_imputer(numbers):
    frame = pd.DataFrame({"c": ["a", "b", np.nan, "a"] * 3, "n": numbers * 3})
    pipeline = one_hot_pipeline().fit(frame, np.arange(12) % 4)
    assert tc.load(pipeline).predict(frame).tolist() == pipeline.predict(frame).tolist()


def test_padded_text_is_read_the_same_by_the_model_and_its_code(cli):
    Path("t.csv").write_text("n,job,y\n" + "1, Private, a\n1, State , b\n1, None yet, c\n" * 2)
    cli("train-and-emit t.csv --target python")
    frame = pd.read_csv("t.csv")
    records, fast = frame.to_dict("records"), tc.compile("model.json")
    assert tc.load("model.json").predict(frame).tolist() == list("abcabc")
    assert list(map(python_module("model.json").predict, records)) == list("abcabc")
    assert list(map(fast.predict, records)) == list("abcabc")


@every_back_end
def test_only_features_that_trim_ignore_spaces(back_end):
    exact = Feature("exact", "category", ("a", "", "b c"))
    trees = [Split(k, [0], 1, Split(k, [1], 2, Split(k, [2], 4, 8))) for k in range(2)]
    model = model_of(*trees, features=[exact, replace(exact, name="trimmed", trims=True)])
    assert model.predict([[" a", " a "], ["a", "  "]]).tolist() == [9, 3]
    assert_verifies(model, back_end)


def test_a_row_of_empty_cells_gets_its_prediction(cli):
    Path("t.csv").write_text("a,b,y\n1,1,0.5\n2,1,0.5\n9,1,7.5\n")
    cli("train t.csv --task regression")
    Path("rows.csv").write_text("a,b\n9,1\n,\n\n9,1\n,\n,\n")
    assert predictions(cli, "model.json rows.csv") == [7.5, 0.5, 7.5]


def test_lightgbm_takes_the_frame_that_it_was_trained_on(cli):
    frame = pd.DataFrame({"Monthly Charges": np.arange(100.0)})
    fitted = lightgbm.LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1).fit(frame, np.arange(100))
    assert tc.compile(fitted).predict(frame).tolist() == fitted.predict(frame).tolist()
    fitted.booster_.save_model("model.txt")
    frame.to_csv("t.csv", index=False)
    assert predictions(cli, "model.txt t.csv") == pytest.approx(fitted.predict(frame))


def test_a_single_row_of_the_wrong_float_width_is_refused():
    frame = pd.DataFrame({"a": np.arange(100) / 10})
    booster = xgboost.XGBRegressor(n_estimators=3, n_jobs=1)
    model = tc.load(make_pipeline(StandardScaler(), booster).fit(frame, np.arange(100)))
    for predict in (tc.compile(model).predict, python_module(model).predict):
        assert predict({"a": np.float64(0.3)}) == model.predict([[0.3]])[0]
        with pytest.raises(ValueError, match="float32"):
            predict({"a": np.float32(0.3)})


@pytest.mark.parametrize(
    ("names", "second", "status"),
    [
        (["a"], xgboost.XGBRegressor, 0),
        (["a"], xgboost.XGBClassifier, 2),
        (None, xgboost.XGBRegressor, 2),
    ],
)
def test_an_import_replaces_only_what_could_be_its_earlier_self(cli, names, second, status):
    rows = np.arange(20.0)[:, None]
    data = rows if names is None else pd.DataFrame(rows, columns=names)
    xgboost.XGBRegressor(n_estimators=2, n_jobs=1).fit(data, np.arange(20)).save_model("first.json")
    second(n_estimators=2, n_jobs=1).fit(data, np.arange(20) > 9).save_model("second.json")
    for _ in range(2):
        assert "stood for missing" in cli("emit first.json --target python").stdout
    cli("emit second.json --target python", status)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.predict([[10**400]]), "too large"),
        (lambda model: model.predict([{"x": 1}, [1]]), "Some rows have names"),
        (lambda model: tc.verify(model, "rows.csv"), "not a file's name"),
        (lambda model: tc.load(model, sample="rows.csv"), "a frame or an array"),
        (lambda model: tc.load(model, categories=["a"]), "maps each column"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(tc.TreecompileError, match=message):
        call(model_of(1))


@pytest.mark.parametrize("options", ["", "--ordered plan=basic,gold,trial"])
def test_text_that_is_padded_with_other_white_space(cli, options):
    plans = ["basic", "gold\u00a0", "gold", "\ttrial ", "trial\t", "basic"]
    frame = pd.DataFrame({"plan": plans * 5, "y": [*"abbcca"] * 5})
    frame.to_csv("t.csv", index=False)
    cli(f"train t.csv {options}")
    model, expected = tc.load("model.json"), frame.y.tolist()
    assert model.n_nodes == 5
    assert model.predict(frame).tolist() == predictions(cli, "model.json t.csv") == expected
    assert list(map(python_module("model.json").predict, frame.to_dict("records"))) == expected
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("t", database)
        found = database.execute(f"SELECT {tc.emit(model, 'sql')['predict.sql']} FROM t")
        assert [label for (label,) in found] == expected
    Path("later.csv").write_text("plan\ntrial\nGold\ngold\t\n")
    assert predictions(cli, "model.json later.csv") == ["c", "b", "b"]
    assert "no longer has" not in cli("train t.csv --like model.json -o again.json").output
