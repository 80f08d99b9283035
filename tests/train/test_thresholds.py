import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecompile.train import DecisionTreeRegressor
from treecompile.train.growing.thresholds import thresholds_between

LARGEST = np.finfo(float).max


@given(st.integers(-(10**12), 10**12), st.integers(1, 10**6), st.integers(-18, 18))
def test_the_midpoint_of_decimals_is_their_decimal_midpoint(digits, gap, exponent):
    low, high = Decimal(digits).scaleb(exponent), Decimal(digits + gap).scaleb(exponent)
    cuts = thresholds_between(np.array([float(low)]), np.array([float(high)]))
    assert cuts[0] == float((low + high) / 2)


@given(st.floats(min_value=-LARGEST, max_value=LARGEST), st.floats(min_value=0), st.integers(1, 4))
def test_a_cut_is_finite_and_separates(low, gap, n_steps):
    high = low + gap
    for _ in range(n_steps):
        high = math.nextafter(high, math.inf)
    (cut,) = thresholds_between(np.array([low]), np.array([high]))
    assert math.isfinite(cut)
    assert low <= cut < high


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        (0.1, 0.2, 0.15),
        (-3, -1, -2),
        (1700000000, 1700000001, 1700000000.5),
        (0, 5e-324, 0),
        (1, math.inf, 1e308),
        (-math.inf, 1, -1e308),
        (-math.inf, math.inf, 0),
        (LARGEST, math.inf, LARGEST),
    ],
)
def test_a_stump_parts_awkward_neighbours(low, high, cut):
    tree = DecisionTreeRegressor().fit([[low], [high]], [0, 10])
    assert tree.model_.forest.cuts[0].tolist() == [cut]
    assert tree.predict([[low], [high]]).tolist() == [0, 10]


@pytest.mark.parametrize("pair", [(-0.0, 0.0), (-math.inf, -LARGEST)])
def test_values_that_no_cut_can_part_stay_together(pair):
    assert DecisionTreeRegressor().fit(np.array(pair)[:, None], [0, 10]).model_.n_nodes == 1
