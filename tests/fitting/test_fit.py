"""`tc.fit`, which is the `train` command in Python."""

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from treecompile.ir.storage import to_json
from treecompile.train import held_out_score


@pytest.fixture
def churn():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"spend": rng.normal(50, 10, 300).round(1)})
    frame["plan"] = rng.choice(["basic ", "gold"], 300)
    frame["left"] = np.where(frame["spend"] + rng.normal(0, 8, 300) > 55, "yes", "no")
    return frame


def test_sentinels_and_spaces_are_compiled_into_the_model(fit, churn):
    churn.loc[::7, "spend"] = -200
    model = fit(churn, na=-200).model
    clean = churn.replace({-200: np.nan, "basic ": "basic"})
    np.testing.assert_array_equal(model.predict_proba(churn), model.predict_proba(clean))
    assert model.features[1].categories == ("basic", "gold")


def test_a_frame_gives_the_model_of_its_file(fit, churn):
    churn.loc[::7, "spend"] = -200
    churn["joined"] = pd.date_range("2024-01-01", periods=300)
    options = {"label": "left", "na": -200}
    assert to_json(tc.fit(churn, **options).model) == to_json(fit(churn, **options).model)


def test_the_model_keeps_its_score(churn, tmp_path):
    fitted = tc.fit(churn)
    fitted.model.save(tmp_path / "model.json")
    kept = tc.load(tmp_path / "model.json").score
    assert kept["method"] == "in 5-fold cross-validation"
    assert kept["auc"] == pytest.approx(fitted.score.auc, rel=1e-5)
    assert kept["recalls"] == pytest.approx(fitted.score.recalls, rel=1e-5)


def test_the_result_loads_and_another_threshold_voids_its_score(churn):
    fitted = tc.fit(churn, threshold=0.4, positive_class="yes")
    assert tc.load(fitted).score["value"] == pytest.approx(fitted.score.value, rel=1e-5)
    assert tc.load(fitted, threshold=0.9, positive_class="yes").score is None


def test_a_tree_that_overfits_names_the_option_that_does_better(churn):
    plain = tc.fit(churn)
    assert "The tree overfits" in str(plain)
    assert "model='auto'" in str(plain)
    best = tc.fit(churn, model="auto")
    assert best.score.value > plain.score.value + 0.03
    assert {trial.estimator.origin for trial in best.trials} == {
        *("decision tree", "random forest", "gradient boosting")
    }
    assert len(str(best).splitlines()) == 1 + len(best.trials) + 3
    assert "overfits" not in str(tc.fit(churn, max_depth=1))


@pytest.mark.parametrize("label", ["left", "spend"])
def test_each_stage_of_a_search_is_scored_as_it_would_be_alone(churn, label):
    churn = pd.concat([churn] * 7).assign(noise=np.random.default_rng(0).normal(size=2100))
    churn["plan"] = pd.Series(["a", "b", "c"] * 700, churn.index)
    trial = next(
        t for t in tc.fit(churn, label=label, model="auto").trials if "50" in repr(t.estimator)
    )
    alone = held_out_score(trial.estimator, churn.drop(columns=label), churn[label])
    assert trial.score == alone


def test_a_leak_is_named_beside_the_score_and_can_be_dropped(fit, churn):
    churn["refund"] = np.where(churn["left"] == "yes", 9.5, 0)
    lines = str(fit(churn, label="left")).splitlines()
    assert lines[1].startswith("Score: accuracy 1.000")
    assert lines[3].startswith("Likely leak: 'refund' alone gives the label. Use drop=")
    assert not fit(churn, label="left", drop="refund").leaks


def test_the_score_is_that_of_the_threshold(fit, churn):
    score = fit(churn, max_depth=2, threshold=0, positive_class="yes").score
    assert score.recalls == {"no": 0, "yes": 1}


def test_a_group_is_no_feature_and_no_label(fit, churn):
    fitted = fit(churn.assign(shop=np.arange(300) % 11), group="shop")
    assert fitted.model.feature_names == ("spend", "plan")
    assert fitted.score.group == "shop"


def test_a_counter_can_give_the_time(fit, churn):
    fitted = fit(churn.assign(order=np.arange(300)), time="order")
    assert fitted.model.feature_names == ("spend", "plan")
    assert (fitted.score.time, fitted.score.n_rows) == ("order", 60)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lable": "left"}, "Did you mean 'label'"),
        ({"ordered": ["plan"]}, "ordered= maps"),
        ({"model": "bush"}, "model= is one of"),
        ({"learning_rate": 0.5}, "learning_rate= is for model='boosting'"),
        ({"label": "left", "drop": ["left"]}, "so drop= cannot"),
        ({"label": "left", "group": "left"}, "group= cannot name the label"),
        ({"time": "plan"}, "time= needs dates or numbers"),
        ({"numeric": "spend", "categorical": "spend"}, "both numbers and categories"),
    ],
)
def test_messages_name_keywords(fit, churn, options, message):
    with pytest.raises(tc.TreecompileError, match=message):
        fit(churn, **options)


@pytest.mark.parametrize(
    ("file", "options", "left_out"),
    [
        ("tables/ames_housing.tsv", {}, ["Order", "PID"]),
        ("tables/california_housing.csv.gz", {"label": "median_house_value"}, []),
        ("tutorial/drug200.csv", {}, []),
        ("tutorial/seeds_dataset.txt", {"no_header": True}, []),
        ("messy/fish_bom.csv", {"label": "Weight"}, []),
        ("messy/algerian_fires_title_rows.csv", {"na": "14.6 9", "skip_unlabelled": True}, []),
        (
            "messy/population_utf16.csv",
            {"encoding": "utf-16", "header": True, "label": "2016", "skip_unlabelled": True},
            ["column_1", "Country Name", "Country Code"],
        ),
    ],
)
def test_no_sound_column_is_left_out_or_accused(shared_data, file, options, left_out):
    fitted = tc.fit(shared_data / file, max_depth=1, **options)
    notes = " ".join(note for note in fitted.notes if note.startswith("Left out"))
    assert notes.split("'")[1::2] == left_out
    assert not fitted.leaks
