"""Every operator, defined once in numpy. Most have numpy's name, and all have its arithmetic.

A value is a table with a row for each row of data. Most are one column wide, and an operator
repeats such a value to match a wider one. NaN is the missing number.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from treecompile.ir.arrays import Array, Floats
from treecompile.ir.program import composites

# Integers are only ever the positions of classes.
Type: TypeAlias = Literal["number", "boolean", "integer"]
# "each" works column by column, and "reduce" makes one column of all. The rest have own rules.
Shape: TypeAlias = Literal["each", "reduce", "constant", "pick", "join"]


@dataclass(frozen=True)
class Operator:
    function: Callable[..., Any]  # of the operands, after the constants if it takes any
    operands: tuple[Type | None, ...]  # None is any type, but the same wherever it stands
    result: Type | None = "number"
    shape: Shape = "each"
    takes_constants: bool = False
    is_exact: bool = True  # the same bits in every language and on every machine
    is_composite: bool = False  # `function` also takes a builder's values


def _to_float32(values: Array) -> Array:
    return values.astype(np.float32).astype(values.dtype)


def _look_up(table: Floats, positions: Array) -> Array:
    """Take an entry of the table, counting from 0, or NaN for a position outside it."""
    is_inside = (positions >= 0) & (positions < len(table))
    return np.where(is_inside, table[np.where(is_inside, positions, 0).astype(np.int64)], np.nan)


def _search(table: Floats, values: Array) -> Array:
    """Count the entries of an ascending table that lie below each value. NaN stays NaN."""
    return np.where(np.isnan(values), np.nan, table.searchsorted(values))


def _pick(span: Floats, values: Array) -> Array:
    return values[:, int(span[0]) : int(span[1])]


def _join(*parts: Array) -> Array:
    n_rows = np.broadcast_shapes(*((len(part),) for part in parts))[0]
    return np.hstack([np.broadcast_to(part, (n_rows, part.shape[1])) for part in parts])


def _argmax_except(skipped: Floats, values: Array) -> Array:
    others = np.delete(np.arange(values.shape[1]), int(skipped[0]))
    return others[values[:, others].argmax(axis=1, keepdims=True)]


def _reduction(function: Callable[..., Any], **details: Any) -> Operator:
    def reduce(values: Array) -> Array:
        return function(values, axis=1, keepdims=True)

    return Operator(reduce, ("number",), shape="reduce", **details)


def _ufuncs(names: str, *operands: Type | None, **details: Any) -> dict[str, Operator]:
    return {name: Operator(getattr(np, name), operands, **details) for name in names.split()}


def _composites(functions: Iterable[Callable[[Any], Any]], is_exact: bool) -> dict[str, Operator]:
    return {
        function.__name__: Operator(function, ("number",), is_exact=is_exact, is_composite=True)
        for function in functions
    }


OPERATORS: dict[str, Operator] = {
    "constant": Operator(lambda numbers: numbers[None], (), "number", "constant", True),
    "integer": Operator(lambda n: n[None].astype(np.int64), (), "integer", "constant", True),
    # Arithmetic. `minimum` and `maximum` give NaN if either operand is NaN.
    **_ufuncs("add subtract multiply divide fmod minimum maximum", "number", "number"),
    **_ufuncs("negative absolute sqrt floor ceil trunc rint", "number"),
    "float32": Operator(_to_float32, ("number",)),
    # Functions whose last bit differs between math libraries.
    **_ufuncs("exp exp2 expm1 log log2 log10 log1p", "number", is_exact=False),
    **_ufuncs("sin cos tan tanh arctan arcsinh cbrt", "number", is_exact=False),
    **_ufuncs("power", "number", "number", is_exact=False),
    # Tests and choice. NaN fails every comparison but `not_equal`.
    **_ufuncs("less less_equal greater greater_equal", "number", "number", result="boolean"),
    **_ufuncs("equal not_equal", None, None, result="boolean"),
    **_ufuncs("isnan", "number", result="boolean"),
    **_ufuncs("logical_and logical_or", "boolean", "boolean", result="boolean"),
    **_ufuncs("logical_not", "boolean", result="boolean"),
    "where": Operator(np.where, ("boolean", None, None), None),
    # Tables.
    "lookup": Operator(_look_up, ("number",), takes_constants=True),
    "search": Operator(_search, ("number",), takes_constants=True),
    # Wide values, which only answer steps have. `argmax` finds the first of the highest.
    "pick": Operator(_pick, (None,), None, "pick", takes_constants=True),
    "join": Operator(_join, (None,), None, "join"),
    "max": _reduction(np.max),
    "sum": _reduction(np.sum, is_exact=False),  # in no fixed order
    "argmax": _reduction(np.argmax, result="integer"),
    "argmax_except": Operator(_argmax_except, ("number",), "integer", "reduce", True),
    **_composites(composites.LINK_FUNCTIONS, is_exact=False),
    **_composites(composites.EXACT_LINK_FUNCTIONS + composites.DATE_PARTS, is_exact=True),
}
