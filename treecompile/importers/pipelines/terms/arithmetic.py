"""Terms for numpy's arithmetic, comparisons, logic and casts, in the dtype that numpy uses."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from treecompile.importers.pipelines.terms.formulas import as_number, as_test, below, rounded
from treecompile.importers.pipelines.terms.functions import FUNCTIONS
from treecompile.importers.pipelines.terms.lookups import (
    bounds_of,
    cells,
    choice,
    constant,
    constant_value,
    is_among,
    is_missing,
    refusal,
)
from treecompile.importers.pipelines.terms.term import (
    BOOL,
    FLOAT32,
    FLOAT64,
    Dtype,
    Term,
    Transform,
    as_numbers,
    float_dtype,
)
from treecompile.ir.arrays import Array, Floats
from treecompile.ir.feature import LARGEST_EXACT_INTEGER

EPSILON = float(np.finfo(np.float64).eps)
DIVISIONS = ("divide", "floor_divide", "remainder", "fmod")
MIRRORED = {
    "less": "greater",
    "less_equal": "greater_equal",
    "greater": "less",
    "greater_equal": "less_equal",
    "equal": "equal",
    "not_equal": "not_equal",
}
# What each function is for truth values.
_LOGIC = {
    **dict.fromkeys(["logical_and", "bitwise_and", "multiply", "minimum"], np.logical_and),
    **dict.fromkeys(["logical_or", "bitwise_or", "add", "maximum"], np.logical_or),
    **dict.fromkeys(["logical_xor", "bitwise_xor"], np.not_equal),
    **dict.fromkeys(["logical_not", "invert"], np.logical_not),
}
_SYNONYMS = {"fabs": "absolute", "float_power": "power", "radians": "deg2rad", "degrees": "rad2deg"}
_CAN_OVERFLOW = ("add", "subtract", "multiply", "square", "power", "negative", "absolute")
_MOST_FACTORS = 8  # of a power of whole numbers
SLIGHT_WOBBLE, WIDE_WOBBLE = 8, 256
_WOBBLES = {FLOAT32: WIDE_WOBBLE, FLOAT64: SLIGHT_WOBBLE}  # libraries round float32 more loosely


class Unsupported(Exception):
    """There is no term for this. Its text is a clause, such as "`tanh` has no formula"."""


def computed(name: str, operands: Sequence[Term], dtype: Dtype) -> Term:
    """Build the term for one of numpy's ufuncs, whose result has this dtype."""
    name = _SYNONYMS.get(name, name)
    if name in MIRRORED:
        return compared(name, *operands)
    if dtype == BOOL and name in _LOGIC:
        return logical(name, *operands)
    if dtype.kind == "f" and dtype not in (FLOAT32, FLOAT64):
        raise Unsupported(f"`{name}` computes in {dtype}")
    if name in _COMPOSED:
        return _COMPOSED[name](*operands, dtype)
    if name not in FUNCTIONS:
        raise Unsupported(f"`{name}` cannot be traced")
    if name == "power" and (simpler := _simple_power(operands[0], operands[1], dtype)):
        return simpler
    if dtype.kind in "iu":
        return _whole(name, operands, dtype)
    if name == "divide":
        operands = [operands[0], _with_one_zero(operands[1])]
    return Term(_transform(name, float_dtype(dtype)), operands, dtype)


def number(value: float) -> Term:
    return constant(value, FLOAT64)


def compared(name: str, first: Term, second: Term) -> Term:
    """Build a comparison. The operands are already rounded to the dtype that it is made in."""
    if constant_value(first) is not None:
        name, first, second = MIRRORED[name], second, first
    limit = constant_value(second)
    if limit is not None and name in ("equal", "not_equal"):
        is_equal = is_among(first, cells([limit] if limit == limit else []))
        return is_equal if name == "equal" else logical("logical_not", is_equal)
    ufunc = getattr(np, name)
    transform = _of_formula(name, lambda a, b: ufunc(as_number(a), as_number(b)), trend="none")
    if limit is not None:
        cut = limit if name in ("greater", "less_equal") else below(limit)
        transform = replace(transform, trend="alone", breaks=[cut] if cut == cut else [])
    return Term(transform, (first, second), BOOL)


def logical(name: str, *operands: Term) -> Term:
    ufunc = _LOGIC[name]
    transform = _of_formula(ufunc.__name__, lambda *each: ufunc(*map(as_test, each)), trend="none")
    return Term(transform, [truth(operand) for operand in operands], BOOL)


def truth(term: Term) -> Term:
    return term if term.dtype == BOOL else compared("not_equal", term, number(0))


def cast(term: Term, dtype: Dtype) -> Term:
    """Convert to a dtype of numbers. Integers refuse what they cannot hold."""
    if dtype == BOOL:
        return truth(term)
    if dtype == FLOAT32 and term.dtype != FLOAT32 and not _is_within(term, (-(2**24), 2**24)):
        return term.then(to_float32("computes"), dtype)
    if dtype.kind == "f" and dtype not in (FLOAT32, FLOAT64):
        raise Unsupported(f"`astype` gives {dtype}")
    if dtype.kind in "iu":
        if bounds_of(term) is None:
            term = term.then(_transform("trunc", FLOAT64), dtype)
        if not (_is_within(term, range_of(dtype)) and _is_test(term)):
            check = Transform("astype", "reads", limits=range_of(dtype), refuses_missing=True)
            return term.then(check, dtype)
    return term.then(Transform("astype", "reads"), dtype)


def to_float32(role: Any) -> Transform:
    def formula(values: Any) -> Any:
        return rounded(as_number(values), FLOAT32)

    def apply(values: Array) -> Array:
        if values.dtype != object:
            return formula(values)
        numbers = as_numbers(values)  # text that an earlier step filled in stays as it is
        return np.where(np.isnan(numbers), values, formula(numbers))

    return Transform("float32", role, apply, formula)


def rounded_to(term: Term, decimals: int, dtype: Dtype) -> Term:
    """Round as numpy does: scale, go to the nearest whole number, and scale back."""
    if bounds_of(term) and decimals >= 0:
        return term
    width, scale = float_dtype(dtype), number(10.0 ** abs(decimals))
    if decimals == 0:
        return computed("rint", [term], width)
    there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
    whole = computed("rint", [computed(there, [term, scale], width)], width)
    return computed(back, [whole, scale], width)


def limited(name: str, term: Term, limits: tuple[float, float]) -> Term:
    """Refuse the rows on which a term lies outside some limits."""
    if _is_within(term, limits):
        return term
    return term.then(Transform(name, "reads", limits=limits), term.dtype)


def range_of(dtype: Dtype) -> tuple[float, float]:
    """Give the integers that a dtype holds, as far as a double tells each from the next."""
    info, most = np.iinfo(dtype), LARGEST_EXACT_INTEGER - 1
    return float(max(info.min, -most)), float(min(info.max, most))


def filled(term: Term, fill: Term, dtype: Dtype) -> Term:
    return choice(is_missing(term), fill, term, dtype)


def _of_formula(name: str, formula: Callable[..., Any], **details: Any) -> Transform:
    return Transform(name, "computes", lambda *each: as_number(formula(*each)), formula, **details)


def _transform(name: str, dtype: Dtype) -> Transform:
    function = FUNCTIONS[name]

    def apply(*operands: Floats) -> Floats:
        return function.ufunc(*(each.astype(dtype) for each in operands)).astype(np.float64)

    def formula(*operands: Any) -> Any:
        operands = tuple(rounded(as_number(each), dtype) for each in operands)
        return rounded(function.formula(*operands), dtype)

    return Transform(
        name,
        "computes",
        apply,
        # No formula rounds as a math library's functions for float32 do.
        formula if function.is_exact or dtype == FLOAT64 else None,
        trend=function.trend,
        breaks=function.breaks,
        wobble=0 if function.is_exact else _WOBBLES[dtype],
        error=(lambda *each: 16 * EPSILON * np.abs(apply(*each)))
        if function.is_rewritten
        else None,
    )


def _simple_power(base: Term, exponent: Term, dtype: Dtype) -> Term | None:
    """Build the powers that numpy computes without its math library, and so exactly."""
    power = constant_value(exponent)
    if power == 2:
        return computed("square", [base], dtype)
    if power == 0.5:
        return computed("sqrt", [base], dtype)
    if power == -1:
        return computed("divide", [number(1), base], dtype)
    if power == 1:
        return base
    if (constant_value(base) or 0) < 0:
        raise Unsupported("`power` has a negative base")
    return None


def _whole(name: str, operands: Sequence[Term], dtype: Dtype) -> Term:
    """Compute with integers as doubles do, and refuse the rows on which the two would differ."""
    transform = replace(_transform(name, FLOAT64), bounds=_result_bounds(name, operands))
    if name == "power" and (count := constant_value(operands[1])) in range(1, _MOST_FACTORS + 1):
        # A product of whole numbers is exact, which a math library's power need not be.
        transform = replace(
            transform,
            formula=lambda base, _: reduce(np.multiply, [as_number(base)] * int(count)),
            error=lambda base, _: np.where(base % 1 == 0, 0, count * EPSILON * np.abs(base**count)),
        )
    term = Term(transform, operands, dtype)
    varying = [each for each in operands if each.inputs]
    if dtype.itemsize == 8 and (name in DIVISIONS or len(varying) > 1):
        for each in varying:  # the digits that a double loses would show in the result
            limited(name, each, range_of(dtype))
    if name == "power" and operands[1].inputs:
        limited(name, operands[1], (0.0, np.inf))
    if name in DIVISIONS and not constant_value(operands[1]):
        refusal(name, compared("equal", operands[1], number(0)))
    # Sums of 64-bit integers stay far from the end of their range, unless that end is zero.
    is_roomy = dtype == np.int64 and name not in ("multiply", "square", "power")
    may_negate = name == "floor_divide" and constant_value(operands[1]) in (None, -1)
    can_overflow = (name in _CAN_OVERFLOW or may_negate) and not is_roomy
    return limited(f"{name} in {dtype}", term, range_of(dtype)) if can_overflow else term


def _with_one_zero(divisor: Term) -> Term:
    """Turn -0.0 into 0.0 in a divisor that was computed as integers, which have only one zero."""
    made = divisor.origin
    if made.dtype.kind in "iu" and made.transform.name in ("trunc", "multiply", "negative"):
        return computed("add", [divisor, number(0)], FLOAT64)
    return divisor


def _result_bounds(name: str, operands: Sequence[Term]) -> tuple[float, float] | None:
    known = [bounds for bounds in map(bounds_of, operands) if bounds]
    if name not in ("add", "subtract", "multiply") or len(known) < len(operands):
        return None
    corners = [float(getattr(np, name)(*corner)) for corner in product(*known)]
    return min(corners), max(corners)


def _is_within(term: Term, limits: tuple[float, float]) -> bool:
    bounds = bounds_of(term)
    return bounds is not None and limits[0] <= bounds[0] and bounds[1] <= limits[1]


def _is_test(term: Term) -> bool:
    """Tell whether it is a truth value, which is never missing."""
    while term.dtype != BOOL and term.transform.role in ("copies", "reads") and term.operands:
        term = term.operands[0]
    return term.dtype == BOOL


def _skipping_missing(name: str) -> Callable[[Term, Term, Dtype], Term]:
    def build(first: Term, second: Term, dtype: Dtype) -> Term:
        return computed(name, [filled(first, second, dtype), filled(second, first, dtype)], dtype)

    return build


def _scaled_by(factor: float) -> Callable[[Term, Dtype], Term]:
    return lambda term, dtype: computed("multiply", [term, number(factor)], dtype)


# The ufuncs that are made of other terms. Each takes its operands and then the dtype.
_COMPOSED: dict[str, Callable[..., Term]] = {
    "positive": lambda term, dtype: term,
    "reciprocal": lambda term, dtype: computed("divide", [number(1), term], dtype),
    "deg2rad": _scaled_by(np.pi / 180),
    "rad2deg": _scaled_by(180 / np.pi),
    "fmin": _skipping_missing("minimum"),
    "fmax": _skipping_missing("maximum"),
    "isnan": lambda term, dtype: is_missing(term),
    "isnat": lambda term, dtype: is_missing(term),
    "isinf": lambda term, dtype: is_among(term, cells([-np.inf, np.inf])),
    "isfinite": lambda term, dtype: logical(
        "logical_not", is_among(term, cells([-np.inf, np.inf, np.nan]))
    ),
}
