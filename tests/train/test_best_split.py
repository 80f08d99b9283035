"""Every split of a grown tree against a search of all possible splits."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treecompile.ir import LEAF
from treecompile.train import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from treecompile.train.data.weights import Sampling
from treecompile.train.seeds import draw

NUMBERS = [-math.inf, -2.5, -0.0, 0.0, 1.0, math.nextafter(1, 2), 3.0, 7.0, math.inf, math.nan]
WORDS = ["d", "a", "c", "b", "e"]


def impurity(criterion, labels, weights):
    if criterion == "squared_error":
        return np.average((labels - np.average(labels, weights=weights)) ** 2, weights=weights)
    shares = np.bincount(labels, weights) / weights.sum()
    shares = shares[shares > 0]
    return 1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares)


def cost(criterion, labels, weights, left):
    return sum(weights[s].sum() * impurity(criterion, labels[s], weights[s]) for s in (left, ~left))


def partitions(feature, values):
    present = np.unique(values[~np.isnan(values)])
    if feature.is_category and not feature.ordered:
        sets = [s for size in range(len(present)) for s in combinations(present, size + 1)]
    else:
        sets = [present[: size + 1] for size in range(len(present))]
    for members in sets:
        yield np.isin(values, members)
        yield np.isin(values, members) | np.isnan(values)


def check_node(model, node, rows, labels, weights, min_leaf):
    forest, criterion = model.forest, model.forest.criterion
    assert forest.weight[node] == weights.sum()
    assert forest.impurity[node] == pytest.approx(impurity(criterion, labels, weights), abs=1e-9)
    costs = [
        cost(criterion, labels, weights, left)
        for feature, values in zip(model.features, rows.T, strict=True)
        for left in partitions(feature, values)
        if min(left.sum(), (~left).sum()) >= min_leaf
    ]
    if forest.feature[node] == LEAF:
        assert not costs or len(set(labels)) == 1
        expected = [np.average(labels, weights=weights)]
        if model.classes:
            expected = [weights[labels == each].sum() / weights.sum() for each in model.classes]
        assert forest.values[forest.value_row[node]] == pytest.approx(expected)
        return
    right = forest.goes_right(np.full(len(rows), node), rows[:, forest.feature[node]])
    assert min(right.sum(), (~right).sum()) >= min_leaf
    assert cost(criterion, labels, weights, right) == pytest.approx(min(costs), abs=1e-9)
    for child, side in enumerate([~right, right], start=forest.left[node]):
        check_node(model, child, rows[side], labels[side], weights[side], min_leaf)


@st.composite
def tables(draw, kinds, n_labels):
    n_rows = draw(st.integers(2, 30))

    def cells(values):
        return draw(st.lists(st.sampled_from(values), min_size=n_rows, max_size=n_rows))

    makers = {
        "number": lambda: cells(NUMBERS),
        "wide": lambda: cells(range(1000)),
        "boolean": lambda: cells([False, True, None]),
        "ordered": lambda: pd.Categorical(cells([*WORDS, None]), WORDS, ordered=True),
        "text": lambda: cells([*WORDS, None]),
    }
    chosen = draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=3))
    frame = pd.DataFrame({f"{kind}{i}": makers[kind]() for i, kind in enumerate(chosen)})
    return frame, np.array(cells(range(n_labels)))


def check_tree(frame, labels, criterion, min_leaf, bootstrap):
    is_regression = criterion == "squared_error"
    params = {"criterion": criterion, "min_samples_leaf": min_leaf, "random_state": 0}
    if bootstrap:
        kind = RandomForestRegressor if is_regression else RandomForestClassifier
        estimator = kind(n_estimators=1, max_features=None, **params)
    else:
        estimator = (DecisionTreeRegressor if is_regression else DecisionTreeClassifier)(**params)
    model = estimator.fit(frame, labels).model_
    sampling = Sampling(np.ones(len(frame), np.int64), len(frame) if bootstrap else None)
    weights = sampling.row_weights(draw(0, 1))[0]
    used = weights > 0
    check_node(model, 0, model.encode(frame)[used], labels[used], weights[used], min_leaf)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@settings(max_examples=100)
@given(tables(["number", "wide", "ordered"], 5), st.integers(1, 3), st.booleans())
def test_splits_in_order_are_the_best(criterion, table, min_leaf, bootstrap):
    check_tree(*table, criterion, min_leaf, bootstrap)


@pytest.mark.parametrize(
    ("criterion", "n_labels"), [("gini", 2), ("entropy", 2), ("squared_error", 9)]
)
@settings(max_examples=100)
@given(data=st.data(), bootstrap=st.booleans())
def test_splits_by_set_are_the_best(criterion, n_labels, data, bootstrap):
    table = data.draw(tables(["text", "boolean", "number"], n_labels))
    check_tree(*table, criterion, 1, bootstrap)


def test_sets_for_many_classes_come_close_to_the_best():
    rng = np.random.default_rng(0)
    shares_of_best = []
    for _ in range(40):
        codes = rng.integers(7, size=300)
        mixes = rng.dirichlet(np.ones(5), size=7).cumsum(axis=1)
        labels = (rng.random((300, 1)) > mixes[codes]).sum(axis=1)
        frame = pd.DataFrame({"kind": pd.Categorical(codes)})
        model = DecisionTreeClassifier(max_depth=1).fit(frame, labels).model_
        before, *after = model.forest.weight * model.forest.impurity
        sides = [s for s in partitions(model.features[0], codes) if not s.all()]
        least = min(cost("gini", labels, np.ones(300), side) for side in sides)
        shares_of_best.append((before - sum(after)) / (before - least))
    assert np.mean(shares_of_best) > 0.98
    assert min(shares_of_best) > 0.8
