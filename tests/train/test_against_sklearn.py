import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree

from treecompile import train


def both(name, **params):
    home = tree if name.startswith("Decision") else ensemble
    return getattr(train, name)(**params), getattr(home, name)(**params)


@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
@pytest.mark.parametrize("model", ["DecisionTree", "RandomForest"])
def test_defaults_are_the_same(model, task):
    ours, theirs = both(model + task)
    assert ours.get_params().items() <= theirs.get_params().items()
    assert set(inspect.signature(type(ours)).parameters) == set(ours.get_params())


@pytest.mark.parametrize("share_missing", [0, 0.1])
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 90},
        {"min_samples_leaf": 0.0451},
        {"min_samples_split": 400, "max_depth": 4},
        {"min_samples_split": 0.25, "min_samples_leaf": 30},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [("gini", 2), ("gini", 6), ("entropy", 2), ("log_loss", 6), ("squared_error", 0)],
)
def test_trees_are_the_same(criterion, n_classes, limits, share_missing):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(2000, 4)).astype(np.float32)
    rows[:, 3] = rows[:, 3].round()
    labels = rows[:, 0] + rows[:, 1] * rows[:, 2] + rows[:, 3] + 2 * rng.normal(size=2000)
    rows[rng.random(rows.shape) < share_missing] = np.nan
    name, method = "DecisionTreeRegressor", "predict"
    if n_classes:
        name, method = "DecisionTreeClassifier", "predict_proba"
        labels = pd.qcut(labels, n_classes, labels=False)
    ours, theirs = both(name, criterion=criterion, random_state=0, **limits)
    asked = np.where(rng.random(rows.shape) < 0.1, np.nan, rows)
    answers = getattr(ours.fit(rows, labels), method)(asked)
    # In both libraries the seed decides between features that split equally well.
    for seed in range(8):
        expected = getattr(theirs.set_params(random_state=seed).fit(rows, labels), method)(asked)
        if np.allclose(answers, expected):
            break
    np.testing.assert_allclose(answers, expected)
    np.testing.assert_allclose(np.sort(ours.model_.forest.impurity), np.sort(theirs.tree_.impurity))
    assert ours.score(rows, labels) == pytest.approx(theirs.score(rows, labels))


@pytest.mark.parametrize("max_features", [1, 3, 0.5, "sqrt", "log2", None])
def test_features_are_drawn_as_often(max_features):
    """Constant features use up draws, yet a node goes on until it meets one that varies."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=200)
    rows = np.zeros((200, 10))
    rows[:, 7:] = labels[:, None] * [9, 1.5, 0] + rng.normal(size=(200, 3))
    params = {"n_estimators": 600, "max_depth": 1, "max_features": max_features, "random_state": 0}
    ours, theirs = (each.fit(rows, labels) for each in both("RandomForestClassifier", **params))
    our_roots = ours.model_.forest.feature[:600]
    their_roots = [each.tree_.feature[0] for each in theirs.estimators_]
    assert our_roots.min() == 7
    counts = [np.bincount(roots, minlength=10) / 600 for roots in (our_roots, their_roots)]
    np.testing.assert_allclose(*counts, atol=0.08)


@pytest.mark.parametrize(
    ("file", "options", "label", "task"),
    [
        ("adult_train.csv.gz", {"header": None}, -1, "Classifier"),
        ("ames_housing.tsv", {"sep": "\t"}, -1, "Regressor"),
        ("bank_marketing.csv.gz", {"sep": ";"}, -1, "Classifier"),
        ("california_housing.csv.gz", {}, -2, "Regressor"),
        ("covtype_sample.csv.gz", {}, -1, "Classifier"),
        ("higgs_sample.tsv.gz", {"sep": "\t", "header": None}, 0, "Classifier"),
        ("letter_recognition.csv", {}, 0, "Classifier"),
        ("winequality_white.csv", {"sep": ";"}, -1, "Regressor"),
    ],
)
def test_forests_score_as_well_on_public_tables(shared_data, file, options, label, task):
    frame = pd.read_csv(shared_data / "tables" / file, **options).sample(frac=1, random_state=0)
    labels = frame.pop(frame.columns[label])
    text = frame.select_dtypes(exclude="number")
    coded = frame.copy()
    for name in text:
        coded[name] = pd.Categorical(frame[name]).codes
    n_seen = min(len(frame) // 2, 5000)
    ours, theirs = (
        estimator.fit(rows[:n_seen], labels[:n_seen]).score(rows[n_seen:], labels[n_seen:])
        for estimator, rows in zip(
            both("RandomForest" + task, n_estimators=50, random_state=0),
            [frame, coded],
            strict=True,
        )
    )
    assert ours > theirs - 0.015
