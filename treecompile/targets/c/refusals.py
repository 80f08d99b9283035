"""The check for values that get no answer: as statements to read, or as a table for a loop."""

import math
from dataclasses import dataclass

import numpy as np

from treecompile.ir import Model
from treecompile.ir.predicting.inputs import known_numbers
from treecompile.lowering.inputs import Accepted, InputPlan
from treecompile.targets.c.constants import Constant
from treecompile.targets.c.names import Enums
from treecompile.targets.c.reals import Real


@dataclass(frozen=True)
class Refusals:
    lines: list[str]  # for nested code; each returns 1 for a refused row
    table: list[list[object]]  # for the other layouts: the fields of each run of columns
    known: Constant | None  # the ascending categories of each column that refuses all others
    tests_missing: bool


def lower_refusals(model: Model, enums: Enums, real: Real) -> Refusals | None:
    """Give None if the model answers every row."""
    checks = InputPlan.of(model).merged_checks
    if not checks:
        return None
    has_known = any(check.n_known for check in checks)
    lines: list[str] = []
    table: list[list[object]] = []
    known: list[float] = []
    for check in checks:
        # The limits move inwards to numbers of this type, which admits the same values.
        low, high = -real.floor(-check.low).item(), real.floor(check.high).item()
        fields: list[object] = [enums.columns[check.column].name, check.count]
        fields += [real(low), real(high), int(check.takes_missing)]
        table.append([*fields, len(known), check.n_known or 0] if has_known else fields)
        lines += _statements(check, low, high, len(known), enums, real)
        if check.n_known:
            known += sorted(known_numbers(model.columns[check.column]).tolist())
    constant = Constant("known_values", np.array(known, real.dtype)) if has_known else None
    return Refusals(lines, table, constant, not all(check.takes_missing for check in checks))


def _statements(
    check: Accepted, low: float, high: float, first_known: int, enums: Enums, real: Real
) -> list[str]:
    first, last = (enums.columns[check.column + k].name for k in (0, check.count - 1))
    value = f"row[{first}]" if check.count == 1 else "row[k]"
    tests = []
    if math.isfinite(low):
        tests.append(f"{value} < {real(low)}")
    if math.isfinite(high):
        tests.append(f"{value} > {real(high)}")
    if not check.takes_missing:
        tests.append(f"IS_MISSING({value})")
    if check.n_known:
        tests.append(f"is_unknown({value}, known_values + {first_known}, {check.n_known})")
    statement = f"if ({' || '.join(tests)}) return 1;"
    if check.count == 1:
        return [statement]
    return [f"for (int k = {first}; k <= {last}; k++) {{", f"    {statement}", "}"]
