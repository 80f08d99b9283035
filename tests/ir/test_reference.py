"""The vectorised predictor against a plain walk over the same trees."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.random_models import awkward_rows, random_model, seeds
from treecompile.ir import Decision, Feature, Target
from treecompile.ir.predicting import reference


def plain_walk(tree, features, row):
    while isinstance(tree, Split):
        value, feature = row[tree.feature], features[tree.feature]
        if value is None or value != value:
            goes_right = tree.missing_right
        else:
            if feature.is_category:
                known = list(feature.categories)
                value = known.index(value) if value in known else len(known)
            goes_right = sum(cut < value for cut in tree.cuts) % 2
        tree = tree.right if goes_right else tree.left
    return tree


@given(seeds, st.data())
def test_raw_scores_equal_a_plain_walk(seed, data):
    model, trees = random_model(seed)
    if model.forest.linear is not None:
        return
    rows, output = data.draw(awkward_rows(model)), model.output
    expected = []
    for row in rows:
        sums = list(output.start)
        for tree, first in trees:
            for k, value in enumerate(plain_walk(tree, model.features, row)):
                sums[first + k] += value
        pairs = zip(sums, output.bias, strict=True)
        expected.append([total / output.divisor * output.scale + bias for total, bias in pairs])
    assert reference.raw_scores(model.forest, output, model.encode(rows)).tolist() == expected


def test_trees_add_in_order():
    model = model_of(1e16, *[1.0] * 200, -1e16)
    assert model.predict([[0]]) == [0.0]


@pytest.mark.parametrize(
    ("link", "formula"),
    [
        ("logistic", lambda z: 1 / (1 + math.exp(-z))),
        ("exp", math.exp),
        ("softplus", lambda z: math.log1p(math.exp(z))),
        ("signed_square", lambda z: math.copysign(z * z, z)),
        ("step", lambda z: float(z > 0)),
        ("isolation", lambda z: 1 - 2**-z),
    ],
)
def test_links(link, formula):
    model = model_of(Split(0, [0], -0.7, 1.3), target=Target.linked("y", link=link, link_scale=2.0))
    assert model.predict([[0], [1]]) == pytest.approx([formula(-1.4), formula(2.6)], rel=1e-14)
    assert model.predict_raw([[0], [1]]).tolist() == [-0.7, 1.3]


def test_the_first_class_wins_a_tie():
    model = model_of([0, 1, 0], [0, 0, 1], target=Target("y", (3, 7, 42), 3), divisor=2)
    assert model.predict([[0]]).tolist() == [7]
    assert model.predict_proba([[0]]).tolist() == [[0, 0.5, 0.5]]


def test_a_decision_picks_its_class_or_the_best_of_the_rest():
    target = Target("y", ("a", "b", "c"), 3, decision=Decision(1, 0.6))
    model = model_of(Split(0, [0], [0.1, 0.6, 0.3], [0.2, 0.7, 0.1]), target=target)
    assert model.predict([[0], [1]]).tolist() == ["c", "b"]


@pytest.mark.parametrize(
    ("feature", "value", "message"),
    [
        (Feature("x", refuses_missing=True), None, "a missing value for 'x'"),
        (Feature("x", limits=(0, 1)), 1.5, "1.5 for 'x'"),
        (Feature("x", "category", ("a",), refuses_unknown=True), "b", "unknown category"),
    ],
)
def test_a_refused_value_is_named(feature, value, message):
    frame = pd.DataFrame({"x": [feature.categories[0] if feature.categories else 1, value]})
    with pytest.raises(tc.TreecompileError, match=f"Row 2 .*{message}"):
        model_of(1.0, features=[feature]).predict(frame)


def test_no_rows_give_no_answers():
    assert model_of(Split(0, [0], 1, 2)).predict(np.empty((0, 1))).shape == (0,)
