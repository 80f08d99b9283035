"""Derived columns and answer steps, in each layout."""

import platform
import re

import numpy as np
import pytest

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.programs import (
    COLUMN_OPERATORS,
    SPECIAL_NUMBERS,
    STEPPED_TARGETS,
    applied,
    derived_model,
    operator_model,
    special_rows,
    stepped_model,
    with_derived,
)
from tests.support.running import COMPILERS, STRICT_C, assert_verifies, needs, run, write
from tests.targets.c.programs import SANITIZERS, STRICT_CPP, assert_program_agrees
from treecompile.ir import Derived, Feature
from treecompile.lowering.layouts.ranked.lookups import ComputedColumns

LAYOUTS = {
    "c-nested": {"layout": "nested"},
    "c-tables": {"layout": "tables"},
    "c-compact": {"layout": "tables", "optimize": "size"},
}
every_layout = pytest.mark.parametrize("layout", LAYOUTS)


@pytest.fixture(autouse=True)
def strict_compiler(monkeypatch):
    monkeypatch.setenv("CC", " ".join(["cc", *STRICT_C]))


@pytest.mark.parametrize("name", COLUMN_OPERATORS)
def test_each_operator(name):
    assert_verifies(operator_model(name), "c-nested", special_rows())


@pytest.mark.parametrize("compiler", COMPILERS)
def test_all_the_operators_in_vectors(monkeypatch, compiler):
    monkeypatch.setenv("CC", " ".join([compiler, *STRICT_C, "-O3", "-march=native"]))
    features = operator_model("add").features
    inputs = Derived.builder(3).inputs
    columns = [(Feature(name), applied(name, *inputs)) for name in COLUMN_OPERATORS]
    weights = iter(np.random.default_rng(0).random(1000))
    trees = [
        Split(3 + k, [cut], 0.0, next(weights), missing_right=cut > 0)
        for k in range(len(columns))
        for cut in (-1.25, -1e-250, 0.3, 2.25)
    ]
    model = model_of(*trees, features=[*features, *(column for column, _ in columns)])
    assert_verifies(with_derived(model, features, columns), "c-tables", special_rows())


@every_layout
@pytest.mark.parametrize("seed", range(6))
def test_random_formulas_and_their_explanations(layout, seed):
    report = tc.verify(derived_model(seed), targets="c", explain=seed % 2 == 0, **LAYOUTS[layout])
    assert report.ok, str(report)


@every_layout
def test_derived_columns_as_cpp_under_sanitizers(tmp_path, layout):
    command = "cc", *STRICT_CPP, *SANITIZERS
    assert_program_agrees(derived_model(1), tmp_path, *command, explain=True, **LAYOUTS[layout])


@pytest.mark.parametrize("name", STEPPED_TARGETS)
@pytest.mark.parametrize("layout", ["c-nested", "c-compact"])
def test_answer_steps(layout, name):
    assert_verifies(stepped_model(name), layout)


def shared_lookups():
    """Look-ups at shared positions, in tables of two sizes. One is also read by a check."""
    features, random = (
        [Feature("a"), Feature("colour", "category", ("red", "green"))],
        np.random.default_rng(0),
    )
    a, colour = Derived.builder(2).inputs
    tables = [[*random.integers(5, size=size), np.nan] for size in (6, 6, 3, 6)]
    values = [(a * 3 + colour).apply("lookup", table) for table in tables]
    values += [a.apply("lookup", tables[0]), values[0] + 1]
    columns = [Feature(f"d{k}", limits=(-np.inf, 3.5 if k == 3 else np.inf)) for k in range(6)]
    trees = [Split(2 + k % 6, [k % 5], 0.0, random.normal(), k % 7 < 3) for k in range(30)]
    model = model_of(*trees, features=[*features, *columns])
    return with_derived(model, features, list(zip(columns, values, strict=True)))


@pytest.mark.parametrize("bits", [64, 512])
def test_lookups_are_ranked_without_a_search(monkeypatch, bits):
    monkeypatch.setenv("CC", " ".join(["cc", *STRICT_C, f"-DTREECOMPILE_VECTOR_BITS={bits}"]))
    model = shared_lookups()
    computed = ComputedColumns.for_ranking(model, range(2, 8))
    holders = {column: lookup.holder for column, lookup in computed.lookups.items()}
    assert holders == {2: 2, 3: 2, 4: 4, 6: 6}
    numbers = [*SPECIAL_NUMBERS, *np.arange(-1, 8, 0.25)]
    rows = [[a, colour] for a in numbers for colour in ("red", "green", "blue", None)]
    assert_verifies(model, "c-tables", rows)


def fusable():
    """Each column often crosses its cut if a compiler rounds a product and a sum together."""
    features = [Feature("a")]
    (a,) = Derived.builder(1).inputs
    tiny = np.floor(a) * 5e-324
    values = [a * 0.1 - a / 10, tiny / 2 + tiny]
    columns = [(Feature(f"d{k}"), value) for k, value in enumerate(values)]
    trees = [Split(0, [k / 7], 0.0, 1.0) for k in range(40)]
    trees += [Split(1, [-1e-300, 1e-300], 0.0, 100.0), Split(2, [5e-324], 0.0, 200.0)]
    model = model_of(*trees, features=[*features, *(column for column, _ in columns)])
    return with_derived(model, features, columns)


@every_layout
@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for this machine")
def test_products_stay_unfused(tmp_path, compiler, layout):
    command = compiler, "-march=native", "-ffp-contract=fast"
    assert_program_agrees(fusable(), tmp_path, *command, **LAYOUTS[layout])


@every_layout
@needs("aarch64-linux-gnu-gcc")
@needs("qemu-aarch64")
def test_products_stay_unfused_on_arm(tmp_path, layout):
    command = "aarch64-linux-gnu-gcc", "-static", "-ffp-contract=fast"
    assert_program_agrees(fusable(), tmp_path, *command, runner=["qemu-aarch64"], **LAYOUTS[layout])


@needs("aarch64-linux-gnu-gcc")
@needs("qemu-aarch64")
@pytest.mark.parametrize("layout", ["c-nested", "c-tables"])
def test_that_model_would_show_a_fused_product(tmp_path, monkeypatch, layout):
    monkeypatch.setattr("treecompile.targets.c.formulas._fusable", lambda *_: [])
    command, runner = ("aarch64-linux-gnu-gcc", "-static", "-ffp-contract=fast"), ["qemu-aarch64"]
    with pytest.raises(AssertionError, match="rows differ"):
        assert_program_agrees(fusable(), tmp_path, *command, runner=runner, **LAYOUTS[layout])


def test_a_freestanding_build_needs_only_the_math_functions_of_its_formulas(tmp_path):
    write(tmp_path, tc.emit(operator_model("power"), "c"))
    run("cc", *STRICT_C, "-O2", "-ffreestanding", "-c", "predict.c", cwd=tmp_path)
    assert re.findall(r" U (\S+)", run("nm", "predict.o", cwd=tmp_path)) == ["pow"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (derived_model(0), "cannot compute derived columns"),
        (model_of(1, features=[Feature("when", "date")]), "cannot hold the dates of 'when'"),
    ],
)
def test_floats_refuse_what_needs_doubles(model, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.emit(model, "c", precision="float32")
