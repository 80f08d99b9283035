import math

import numpy as np
import pandas as pd
import pytest

from treecompile.ir.predicting.reference import find_leaves
from treecompile.train import DecisionTreeRegressor, RandomForestClassifier

SIZES = ["XS", "S", "M", "L", "XL"]


def answers(column, labels, asked):
    tree = DecisionTreeRegressor(max_depth=1).fit(pd.DataFrame({"x": column}), labels)
    return tree.predict([[value] for value in asked]).tolist()


@pytest.mark.parametrize(("n_low", "n_high", "expected"), [(3, 1, 0), (1, 3, 10), (2, 2, 10)])
@pytest.mark.parametrize("values", [(0, 1), ("a", "b"), (False, True)])
def test_gaps_first_met_in_scoring_go_to_the_heavier_child(values, n_low, n_high, expected):
    column = [values[0]] * n_low + [values[1]] * n_high
    assert answers(column, [0] * n_low + [10] * n_high, [None]) == [expected]


@pytest.mark.parametrize("label", [0, 10])
def test_gaps_learn_their_side_against_the_heavier_child(label):
    column = [0, 1, None] + [1 - label // 10] * 5
    labels = [0, 10, label] + [10 - label] * 5
    assert answers(column, labels, [0, 1, None]) == [0, 10, label]


def test_a_split_can_test_only_whether_a_value_is_missing():
    asked = [-math.inf, 0, 1e301, math.inf, None]
    assert answers([0, 1, None], [0, 0, 10], asked) == [0, 0, 0, 0, 10]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([0, 10, 0], [0, 0, 0, 10, 10, 0, 0]),
        ([0, 10, 10], [0, 0, 0, 10, 10, 10, 10]),
        ([0, 0, 10], [0, 0, 0, 0, 0, 10, 10]),
    ],
)
def test_ordered_categories_keep_their_order_and_unknown_follows_missing(labels, expected):
    column = pd.Categorical(["S", "L", None], SIZES, ordered=True)
    assert answers(column, labels, [*SIZES, None, "XXL"]) == expected


@pytest.mark.parametrize("label", [0, 10])
def test_absent_and_unknown_categories_follow_missing(label):
    column = pd.Categorical(["S", "L", None], SIZES)
    expected = [label, 0, label, 10, label, label, label]
    assert answers(column, [0, 10, label], [*SIZES, None, "XXL"]) == expected


def test_unknown_and_missing_reach_the_same_leaves_of_a_forest():
    rng = np.random.default_rng(0)
    cells = rng.choice(np.array([*SIZES, None]), size=(3, 400))
    frame = pd.DataFrame({"a": cells[0], "b": cells[1]})
    frame["c"] = pd.Categorical(cells[2], SIZES, ordered=True)
    forest = RandomForestClassifier(n_estimators=10, random_state=0)
    model = forest.fit(frame, rng.integers(3, size=400)).model_
    for name in frame:
        missing, unknown = (
            find_leaves(model.forest, model.encode(frame.assign(**{name: value})), np.arange(10))
            for value in (None, "new")
        )
        np.testing.assert_array_equal(missing, unknown)
