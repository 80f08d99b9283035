"""Pieces of formulas. Each works both on arrays and on the values of a program being built."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treecompile.importers.pipelines.terms.term import FLOAT32, Dtype
from treecompile.ir.arrays import Floats
from treecompile.ir.program import OPERATORS, Value

TINIEST = 5e-324
AROUND_ZERO = (-TINIEST, 0.0)  # the cuts that set zero apart


def operate(name: str, values: Any, table: Sequence[float] | Floats | None = None) -> Any:
    """Apply one of the operators that numpy has no function for, such as `"lookup"`."""
    if isinstance(values, Value):
        return values.apply(name, () if table is None else table)
    function = OPERATORS[name].function
    return function(values) if table is None else function(np.asarray(table, float), values)


def rounded(values: Any, dtype: Dtype) -> Any:
    """Round to float32, if that is the dtype.

    Rounding a double's sum, product, quotient or root gives just what float32 arithmetic does.
    """
    if dtype != FLOAT32:
        return values
    made_by = values.builder.operation_of(values) if isinstance(values, Value) else None
    return values if made_by and made_by.name == "float32" else operate("float32", values)


def as_test(values: Any) -> Any:
    """Take all but zero for true."""
    if not isinstance(values, Value):
        return values != 0
    return values if values.type == "boolean" else values != 0


def as_number(values: Any) -> Any:
    if not isinstance(values, Value):
        return values.astype(np.float64, copy=False)
    return np.where(values, 1, 0) if values.type == "boolean" else values  # type: ignore[call-overload]


def above(values: Any) -> Any:
    """Give the next doubles up. Adding zero turns -0.0 into 0.0."""
    return np.nextafter(values, np.inf) + 0.0


def below(values: Any) -> Any:
    return np.nextafter(values, -np.inf)


def interpolated(values: Any, xs: Floats, ys: Floats) -> Any:
    """Write `np.interp`. A value on a repeated knot belongs to the last line that starts there."""
    with np.errstate(all="ignore"):
        slopes = np.append(np.nan_to_num(np.diff(ys) / np.diff(xs), posinf=0), 0)
    inside = np.minimum(np.maximum(values, xs[0]), xs[-1])
    line = operate("search", inside, below(xs[1:]))
    run = inside - operate("lookup", line, xs)
    result = operate("lookup", line, slopes) * run + operate("lookup", line, ys)
    return np.where(values < xs[0], ys[0], result)
