import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

import treecompile as tc
from tests.importers.xgboost.oracle import (
    AMOUNT,
    CODED,
    ROWS,
    assert_same_leaves,
    probe_rows,
    regressor,
    saved,
    stump,
    xgboost,
)
from tests.support.near_cuts import rows_near_cuts

NAN = np.nan


@pytest.mark.parametrize(
    ("trained", "options", "answers"),
    [
        ({0: 0, 0.1: 10}, {}, {0.1: 10, 0.099999999: 10, 0.09999999: 0}),
        ({1: 0, 2: 10}, {}, {2: 10, 1.9999998: 0, np.inf: 10, -np.inf: 0}),
        ({0: 0, 1: 0, NAN: 10}, {}, {0: 0, 1: 0, NAN: 10}),
        ({-999: 10, 1: 0, 2: 10}, {"missing": -999}, {-999.00001: 10, NAN: 10, -998: 0, -1e3: 0}),
        ({0: 10, 1: 0, 2: 10}, {"missing": 0}, {0: 10, -1e-46: 10, 1e-44: 0, NAN: 10}),
        (
            {0: 10, 1: 0, 2: 0},
            {"feature_types": ["c"], "enable_categorical": True},
            {-0.5: 0, -1e-46: 10, 0.9: 10, 0.99999999: 0, 7: 0, 1e10: 0},
        ),
    ],
    ids=["float32", "equality", "only missing", "sentinel", "zero sentinel", "codes"],
)
def test_stumps_route_as_xgboost_does(trained, options, answers):
    estimator = stump(list(trained), list(trained.values()), **options)
    rows = np.array(list(answers), float)[:, None]
    assert estimator.predict(rows).tolist() == list(answers.values())
    assert tc.load(estimator).predict(rows).tolist() == list(answers.values())


@pytest.mark.parametrize(
    "values",
    [np.arange(20240101, 20240111), [-1e-6, 0, 1e-12, 1, 1 + 2**-23, 1 + 2**-22], [-3e38, 1, 3e37]],
    ids=["dates", "tiny", "huge"],
)
@pytest.mark.parametrize("name", ["model.json", "model.ubj"])
def test_awkward_thresholds_survive_the_file(values, name, tmp_path):
    estimator = stump(values, np.arange(len(values)), max_depth=4)
    model = saved(estimator, tmp_path, name)
    assert_same_leaves(model, estimator.get_booster())
    assert_same_leaves(model, estimator.get_booster(), np.array(values, float)[:, None])


@pytest.mark.parametrize("method", ["exact", "approx", "hist"])
def test_every_method_with_and_without_gaps_in_training(method):
    estimator = regressor(tree_method=method).fit(ROWS, AMOUNT)
    assert_same_leaves(tc.load(estimator), estimator.get_booster())


def test_pruned_nodes_are_left_out(tmp_path):
    noise = np.random.default_rng(1).normal(size=len(ROWS))
    estimator = regressor(tree_method="exact", gamma=2, max_depth=6).fit(ROWS, noise)
    model = saved(estimator, tmp_path)
    assert (tmp_path / "model.json").read_text().count('"num_deleted":"0"') < 4
    assert_same_leaves(model, estimator.get_booster())


def test_codes_either_side_of_a_word_of_bits():
    codes = [0, 31, 32, 63, 64, 1000]
    estimator = stump(codes, [0, 9, 0, 9, 9, 9], feature_types=["c"], enable_categorical=True)
    rows = np.arange(-2, 1003, 0.5)[:, None]
    assert_same_leaves(tc.load(estimator), estimator.get_booster(), rows)


def test_the_sentinel_of_a_booster_is_supplied(tmp_path):
    booster = stump([-999, 1, 2], [10, 0, 10], missing=-999).get_booster()
    assert saved(booster, tmp_path).predict([[-999]]) == 0
    assert saved(booster, tmp_path, missing=-999).predict([[-999]]) == 10
    assert_same_leaves(tc.load(booster, missing=-999), booster, missing=-999)


@pytest.mark.parametrize(
    ("own", "hint", "message"),
    [(-1, -2, "already takes -1"), (NAN, -2, "set_params"), (np.inf, None, "not a finite")],
)
def test_a_sentinel_that_cannot_apply_is_refused(own, hint, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.load(stump([1, 2], [0, 10], missing=own), missing=hint)


def test_zeros_of_sparse_rows_are_missing():
    estimator = regressor().fit(csr_matrix(ROWS), AMOUNT)
    model = tc.load(estimator, sparse=True)
    rows = np.vstack([ROWS, probe_rows(model), np.full((1, 3), 1e-300)])
    expected = estimator.predict(csr_matrix(rows))
    np.testing.assert_allclose(model.predict(rows), expected, atol=1e-5)
    assert np.abs(tc.load(estimator).predict(rows) - expected).max() > 0.01


def test_nodes_weigh_their_cover():
    forest = tc.load(stump([1, 2, 2], [0, 10, 10])).forest
    assert forest.weight.tolist() == [150, 50, 100]


def test_the_dtype_is_recorded_but_changes_no_answer():
    estimator = regressor().fit(ROWS, AMOUNT)
    model = tc.load(estimator, input_dtype="float32")
    assert {feature.dtype for feature in model.features} == {"float32"}
    assert_same_leaves(model, estimator.get_booster())


def test_unused_columns_keep_their_place():
    rows = np.column_stack([np.ones((len(ROWS), 4)), ROWS[:, 1]])
    model = tc.load(regressor().fit(rows, AMOUNT))
    assert model.feature_names == ("x0", "x1", "x2", "x3", "x4")
    assert model.forest.used_features == [4]


@pytest.fixture(scope="module")
def deep():
    data = xgboost.DMatrix(ROWS, AMOUNT, missing=0.5, **CODED)
    booster = xgboost.train({"tree_method": "hist", "nthread": 1}, data, 10)
    return tc.load(booster, missing=0.5), booster


@settings(max_examples=60)
@given(data=st.data())
def test_any_row_reaches_the_same_leaves(deep, data):
    model, booster = deep
    rows = data.draw(rows_near_cuts(model, st.floats(-1e38, 1e38)))
    assert_same_leaves(model, booster, np.array(rows), missing=0.5)
