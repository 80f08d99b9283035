"""`optimize="size"` and `precision="float32"`."""

import re

import numpy as np
import pytest
from hypothesis import assume, given, settings

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.random_models import models
from tests.support.running import STRICT_C, needs, run, write
from tests.support.tables import classes_of, mixed_table
from tests.targets.c.programs import plan_of
from treecompile.ir import Feature
from treecompile.ir.predicting import reference
from treecompile.lowering.layouts.counts import as_counts
from treecompile.probing import make_probes
from treecompile.targets.c import footprint
from treecompile.targets.c.reals import float_tolerance

FRAME, AMOUNT = mixed_table()
FOREST = tc.RandomForestClassifier(n_estimators=10, max_depth=6, random_state=0).fit(
    FRAME, classes_of(AMOUNT, list("abc"))
)


def fits_floats(model):
    return model.forest.linear is None and all(
        2**24 + 1 not in f.categories for f in model.features
    )


@pytest.mark.parametrize("layout", ["nested", "tables"])
@settings(max_examples=30)
@given(models)
def test_float_code_reaches_the_same_leaves(layout, model):
    assume(fits_floats(model))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CC", " ".join(["cc", *STRICT_C, "-Wdouble-promotion"]))
        report = tc.verify(model, targets="c", precision="float32", layout=layout)
    assert report.ok, str(report)


@given(models)
def test_float_sums_stay_within_the_stated_tolerance(model):
    assume(fits_floats(model))
    arguments = model.forest, model.output, make_probes(model, 1000).encoded
    error = np.abs(reference.raw_scores(*arguments, np.float32) - reference.raw_scores(*arguments))
    header = tc.emit(model, "c", precision="float32")["predict.h"]
    assert error.max() <= float(re.search(r"off by up to\s+\* ([-+.e\d]*\d)", header)[1]) < 1e-3


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (model_of(Split(0, [0], 1e39, 0)), "too large"),
        (
            model_of(1, features=[Feature("x", "category", (2**24 + 1,))]),
            "cannot hold the category",
        ),
    ],
)
def test_what_floats_cannot_hold_is_refused(model, message):
    with pytest.raises(tc.TreecompileError, match=message):
        float_tolerance(model)


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize("layout", ["nested", "tables"])
@pytest.mark.parametrize("processor", [footprint.CORTEX_M4, ("-mcpu=cortex-m0", "-mthumb")])
def test_a_cortex_m_needs_no_library_and_no_double(tmp_path, processor, layout):
    write(tmp_path, tc.emit(FOREST, "c", optimize="size", precision="float32", layout=layout))
    run(
        "arm-none-eabi-gcc",
        *processor,
        *STRICT_C,
        "-Os",
        "-ffreestanding",
        "-c",
        "predict.c",
        cwd=tmp_path,
    )
    needed = re.findall(r" U (\S+)", run("arm-none-eabi-nm", "predict.o", cwd=tmp_path))
    assert all(re.fullmatch(r"__aeabi_(f(?!2d)\w+|u?i2f)", name) for name in needed), needed


def test_size_is_much_smaller_than_speed():
    sizes = [
        footprint.measure(tc.emit(FOREST, "c", **options)).flash
        for options in ({"optimize": "size", "precision": "float32"}, {"optimize": "size"}, {})
    ]
    assert sizes[0] < sizes[1] < 0.6 * sizes[2]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_counts_are_recovered_from_their_shares(dtype):
    counts = np.random.default_rng(0).integers(0, [2, 30, 100_000], (5000, 3)) + np.array([0, 0, 1])
    shares = counts / counts.sum(axis=1, keepdims=True)
    assert np.array_equal(as_counts(shares, dtype), counts // np.gcd.reduce(counts, 1)[:, None])
    for others in ([np.pi / 4, 1 - np.pi / 4], [1e-9, 1 - 1e-9], [0.5, 0.25], [1.5, -0.5]):
        assert as_counts(np.array([others]), dtype) is None


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(("n_classes", "lists_classes"), [(2, False), (20, True)])
def test_a_forest_is_stored_as_counts(precision, n_classes, lists_classes):
    rows = np.random.default_rng(0).uniform(size=(600, 3))
    forest = tc.RandomForestClassifier(n_estimators=5, max_depth=6, random_state=0)
    model = tc.load(forest.fit(rows, (rows.mean(axis=1) * n_classes).astype(int)))
    tables = plan_of(model, optimize="size", precision=precision).compact.widths
    assert "counts" in tables
    assert ("cell_scores" in tables) == lists_classes
    report = tc.verify(model, targets="c", optimize="size", precision=precision)
    assert report.ok, str(report)


@pytest.mark.parametrize("layout", ["nested", "tables"])
@settings(max_examples=15)
@given(models)
def test_the_code_for_the_class_alone_agrees(layout, model):
    assume(fits_floats(model) and model.output.is_classifier)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CC", " ".join(["cc", *STRICT_C]))
        report = tc.verify(model, targets="c", optimize="size", precision="float32", layout=layout)
    assert report.ok, str(report)
