"""How JavaScript spells each operation, and programs printed as its functions.

Nothing here knows of the report. The helpers that it calls are in helpers.js.j2.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from treecompile.ir.arrays import Floats
from treecompile.ir.program import Program
from treecompile.lowering.formulas import (
    COMMON_SPELLINGS,
    Assignment,
    Binding,
    Language,
    Spelling,
    call,
    infix,
    prefix,
    print_program,
)
from treecompile.lowering.identifiers import Names

_SAME_NAME_IN_MATH = "sqrt floor ceil trunc exp expm1 log log2 log10 log1p sin cos tan tanh cbrt"

SPELLINGS = {
    **COMMON_SPELLINGS,
    **{name: call(f"Math.{name}({{0}})") for name in _SAME_NAME_IN_MATH.split()},
    "fmod": infix("%", Binding.PRODUCT),
    "minimum": call("Math.min({0}, {1})"),
    "maximum": call("Math.max({0}, {1})"),
    "absolute": call("Math.abs({0})"),
    "rint": call("rint({0})", "rint"),
    "float32": call("Math.fround({0})"),
    "exp2": call("Math.pow(2, {0})"),
    "arctan": call("Math.atan({0})"),
    "arcsinh": call("Math.asinh({0})"),
    "power": call("pow({0}, {1})", "pow"),
    "equal": infix("===", Binding.COMPARISON),
    "not_equal": infix("!==", Binding.COMPARISON),
    "isnan": call("Number.isNaN({0})"),
    "logical_and": infix("&&", Binding.AND),
    "logical_or": infix("||", Binding.OR),
    "logical_not": prefix("!", Binding.SIGN),
    "where": Spelling("{0} ? {1} : {2}", Binding.CHOICE, (Binding.OR, Binding.OR, Binding.CHOICE)),
    "lookup": call("lookUp({table}, {0})", "lookUp"),
    "search": call("search({table}, {0})", "search"),
    "max": call("{0}.reduce((x, y) => Math.max(x, y))"),
    "sum": call("{0}.reduce((x, y) => x + y)"),
    "argmax": call("argmax({0}, -1)", "argmax"),
    "argmax_except": call("argmax({0}, {skipped})", "argmax"),
}


def number(value: float) -> str:
    """Write a double as a literal."""
    if math.isfinite(value):
        return repr(float(value))
    if math.isnan(value):
        return "NaN"
    return "Infinity" if value > 0 else "-Infinity"


JAVASCRIPT = Language("JavaScript", SPELLINGS, number)


@dataclass(frozen=True)
class Body:
    """The inside of a function that returns an array of a program's results."""

    statements: list[str]
    tables: dict[str, Floats]  # that it reads, by name
    helpers: set[str]


def function_body(program: Program, inputs: Sequence[str], names: Names) -> Body:
    """Print a program over these input expressions, with its variables and tables from `names`."""
    results = [names.claim("result") for _ in program.results]
    formulas = print_program(program, JAVASCRIPT, inputs, results, names)
    statements = [f"const {each.name} = {_expression(each)};" for each in formulas.assignments]
    return Body([*statements, f"return [{', '.join(results)}];"], formulas.tables, formulas.needs)


def _expression(assignment: Assignment) -> str:
    if assignment.width == 1:
        return assignment.expression
    items = [
        part.expression
        if part.width == 1
        else f"...Array.from({{ length: {part.width} }}, (_, k) => {part.expression})"
        for part in assignment.parts
    ]
    return f"[{', '.join(items)}]"
