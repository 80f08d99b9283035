import ast
import math
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import treecompile as tc
from tests.support.models import Split, balanced, model_of
from tests.support.random_models import models
from tests.support.running import python_module
from treecompile.ir import Feature, Target

FEATURES = [
    Feature("age"),
    Feature("BP", "category", ("HIGH", "7995")),
    Feature("zone", "category", (7995,)),
]
MODEL = model_of(
    Split(
        0, [50.5], Split(1, [0], [1, 0], [0, 1], True), Split(2, [0], [0, 1], [1, 0], True), True
    ),
    features=FEATURES,
    target=Target("drug", ("A", "B"), 2),
)


def test_a_small_tree_reads_as_if_written_by_hand():
    assert """
def predict(row: Any) -> str:
    age, bp, zone = _read(row)
    if age <= 50.5:
        if bp == "HIGH":
            return "A"
        else:
            return "B"
    elif zone == 7995:
        return "B"
    else:
        return "A"
""" in tc.emit(MODEL, "python")["predict.py"]


@pytest.mark.parametrize(
    ("cut", "test"),
    [(3.0, "x <= 3:"), (math.nextafter(3, 0), "x < 3:"), (-5e-324, "x < 0:"), (0.1, "x <= 0.1:")],
)
def test_thresholds_are_the_shortest_that_are_exact(cut, test):
    assert test in tc.emit(model_of(Split(0, [cut], 1, 2, True)), "python")["predict.py"]


@pytest.mark.parametrize(
    "row",
    [
        {"zone": 1, "BP": "HIGH", "age": 30, "other": object()},
        (30.0, "HIGH", None),
        [Decimal(30), np.str_("HIGH"), np.int8(1)],
        [np.float32(30), "HIGH", True],
        [pd.NA, math.nan, pd.NA],
        pd.Series({"age": 30, "zone": 1, "BP": "HIGH"}),
        np.array([30, "HIGH", 1], object),
    ],
)
def test_forms_of_row(row):
    module = python_module(MODEL)
    assert (module.predict(row), module.predict_proba(row)) == ("A", [1, 0])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"age": 30, "zone": 1}, "no 'BP'"),
        ([30, "HIGH"], "one value for each"),
        ("abc", "one value for each"),
        (["30", "HIGH", 1], "'age' takes a number, not '30'"),
        ([30, 7995, 1], "'BP' takes text, not 7995"),
        ([30, "HIGH", "7995"], "'zone' takes a number, not '7995'"),
        ([[30], "HIGH", 1], "'age' takes a number"),
    ],
)
def test_a_bad_row_is_named(row, message):
    with pytest.raises(ValueError, match=message):
        python_module(MODEL).predict(row)


@pytest.mark.parametrize("classes", [(3, 7), (False, True), ("3", "7"), (0.5, 2.0)])
def test_labels_keep_their_type(classes):
    model = model_of([0, 1], [0.5, 0.5], target=Target("y", classes, 2))
    labels = [
        python_module(model).predict([0]),
        *(each.predict([[0]]).tolist()[0] for each in (model, tc.compile(model))),
    ]
    assert list(map(repr, labels)) == [repr(classes[1])] * 3


@settings(max_examples=60)
@given(models)
def test_the_file_is_python_3_8_with_the_standard_library_alone(model):
    tree = ast.parse(tc.emit(model, "python")["predict.py"], feature_version=(3, 8))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert {node.module for node in imports} <= sys.stdlib_module_names


def test_a_model_too_large_is_refused_with_the_remedy():
    with pytest.raises(tc.TreecompileError, match="lines of nested Python.*--target c"):
        tc.emit(model_of(*[balanced(12)] * 25), "python")
