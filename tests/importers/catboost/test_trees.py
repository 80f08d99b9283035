from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treecompile as tc
from tests.importers.catboost.fitting import (
    GRADE,
    MIXED,
    NUMBERS,
    QUIET,
    SCORE,
    YES,
    assert_same,
    catboost,
    fit,
    stump,
)
from tests.support.running import assert_verifies

FLOAT32_MAX = float(np.finfo(np.float32).max)


@cache
def loaded(policy, nan_mode):
    estimator = fit("Classifier", MIXED, GRADE, grow_policy=policy, nan_mode=nan_mode)
    return tc.load(estimator, sample=MIXED), estimator


def test_a_border_is_compared_in_float32_and_equality_goes_left():
    model = tc.load(stump([1, 2], [0, 10]))
    assert model.predict([[1.5], [1.50000001], [1.5000001]]).round().tolist() == [0, 0, 10]


@pytest.mark.parametrize(
    "values", [[-2e-6, 0], [0, 2e-12], [1, 1 + 2**-23], [20240102, 20240104], [-np.e, np.inf]]
)
def test_awkward_borders_keep_every_bit(values):
    estimator = stump(values, [0, 10])
    points = np.array([0, *values, *estimator.get_borders()[0]])
    singles = points.astype(np.float32)
    beside = [np.nextafter(p, limit) for p in (points, singles) for limit in (-np.inf, np.inf)]
    assert_same(tc.load(estimator), estimator, np.concatenate([points, *beside])[:, None])


@pytest.mark.parametrize(
    ("values", "targets", "expected"), [([1, 2, np.nan], [0, 10, 10], 10), ([1, 2], [0, 10], 0)]
)
def test_nan_mode_max_applies_only_where_training_had_nan(values, targets, expected):
    model = tc.load(stump(values, targets, nan_mode="Max"))
    assert model.predict([[np.nan]]).round() == expected


@pytest.mark.parametrize("nan_mode", ["Min", "Max"])
def test_one_infinity_travels_with_nan(nan_mode):
    estimator = stump([0, 1, np.nan], [0, 0, 10], nan_mode=nan_mode)
    ends = np.array([np.nan, np.inf, 1e300, FLOAT32_MAX, FLOAT32_MAX * (1 - 2**-23)])
    assert_same(tc.load(estimator), estimator, np.concatenate([ends, -ends])[:, None])


def test_an_infinite_border_is_refused():
    rows = NUMBERS.fillna(-np.inf)
    with pytest.raises(tc.TreecompileError, match="infinities"):
        tc.load(fit("Regressor", rows, SCORE))


@pytest.mark.parametrize(
    ("policy", "nan_mode"), [("SymmetricTree", "Max"), ("Depthwise", "Min"), ("Lossguide", "Max")]
)
@settings(max_examples=25)
@given(data=st.data())
def test_drawn_rows(policy, nan_mode, data):
    model, estimator = loaded(policy, nan_mode)
    borders = [border for each in estimator.get_borders().values() for border in each]
    number = st.floats() | st.sampled_from([*borders, *model.forest.cuts.items])
    cells = {
        "city": st.sampled_from(sorted(set(MIXED.city))) | st.text(),
        "age": number,
        "plan": st.sampled_from(["free", "paid", "Paid", ""]),
        "spend": number,
        "shop": st.sampled_from([-3, 7, 10, 200]) | st.integers(-300, 300),
        "member": st.booleans(),
    }
    rows = data.draw(st.lists(st.fixed_dictionaries(cells), min_size=2, max_size=8))
    assert_same(model, estimator, pd.DataFrame(rows, columns=MIXED.columns))


def test_a_symmetric_tree_stays_full_with_one_test_across_each_level():
    forest = loaded("SymmetricTree", "Max")[0].forest
    assert len(forest.leaves) == 12 * 2**3
    for level in forest.splits_by_level:
        tests = {
            (forest.tree[n], forest.feature[n], forest.missing_right[n], *forest.cuts[n])
            for n in level
        }
        assert len(tests) == forest.n_trees


@pytest.mark.parametrize("policy", ["SymmetricTree", "Lossguide"])
def test_nodes_weigh_the_rows_that_reached_them(policy):
    estimator = fit("Regressor", NUMBERS, SCORE, grow_policy=policy)
    forest = tc.load(estimator).forest
    assert forest.weight[: forest.n_trees].tolist() == [len(NUMBERS)] * forest.n_trees
    roots = forest.splits_by_level[0]
    for root, column in zip(roots, NUMBERS.to_numpy().T[forest.feature[roots]], strict=True):
        n_right = forest.goes_right(np.full(len(column), root), column).sum()
        assert forest.weight[forest.left[root] + 1] == n_right


def test_trees_of_differing_depths_and_a_tree_with_no_split():
    constant = fit("Regressor", NUMBERS, SCORE, depth=0, iterations=1)
    parts = [fit("Regressor", NUMBERS, SCORE, depth=depth, iterations=2) for depth in (4, 1)]
    for estimator in (constant, catboost.sum_models([parts[0], constant, parts[1]])):
        assert_same(tc.load(estimator), estimator, NUMBERS)


def test_early_stopping_keeps_the_best_iteration():
    estimator = catboost.CatBoostRegressor(200, learning_rate=0.5, early_stopping_rounds=5, **QUIET)
    estimator.fit(NUMBERS[:200], SCORE[:200], eval_set=(NUMBERS[200:], SCORE[200:]))
    model = tc.load(estimator)
    assert model.forest.n_trees == estimator.best_iteration_ + 1 < 200
    assert_same(model, estimator, NUMBERS)


def test_unused_and_ignored_columns_keep_their_places():
    rows = np.column_stack([np.ones(len(SCORE)), SCORE, NUMBERS])
    estimator = fit("Regressor", rows, SCORE, ignored_features=[1])
    model = tc.load(estimator)
    assert model.positional
    assert model.forest.used_features == [2, 3]
    assert_same(model, estimator, rows)


@pytest.mark.parametrize("back_end", ["python", "sqlite", "duckdb-query", "c-tables"])
@pytest.mark.parametrize(
    ("kind", "labels", "options"),
    [
        ("Classifier", YES, {}),
        ("Classifier", 2 * GRADE, {"classes_count": 5, "grow_policy": "Lossguide"}),
        ("Regressor", SCORE, {"loss_function": "RMSEWithUncertainty", "nan_mode": "Max"}),
    ],
)
def test_back_ends(kind, labels, options, back_end):
    estimator = fit(kind, MIXED, labels, iterations=6, **options)
    assert_verifies(tc.load(estimator, sample=MIXED), back_end, MIXED)
