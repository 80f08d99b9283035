import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treecompile as tc


@pytest.fixture
def frame(cli):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=120).round(2), "w": rng.random(120).round(1)})
    frame["sold"] = np.where(frame["x"] + rng.normal(size=120) > 0.5, "yes", "no")
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        ("--max-leaf-nodes 4", tc.DecisionTreeClassifier(max_leaf_nodes=4)),
        ("--ccp-alpha 0.02", tc.DecisionTreeClassifier(ccp_alpha=0.02)),
        (
            "--max-depth 2 --class-weight yes=3,no=0.5",
            tc.DecisionTreeClassifier(max_depth=2, class_weight={"yes": 3, "no": 0.5}),
        ),
        (
            "--model extra-trees --n-estimators 3 --jobs 1 --min-impurity-decrease 0.01",
            tc.ExtraTreesClassifier(n_estimators=3, min_impurity_decrease=0.01),
        ),
        (
            "--model forest --n-estimators 3 --max-samples 0.5 --class-weight balanced",
            tc.RandomForestClassifier(n_estimators=3, max_samples=0.5, class_weight="balanced"),
        ),
        (
            "--model boosting --n-estimators 3 --learning-rate 0.5 --max-bins 8 --subsample 0.8",
            tc.GradientBoostingClassifier(
                n_estimators=3, learning_rate=0.5, max_bins=8, subsample=0.8
            ),
        ),
    ],
)
def test_options_reach_the_estimator(cli, frame, options, estimator):
    cli(f"train t.csv {options}")
    estimator.set_params(random_state=0).fit(frame[["x", "w"]], frame["sold"])
    shares = tc.load("model.json").predict_proba(frame)
    np.testing.assert_array_equal(shares, estimator.predict_proba(frame))


def test_a_weight_is_no_feature(cli, frame):
    cli("train t.csv --weight w")
    model = tc.load("model.json")
    assert model.feature_names == ("x",)
    assert model.forest.weight[0] == pytest.approx(frame["w"].sum())


def test_the_out_of_bag_score_is_printed(cli, frame):
    printed = cli("train t.csv --model forest --n-estimators 9 --oob-score").stdout
    assert re.search(r"Out of bag: accuracy 0\.\d{3}", printed)


def test_max_nodes_prints_score_against_size(cli, frame):
    printed = cli("train-and-emit t.csv --target python --max-nodes 20").stdout
    assert re.search(r"nodes +accuracy +Brier +model\n +5( +0\.\d{3}){2} +decision tree", printed)
    assert tc.load("model.json").n_nodes <= 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--learning-rate 0.1", "--learning-rate is for --model boosting"),
        ("--jobs 2", "--jobs is for --model forest or extra-trees"),
        ("--label x --class-weight balanced", "is for classification"),
        ("--class-weight Yes=2", "Did you mean 'yes'"),
        ("--class-weight heavy", "CLASS=WEIGHT"),
        ("--weight W", "Did you mean 'w'"),
        ("--weight x", "negative"),
        ("--label x --weight sold", "needs numbers"),
        ("--max-nodes 50 --max-leaf-nodes 4", "chooses --max-leaf-nodes"),
    ],
)
def test_misuse_is_named(cli, frame, options, message):
    assert message in cli(f"train t.csv {options}", 2).stderr
    assert not Path("model.json").exists()
