"""Every kind of estimator, for every task, against the library."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

import treecompile as tc
from tests.importers.sklearn.comparing import (
    AMOUNT,
    GAPS,
    NUMBERS,
    THREE,
    TWO,
    assert_equal_answers,
    assert_same_leaves,
    is_at_least,
    probe_rows,
)
from tests.support.running import assert_verifies

TWO_AMOUNTS = np.column_stack([AMOUNT, 100 - AMOUNT])
TWO_TARGETS = np.column_stack([TWO == "yes", THREE])
SHALLOW = DecisionTreeClassifier(max_depth=3)
FEW = {"n_estimators": 5}
SUBSETS = {"max_features": 3, "bootstrap_features": True, **FEW}

CASES = {
    "tree": (DecisionTreeClassifier(class_weight="balanced"), THREE),
    "tree, entropy": (DecisionTreeClassifier(criterion="entropy", ccp_alpha=0.02), TWO),
    "tree, numbers": (DecisionTreeRegressor(max_leaf_nodes=20), AMOUNT),
    "tree, two targets": (SHALLOW, TWO_TARGETS),
    "extra tree": (ExtraTreeClassifier(max_depth=5), TWO),
    "extra tree, numbers": (ExtraTreeRegressor(criterion="poisson", max_depth=5), AMOUNT),
    "forest": (RandomForestClassifier(11, max_depth=2), THREE),
    "forest, numbers": (RandomForestRegressor(max_depth=4, **FEW), AMOUNT),
    "forest, two numbers": (RandomForestRegressor(max_depth=4, **FEW), TWO_AMOUNTS),
    "forest, two targets": (RandomForestClassifier(max_depth=4, **FEW), TWO_TARGETS),
    "extra forest": (ExtraTreesClassifier(**FEW), TWO),
    "extra forest, numbers": (ExtraTreesRegressor(max_depth=4, **FEW), AMOUNT),
    "bagging": (BaggingClassifier(SHALLOW, **SUBSETS), THREE),
    "bagging, numbers": (BaggingRegressor(max_samples=30, **SUBSETS), AMOUNT),
    "boosting": (GradientBoostingClassifier(subsample=0.7, **FEW), TWO),
    "boosting, three classes": (GradientBoostingClassifier(**FEW), THREE),
    "boosting, exponential": (GradientBoostingClassifier(loss="exponential", **FEW), TWO),
    "boosting, from zero": (GradientBoostingClassifier(init="zero", **FEW), THREE),
    "boosting, stopped": (GradientBoostingRegressor(n_iter_no_change=1, tol=0.2), AMOUNT + 1000),
    "boosting, huber": (GradientBoostingRegressor(loss="huber", **FEW), AMOUNT),
    "boosting, dummy": (GradientBoostingRegressor(init=DummyRegressor(), **FEW), AMOUNT),
    "adaboost": (AdaBoostClassifier(n_estimators=8), TWO),
    "adaboost, three classes": (AdaBoostClassifier(SHALLOW, learning_rate=0.3, **FEW), THREE),
    "adaboost, stopped": (AdaBoostClassifier(DecisionTreeClassifier()), TWO),
    "histogram": (HistGradientBoostingClassifier(max_iter=5), TWO),
    "histogram, three classes": (HistGradientBoostingClassifier(max_iter=4), THREE),
    "histogram, stopped": (HistGradientBoostingRegressor(early_stopping=True, tol=0.5), AMOUNT),
    "histogram, poisson": (HistGradientBoostingRegressor(loss="poisson", max_iter=5), AMOUNT),
    "histogram, gamma": (HistGradientBoostingRegressor(loss="gamma", max_iter=5), AMOUNT),
    "isolation": (IsolationForest(max_samples=32, **FEW), None),
    "isolation, subsets": (IsolationForest(max_features=3, contamination=0.1, **FEW), None),
}
ONE_OF_EACH = [
    "tree",
    "forest, two targets",
    "bagging, numbers",
    "boosting",
    "adaboost, three classes",
    "histogram, poisson",
    "isolation",
]


@cache
def fitted(case, with_gaps=False):
    estimator, labels = CASES[case]
    estimator = clone(estimator).set_params(random_state=0)
    estimator.fit(GAPS if with_gaps else NUMBERS, labels)
    return estimator, tc.load(estimator)


@pytest.mark.parametrize("case", CASES)
def test_answers_and_leaves_equal_the_librarys(case):
    estimator, model = fitted(case)
    rows = pd.concat([NUMBERS, probe_rows(model)])
    assert_equal_answers(estimator, rows, model)
    if hasattr(estimator, "apply"):
        assert_same_leaves(estimator, rows, model)
    if hasattr(estimator, "decision_function") and case.startswith(("boosting", "histogram")):
        np.testing.assert_array_equal(model.predict_raw(rows), estimator.decision_function(rows))


@pytest.mark.parametrize(
    "case",
    ["tree", "histogram"] + ["forest", "extra forest", "bagging", "isolation"] * is_at_least("1.6"),
)
def test_gaps_in_training(case):
    estimator, model = fitted(case, with_gaps=True)
    assert_equal_answers(estimator, pd.concat([GAPS, probe_rows(model)]), model)


@pytest.mark.parametrize("back_end", ["python", "sqlite", "duckdb-query", "c-tables"])
@pytest.mark.parametrize("case", ONE_OF_EACH)
def test_emitted_code_equals_the_model(case, back_end):
    assert_verifies(fitted(case)[1], back_end, NUMBERS)


@pytest.mark.parametrize("case", ONE_OF_EACH)
@settings(max_examples=30)
@given(st.lists(st.floats(0, 100) | st.floats(), min_size=5, max_size=5))
def test_any_row_is_answered_or_refused_as_the_library_does(case, values):
    estimator, model = fitted(case)
    row = pd.DataFrame([values], columns=NUMBERS.columns)
    try:
        estimator.predict(row)
    except ValueError:
        with pytest.raises(tc.TreecompileError, match="refuses"):
            model.predict(row)
    else:
        assert_equal_answers(estimator, row, model)


def test_several_targets_keep_their_own_classes():
    assert fitted("forest, two targets")[1].classes == ((0, 1), (3, 7, 42))


def test_nodes_keep_their_weight_and_impurity(capsys):
    estimator, model = fitted("tree, entropy")
    tc.show(model)
    assert f"(200 rows, entropy {estimator.tree_.impurity[0]:.3g})" in capsys.readouterr().out
    tc.show(fitted("histogram")[1])
    assert "(200 rows)" in capsys.readouterr().out
