import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

import treecompile as tc
from tests.importers.lightgbm.oracle import AMOUNT, ROWS, assert_same_leaves, regressor, stump
from tests.support.near_cuts import rows_near_cuts

NAN = np.nan
TINY = float(np.float32(1e-35))


@pytest.mark.parametrize(
    ("trained", "options", "answers"),
    [
        ({1700000000: 0, 1700000001: 10}, {}, {1700000000: 0, 1700000001: 10}),
        ({1: 0, 2: 10}, {}, {1.5000000000000002: 0, 1.5000000000000004: 10}),
        ({-10: 0, -5: 10}, {}, {NAN: 10}),
        ({-10: 0, -5: 10, NAN: 0}, {}, {NAN: 0, 0: 10}),
        ({-10: 0, -5: 10, NAN: 10}, {"use_missing": False}, {NAN: 10}),
        ({0: 0, 1: 0, NAN: 10}, {}, {1e301: 0, np.inf: 0, NAN: 10}),
        ({-1: 0, 0: 10}, {}, {-TINY: 10, -2 * TINY: 0}),
        (
            {0: 10, 1: 0, 2: 10},
            {"zero_as_missing": True},
            {0: 10, 1e-36: 10, -TINY: 10, NAN: 10, 1e-30: 0, -1: 0},
        ),
        (
            {0: 10, 1: 0, 2: 0},
            {"coded": True},
            {NAN: 0, -1: 0, 7: 0, 1e10: 0, -0.5: 10, 0.9: 10, 0.99999999: 10},
        ),
    ],
    ids=["float64", "equal", "nan is 0", "nan", "no missing", "only nan", "tiny", "zero", "codes"],
)
def test_stumps_route_as_lightgbm_does(trained, options, answers):
    estimator = stump(list(trained), list(trained.values()), **options)
    rows = np.array(list(answers), float)[:, None]
    assert estimator.predict(rows).round(6).tolist() == list(answers.values())
    np.testing.assert_array_equal(tc.load(estimator).predict(rows), estimator.predict(rows))


def test_sparse_rows_keep_their_tiny_values():
    estimator = stump([-1, 0], [0, 10])
    rows = np.array([[-TINY], [0], [TINY]])
    expected = estimator.predict(csr_matrix(rows))
    assert expected.tolist() != estimator.predict(rows).tolist()
    np.testing.assert_array_equal(tc.load(estimator, sparse=True).predict(rows), expected)


def test_codes_either_side_of_a_word_of_bits():
    estimator = stump([0, 1, 2, 31, 32, 63, 64, 1000], [0, 0, 0, 9, 9, 0, 9, 9], True, num_leaves=4)
    assert_same_leaves(tc.load(estimator), estimator.booster_, np.arange(-2, 1003, 0.5)[:, None])


def test_nodes_weigh_their_rows():
    assert tc.load(stump([1, 2, 2], [0, 10, 10])).forest.weight.tolist() == [150, 50, 100]


def test_a_sentinel_is_refused():
    with pytest.raises(tc.TreecompileError, match="no sentinel"):
        tc.load(stump([1, 2], [0, 10]), missing=-999)


def test_integer_arrays_are_refused_where_lightgbm_would_round_them():
    rows = np.array([[1700000000], [1700000001]])
    tc.load(stump([1, 2], [0, 10]), sample=rows)
    with pytest.raises(tc.TreecompileError, match="integers to float32"):
        tc.load(stump(rows[:, 0], [0, 10]), sample=rows)


@pytest.fixture(scope="module", params=["use_missing", "zero_as_missing", "linear_tree"])
def deep(request):
    estimator = regressor(n_estimators=10, num_leaves=16, **{request.param: True})
    return tc.load(estimator.fit(ROWS, AMOUNT, categorical_feature=[2])), estimator.booster_


@settings(max_examples=40)
@given(data=st.data())
def test_any_row_reaches_the_same_leaves(deep, data):
    model, booster = deep
    rows = data.draw(rows_near_cuts(model, st.floats(*model.features[0].limits)))
    assert_same_leaves(model, booster, np.array(rows))
