"""Estimators predict through compiled code once that repays its build."""

import pickle

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from treecompile.ir.predicting import reference
from treecompile.train.estimators import prediction

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": RNG.normal(size=300), "kind": RNG.choice(["a", "b", None], 300)})
CLASSES = np.digitize(FRAME["x"] + RNG.normal(size=300), [-1, 1])


@pytest.fixture
def walks(monkeypatch):
    """Counts the predictions that numpy makes, and makes 300 rows seem many."""
    calls, walk = [], reference.raw_scores
    monkeypatch.setattr(reference, "raw_scores", lambda *given: calls.append(1) or walk(*given))
    monkeypatch.setattr(prediction, "_MANY_ROWS", 300)
    return calls


@pytest.mark.parametrize("kind", [tc.RandomForestClassifier, tc.GradientBoostingClassifier])
def test_the_compiled_code_gives_the_same_bits(walks, kind):
    estimator = kind(n_estimators=3).fit(FRAME, CLASSES)
    size, expected = len(pickle.dumps(estimator)), estimator.predict_proba(FRAME)
    np.testing.assert_array_equal(estimator.predict_proba(FRAME), expected)
    np.testing.assert_array_equal(estimator.predict(FRAME), expected.argmax(axis=1))
    assert len(walks) == 1
    assert len(pickle.dumps(estimator)) == size
    assert set(estimator.fit(FRAME, CLASSES + 5).predict(FRAME)) == {5, 6, 7}


def test_numpy_carries_on_without_a_compiler(walks, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    tree = tc.DecisionTreeClassifier().fit(FRAME, CLASSES)
    for _ in range(3):
        np.testing.assert_array_equal(tree.predict(FRAME), CLASSES)
    assert len(walks) == 3


def test_a_few_rows_build_nothing(walks):
    forest = tc.RandomForestRegressor(10).fit(FRAME, CLASSES)
    for _ in range(3):
        forest.predict(FRAME[:100])
    assert len(walks) == 3
