"""Operators that some languages lack, written in those that all have. A file gets those it uses."""

import math
from collections.abc import Callable
from typing import NamedTuple

from treecompile.lowering.formulas import Spelling, call
from treecompile.targets.portable.writing.code import Code
from treecompile.targets.portable.writing.expressions import Array, Expression, Operand, spelled
from treecompile.targets.portable.writing.syntax import Kind

_JUST_OVER_HALF_AN_ULP = 1.2e-16  # as a share of any number
_ARRAYS = ("table", "values", "known", "codes")
_INDICES = ("n", "skipped")


class _Helper(NamedTuple):
    name: str
    parameters: list[str]
    arguments: str  # as a spelling has them
    result: Kind
    doc: str
    write: Callable[..., None]


_HELPERS: dict[str, _Helper] = {}


def _helper(
    operator: str, name: str, parameters: str, doc: str, result: Kind = "number"
) -> Callable[[Callable[..., None]], None]:
    operands = iter(range(3))
    fields = ("table", *_INDICES)
    arguments = [f"{{{each if each in fields else next(operands)}}}" for each in parameters.split()]

    def register(write: Callable[..., None]) -> None:
        helper = _Helper(name, parameters.split(), ", ".join(arguments), result, doc, write)
        _HELPERS[operator] = helper

    return register


def all_spellings(code: Code) -> dict[str, Spelling]:
    """Give the language's own spellings, and the call of a helper for each that it lacks."""
    own = code.syntax.spellings
    return dict(own) | {
        operator: call(f"{code.function_name(helper.name)}({helper.arguments})", operator)
        for operator, helper in _HELPERS.items()
        if operator not in own
    }


def applied(code: Code, operator: str, *operands: Operand | Array, **fields: object) -> Expression:
    """Apply an operator on numbers, whether the language or a helper spells it."""
    spelling = all_spellings(code)[operator]
    code.symbols.needs.update(spelling.needs)
    expressions = [
        Expression(code.syntax, each.name, each.kind)
        if isinstance(each, Array)
        else code.literal(each, "number")
        for each in operands
    ]
    return spelled(spelling, expressions, "number", **fields)


def write_helpers(code: Code) -> None:
    """Define each helper that the code needs, and those that they need in turn."""
    written: set[str] = set()
    while pending := sorted((code.symbols.needs & _HELPERS.keys()) - written):
        for helper in map(_HELPERS.__getitem__, pending):
            parameters = [_parameter(code, name) for name in helper.parameters]
            with code.function(helper.name, helper.doc, parameters, result=helper.result):
                helper.write(code, *parameters)
        written.update(pending)


def _parameter(code: Code, name: str) -> Expression | Array:
    if name in _ARRAYS:
        return code.array(name)
    return code.value(name, "index" if name in _INDICES else "number")


# Categories and dates


@_helper("text_code", "code_of_text", "x n", "Any number that is no code becomes n, for unknown.")
def _(code: Code, x: Expression, n: Expression) -> None:
    unknown = code.let("unknown", code.apply("index_to_number", n))
    code.give_if((x < 0) | (x > unknown) | (code.apply("floor", x) < x), unknown)
    code.give(x)


@_helper("number_code", "code_of_number", "known codes n x", "The code of x, or n if unknown.")
def _(code: Code, known: Array, codes: Array, n: Expression, x: Expression) -> None:
    code.give_if(code.is_missing(x), x)
    found = applied(code, "search", x, table=known.name, n=n.text)
    place = code.let("place", code.apply("number_to_index", found, kind="index"))
    code.give_if((place < n) & known[place].equals(x), codes[place])
    code.give(code.apply("index_to_number", n))


@_helper("seconds", "date_seconds", "whole microseconds", "A date, as the seconds since 1970.")
def _(code: Code, whole: Expression, microseconds: Expression) -> None:
    code.comment("Far from 1970 a double is too coarse, and must not round up to the next second.")
    following = code.let("following", whole + 1)
    latest = following - code.apply("absolute", following) * _JUST_OVER_HALF_AN_ULP
    code.give(applied(code, "minimum", (whole * 1e6 + microseconds) / 1e6, latest))


# Tables


@_helper("lookup", "look_up", "table n position", "An entry of the table, or NaN outside it.")
def _(code: Code, table: Array, n: Expression, position: Expression) -> None:
    is_inside = (position >= 0) & (position < code.apply("index_to_number", n))
    code.give_if(is_inside, table[code.apply("number_to_index", position, kind="index")])
    code.give(code.literal(math.nan, "number"))


@_helper("search", "count_below", "table n x", "How many entries of a sorted table lie below x.")
def _(code: Code, table: Array, n: Expression, x: Expression) -> None:
    code.give_if(code.is_missing(x), x)
    low, high = code.variable("low", 0), code.variable("high", n)
    with code.repeat(low < high):
        middle = code.let("middle", (low + high) >> 1)
        is_below = code.let("is_below", table[middle] < x)
        code.assign(low, code.choice(is_below, middle + 1, low))
        code.assign(high, code.choice(is_below, high, middle))
    code.give(code.apply("index_to_number", low))


# Wide values


@_helper("max", "highest_of", "values n", "The highest of n values.")
def _(code: Code, values: Array, n: Expression) -> None:
    highest = code.variable("highest", values[0])
    with code.loop("k", 1, n) as k, code.when(values[k] > highest):
        code.assign(highest, values[k])
    code.give(highest)


@_helper("sum", "total_of", "values n", "The sum of n values.")
def _(code: Code, values: Array, n: Expression) -> None:
    total = code.variable("total", values[0])
    with code.loop("k", 1, n) as k:
        code.assign(total, total + values[k])
    code.give(total)


@_helper("argmax", "first_highest", "values n", "Where the highest value first stands.", "index")
def _(code: Code, values: Array, n: Expression) -> None:
    best = code.variable("best", 0)
    with code.loop("k", 1, n) as k, code.when(values[k] > values[best]):
        code.assign(best, k)
    code.give(best)


@_helper(
    "argmax_except",
    "first_highest_except",
    "values n skipped",
    "Where the highest value first stands, leaving out one place.",
    "index",
)
def _(code: Code, values: Array, n: Expression, skipped: Expression) -> None:
    best = code.variable("best", 0)
    with code.loop("k", 1, n) as k:
        is_better = best.equals(skipped) | (values[k] > values[best])
        with code.when(k.differs_from(skipped) & is_better):
            code.assign(best, k)
    code.give(best)


# Arithmetic. Each gives what C's function of the same meaning gives, for special numbers too.


@_helper("minimum", "lesser_of", "a b", "The lesser number, or NaN if either is.")
def _(code: Code, a: Expression, b: Expression) -> None:
    code.give(code.choice((a < b) | code.is_missing(a), a, b))


@_helper("maximum", "greater_of", "a b", "The greater number, or NaN if either is.")
def _(code: Code, a: Expression, b: Expression) -> None:
    code.give(code.choice((a > b) | code.is_missing(a), a, b))


@_helper("trunc", "toward_zero", "x", "Rounds toward zero.")
def _(code: Code, x: Expression) -> None:
    code.give(code.choice(x < 0, code.apply("ceil", x), code.apply("floor", x)))


@_helper("rint", "nearest_even", "x", "Rounds to a whole number, and a half to the even one.")
def _(code: Code, x: Expression) -> None:
    is_half = code.apply("absolute", code.apply("fmod", x, code.literal(1, "number"))).equals(0.5)
    code.give_if(is_half, code.apply("round", x / 2) * 2)
    code.give(code.apply("round", x))


@_helper("power", "raised_to", "x y", "x to the power y. Unlike the library's, it is 1 for x = 1.")
def _(code: Code, x: Expression, y: Expression) -> None:
    is_one = x.equals(1) | (x.equals(-1) & code.apply("absolute", y).equals(math.inf))
    code.give_if(is_one, code.literal(1, "number"))
    code.give(code.apply("plain_power", x, y))


def _logarithm(code: Code, x: Expression, base: float) -> None:
    estimate = code.let("estimate", code.apply("log", x) / math.log(base))
    whole = code.let("whole", applied(code, "rint", estimate))
    code.give(code.choice(applied(code, "power", base, whole).equals(x), whole, estimate))


@_helper("log2", "binary_log", "x", "The logarithm to base 2, exact for a power of 2.")
def _(code: Code, x: Expression) -> None:
    _logarithm(code, x, 2)


@_helper("log10", "decimal_log", "x", "The logarithm to base 10, exact for a power of 10.")
def _(code: Code, x: Expression) -> None:
    _logarithm(code, x, 10)


@_helper("log1p", "log_of_one_plus", "x", "log(1 + x), accurate for a tiny x, by Kahan's method.")
def _(code: Code, x: Expression) -> None:
    rounded = code.let("rounded", 1 + x)
    code.give_if(rounded.equals(1) | rounded.equals(math.inf), x)
    code.give(code.apply("log", rounded) * (x / (rounded - 1)))


@_helper("expm1", "exp_less_one", "x", "exp(x) - 1, accurate for a tiny x, by Kahan's method.")
def _(code: Code, x: Expression) -> None:
    rounded = code.let("rounded", code.apply("exp", x))
    code.give_if(code.apply("absolute", x) > 0.5, rounded - 1)
    code.give_if(rounded.equals(1), x)
    code.give((rounded - 1) * (x / code.apply("log", rounded)))


@_helper("arcsinh", "inverse_sinh", "x", "The inverse of the hyperbolic sine.")
def _(code: Code, x: Expression) -> None:
    code.give_if(x.equals(0), x)
    size = code.let("size", code.apply("absolute", x))
    sign = code.let("sign", code.choice(x < 0, code.literal(-1, "number"), 1))
    code.give_if(size > 1e9, sign * (code.apply("log", size) + math.log(2)))
    square = code.let("square", size * size)
    excess = size + square / (1 + code.apply("sqrt", 1 + square))
    code.give(sign * applied(code, "log1p", excess))
