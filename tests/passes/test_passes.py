import numpy as np
import pytest
from hypothesis import given, settings

from tests.support.models import Split, model_of
from tests.support.random_models import models
from treecompile.ir import Feature
from treecompile.ir.storage import to_json
from treecompile.passes import PASSES, simplify
from treecompile.probing import make_probes
from treecompile.verification.comparison import reference_answers

COLOUR = Feature("colour", "category", ("red", "green", "blue"))


@pytest.mark.parametrize("apply", PASSES)
@settings(max_examples=200)
@given(models)
def test_every_prediction_is_kept(apply, model):
    rows = make_probes(model, 10_000).encoded
    after, before = reference_answers(apply(model), rows), reference_answers(model, rows)
    np.testing.assert_array_equal(after.raw, before.raw)


@pytest.mark.parametrize(
    ("feature", "tree", "simpler"),
    [
        (Feature("x"), Split(0, [0], Split(0, [-1], 5, 5), 5), 5),
        (Feature("x"), Split(0, [0], Split(0, [1], 1, 2), 3), Split(0, [0], 1, 3)),
        (Feature("x"), Split(0, [0], 1, Split(0, [0], 2, 3)), Split(0, [0], 1, 3)),
        (Feature("x"), Split(0, [], 1, Split(0, [7], 2, 3), True), Split(0, [], 1, 2, True)),
        (
            Feature("x"),
            Split(0, [0], Split(0, [-1, 1], 1, 2), 3),
            Split(0, [0], Split(0, [-1], 1, 2), 3),
        ),
        (Feature("x", refuses_missing=True), Split(0, [], 1, 2, True), 1),
        (Feature("x", limits=(0, 1)), Split(0, [5], 1, 2), 1),
        (COLOUR, Split(0, [0], 1, Split(0, [0], 2, 3)), Split(0, [0], 1, 3)),
    ],
)
def test_needless_work_is_dropped(feature, tree, simpler):
    simplified = simplify(model_of(tree, features=[feature]))
    assert to_json(simplified) == to_json(model_of(simpler, features=[feature]))


def test_a_test_that_only_missing_values_fail_stays():
    model = model_of(Split(0, [0], Split(0, [1], 1, 2, missing_right=True), 3))
    assert simplify(model).predict([[0], [None], [1]]).tolist() == [1, 2, 3]
