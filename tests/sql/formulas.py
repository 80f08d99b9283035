"""Comparing the derived columns that an engine computes with numpy's, number by number."""

import math
import sys

import numpy as np

from tests.support.models import Split, model_of
from tests.support.programs import SPECIAL_NUMBERS, with_derived
from treecompile.ir import Derived, Feature
from treecompile.targets.sql.dialects import DIALECTS
from treecompile.targets.sql.running.rows import select_rows
from treecompile.targets.sql.running.runner import rows_in_reach
from treecompile.targets.sql.writing.derived import add_columns
from treecompile.targets.sql.writing.inputs import Inputs
from treecompile.targets.sql.writing.stages import Column, Plan, Select, Stages
from treecompile.templating import render

LARGEST = sys.float_info.max
# Around the edges of overflow and underflow, in sums and products.
_EDGES = [LARGEST, -1e308, 1e308, 2.0**512, -(2.0**511), 5e-324, -1e-323, 2.0**-537, 2.0**-538, 2.0]
PAIRS = np.array([(a, b) for a in SPECIAL_NUMBERS + _EDGES for b in SPECIAL_NUMBERS + _EDGES])
_FOR_FUNCTIONS = [709.78, 709.79, -745.1, -745.2, 1023.5, 1024, -1074, -1076, 3.4028235e38, 3.5e38]
_FOR_FUNCTIONS += [1e-45, 7e-46, 1e-40, -0.5, 1.5, -0.3, 1e-10, -1e-17, 2.0**52 + 1, 1e10, 27, 19.5]
NUMBERS = np.array(SPECIAL_NUMBERS + _EDGES + _FOR_FUNCTIONS + [math.nextafter(0.5, 0), -0.999999])


def model_deriving(formulas):
    """A model over a and b, with a stump on each of the values that `formulas` makes of them."""
    features = [Feature("a"), Feature("b")]
    values = formulas(*Derived.builder(2).inputs)
    columns = [Feature(f"d{k}") for k in range(len(values))]
    stumps = [Split(2 + k, [0.3], 0, 1) for k in range(len(values))]
    trees = model_of(*stumps, features=features + columns)
    return with_derived(trees, features, list(zip(columns, values, strict=True)))


def _query_for_derived(model, dialect, rows):
    cells = {"place": np.arange(len(rows), dtype=float), "a": rows[:, 0], "b": rows[:, 1]}
    stages = Stages(dialect, f"({select_rows(dialect, cells)}) AS given", [*cells, "kept"])
    kept = [Column("kept", [dialect.name("place")])]
    operands = add_columns(model, dialect, Inputs(model, dialect), stages, kept).trees.operands
    names = ["kept", *(operands[index].name for index in range(2, len(model.columns)))]
    columns = [Column(None, [name], [name]) for name in names]
    plan = Plan(stages.finish(columns), Select(columns, stages.source))
    blank = dict.fromkeys(["header", "title", "notes", "options", "view"], "")
    return render("sql/predict.sql.j2", plan=plan, is_query=True, **blank)


def assert_computes_as_numpy(query, dialect_name, model, rows, at_least=0.5):
    """Exact operators must agree bit for bit, on all the rows that the engine can hold."""
    dialect, encoded = DIALECTS[dialect_name], model.derive(np.asarray(rows, float))
    encoded = encoded[rows_in_reach(model, dialect, encoded, is_query=True)]
    assert len(encoded) >= at_least * len(rows)
    found = sorted(query(_query_for_derived(model, dialect, encoded)), key=lambda row: row[0])
    is_null = np.array([[cell is None for cell in row[1:]] for row in found])
    got, wanted = np.array(found, float)[:, 1:], encoded[:, 2:]
    if dialect.infinity is None:
        wanted = wanted.clip(-LARGEST, LARGEST)
    program = model.derived.program
    agrees = is_null == np.isnan(wanted)
    for k, result in enumerate(program.results):
        error = 4 * sys.float_info.epsilon if program.inexact_operators([result]) else 0
        # This one subtracts its power from 1, which leaves the power's error and loses its size.
        is_difference = getattr(program.operation_at(result), "name", "") == "isolation"
        slack = error if is_difference else error and 1e-323
        agrees[:, k] &= np.isclose(got[:, k], wanted[:, k], error, slack, equal_nan=True)
    wrong = [(*encoded[row, :2], k, got[row, k], wanted[row, k]) for row, k in np.argwhere(~agrees)]
    assert not wrong, f"a, b, column, got, wanted:\n{np.array(wrong)[:8].tolist()}"
