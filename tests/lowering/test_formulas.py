"""Printed formulas, run by Python, give what their program gives."""

import numpy as np
import pytest
from hypothesis import given

from tests.support.programs import STEPPED_TARGETS, derived_model
from tests.support.random_models import models, seeds
from treecompile.errors import TreecompileError
from treecompile.ir import Derived, Output
from treecompile.ir.program import OPERATORS
from treecompile.lowering.formulas import COMMON_SPELLINGS, Language, call, print_program
from treecompile.lowering.identifiers import Names
from treecompile.lowering.programs import answer_program, raw_program, unrolled
from treecompile.probing import make_probes

FROM_NUMPY = [name for name, each in OPERATORS.items() if hasattr(np, name)]
SPELLINGS = {
    name: call(f"np.{name}({', '.join(f'{{{k}}}' for k in range(len(OPERATORS[name].operands)))})")
    for name in FROM_NUMPY
} | {
    **COMMON_SPELLINGS,
    "float32": call("F(np.float32({0}))"),
    "lookup": call("({table}[int({0})] if 0 <= {0} < {n} else F('nan'))"),
    "search": call("F('nan' if {0} != {0} else {table}.searchsorted({0}))"),
    "argmax_except": call("max((k for k in range({n}) if k != {skipped}), key={0}.__getitem__)"),
}
NUMPY = Language("numpy", SPELLINGS, lambda number: f"F('{number!r}')")


def run(program, inputs, language=NUMPY):
    given, wanted = (
        [f"{letter}{k}" for k in range(len(each))]
        for letter, each in (("x", inputs), ("r", program.results))
    )
    formulas = print_program(program, language, given, wanted, Names([*given, *wanted]))
    scope = {"np": np, "F": np.float64, **formulas.tables}
    scope |= {name: x if len(x) > 1 else x[0] for name, x in zip(given, inputs, strict=True)}
    with np.errstate(all="ignore"):
        for each in formulas.assignments:
            assert each.reads <= scope.keys()
            columns = [
                eval(part.expression, scope | {"k": k})
                for part in each.parts
                for k in range(part.width)
            ]
            scope[each.name] = columns if each.width > 1 else columns[0]
    return np.hstack([scope[name] for name in wanted])


def assert_printed_alike(program, inputs):
    expected = np.hstack(program.evaluate(inputs))
    flat = unrolled(program)
    for row, wanted in enumerate(expected):
        cells = [each[row] for each in inputs]
        np.testing.assert_allclose(run(program, cells), wanted, 1e-13)
        np.testing.assert_allclose(run(flat, np.hstack(cells)[:, None]), wanted, 1e-13)


@given(models)
def test_the_answer_steps_of_plain_models(model):
    scores = np.random.default_rng(0).normal(size=(2, model.output.n_raw))
    assert_printed_alike(raw_program(model.output), [scores])
    assert_printed_alike(answer_program(model.output), [scores])


@pytest.mark.parametrize("name", STEPPED_TARGETS)
def test_long_answer_steps(name):
    output = Output((STEPPED_TARGETS[name],))
    scores = np.random.default_rng(0).normal(size=(20, output.n_raw))
    assert_printed_alike(answer_program(output), [scores])


@given(seeds)
def test_derived_columns(seed):
    model = derived_model(seed, most_trees=1)
    rows = make_probes(model, 0).encoded[:3, : len(model.features)]
    assert_printed_alike(model.derived.program, [column[:, None] for column in rows.T])


def test_a_formula_has_only_the_brackets_and_variables_that_it_needs():
    builder = Derived.builder(2)
    a, b = builder.inputs
    total = a + b
    program = builder.finish([a - (b - 1) * -(a / 2) - b, total * total])
    plain = Language("plain", COMMON_SPELLINGS, repr)
    printed = print_program(program, plain, ["a", "b"], ["c", "d"], Names()).assignments
    assert [f"{each.name} = {each.expression}" for each in printed] == [
        "value = a + b",
        "c = a - (b - 1.0) * -(a / 2.0) - b",
        "d = value * value",
    ]


def test_an_operation_without_a_spelling_is_refused_by_name():
    builder = Derived.builder(1)
    program = builder.finish([np.cbrt(builder.inputs[0])])
    with pytest.raises(TreecompileError, match="'cbrt', which plain cannot"):
        print_program(program, Language("plain", COMMON_SPELLINGS, repr), ["a"], ["b"], Names())
