"""Programs of operations as Python statements, with numpy's answers where Python would raise."""

import math
from collections.abc import Sequence

from treecompile.ir.arrays import Floats
from treecompile.ir.program import Builder, Operation, Program, composites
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
from treecompile.targets.python.packed import Packed, pack
from treecompile.targets.python.source import Imports, bracketed

_MOST_LISTED_ENTRIES = 200  # a longer table is packed
_DATE_PARTS = {part.__name__: part for part in composites.DATE_PARTS}

# Each helper of helpers.py.j2, with the imports that it needs.
_HELPERS = {
    "divide": "math.copysign math.inf",
    "fmod": "math.fmod math.nan",
    "minimum": "",
    "maximum": "",
    "sqrt": "math.sqrt math.nan",
    "rint": "math.copysign math.isfinite",
    "float32": "math.copysign math.inf struct",
    "log1p": "math.log1p math.inf math.nan",
    "cbrt": "math.copysign math.isfinite",
    "power": "math.pow math.copysign math.inf math.nan",
    "logistic": "math.exp",
    "look_up": "math.nan",
    "search": "bisect.bisect_left",
    "argmax": "",
    **{name: f"math.{name} math.copysign math.isfinite" for name in ("floor", "ceil", "trunc")},
    **{name: f"math.{name} math.inf" for name in ("exp", "expm1")},
    **{name: f"math.{name} math.inf math.nan" for name in ("log", "log2", "log10")},
    **{name: f"math.{name} math.isfinite math.nan" for name in ("sin", "cos", "tan")},
}


def _helper(name: str, operands: str = "{0}") -> Spelling:
    return call(f"_{name}({operands})", f"_{name}")


_SPELLINGS = {
    **COMMON_SPELLINGS,
    **{name: _helper(name) for name in [*_HELPERS, *_DATE_PARTS] if name != "look_up"},
    **{name: _helper(name, "{0}, {1}") for name in ("divide", "fmod", "power")},
    **{name: _helper(name, "{0}, {1}") for name in ("minimum", "maximum")},
    "absolute": call("abs({0})"),
    "exp2": _helper("power", "2.0, {0}"),
    "tanh": call("tanh({0})", "math.tanh"),
    "arctan": call("atan({0})", "math.atan"),
    "arcsinh": call("asinh({0})", "math.asinh"),
    "isnan": call("isnan({0})", "math.isnan"),
    "logical_and": infix("and", Binding.AND),
    "logical_or": infix("or", Binding.OR),
    "logical_not": prefix("not ", Binding.NOT),
    "where": Spelling("{1} if {0} else {2}", Binding.CHOICE, (Binding.OR, Binding.OR, 0)),
    "lookup": _helper("look_up", "{table}, {0}"),
    "search": _helper("search", "{table}, {0}"),
    "max": call("max({0})"),
    "sum": call("sum({0})"),
    "argmax": _helper("argmax", "{0}, range({n})"),
    "argmax_except": _helper("argmax", "{0}, [k for k in range({n}) if k != {skipped}]"),
}


class FormulaWriter:
    """Prints the programs of one file, and collects the helpers and tables that they need."""

    def __init__(self, imports: Imports) -> None:
        self.helpers: set[str] = set()  # the names that helpers.py.j2 knows
        self.date_parts: dict[str, list[str]] = {}  # the statements of each one's function
        self.tables: list[str] = []  # statements
        self.arrays: list[Packed] = []
        self._imports = imports
        self._table_names = Names()
        self._language = Language("Python", _SPELLINGS, self._number, shortcut=_shortcut)

    def assignments(
        self, program: Program, inputs: Sequence[str], results: Sequence[str], taken: Sequence[str]
    ) -> list[str]:
        """Write statements that give each result its name, and spare the `taken` variables."""
        printed = self._print(program, inputs, results, taken)
        return [f"{each.name} = {_expression(each)}" for each in printed]

    def expressions(self, program: Program, *inputs: str) -> tuple[list[str], list[str]]:
        """Write some statements, and then an expression for each result."""
        results = [f"result_{k}" for k in range(len(program.results))]
        printed = self._print(program, inputs, results, inputs)
        read = set[str]().union(*(each.reads for each in printed))
        expressions, statements = {name: name for name in results}, []
        for each in printed:
            if each.is_result and each.name not in read:
                expressions[each.name] = _expression(each)
            else:
                statements.append(f"{each.name} = {_expression(each)}")
        return statements, list(expressions.values())

    def _print(
        self, program: Program, inputs: Sequence[str], results: Sequence[str], taken: Sequence[str]
    ) -> list[Assignment]:
        names = _Scope([*taken, *results], self._table_names)
        formulas = print_program(program, self._language, inputs, results, names)
        for need in sorted(formulas.needs):
            self._provide(need)
        for name, table in formulas.tables.items():
            self._add_table(name, table)
        return formulas.assignments

    def _provide(self, need: str) -> None:
        name = need.removeprefix("_")
        if name in _HELPERS:
            self.helpers.add(name)
            self._imports.add(*_HELPERS[name].split())
        elif name not in _DATE_PARTS:
            self._imports.add(need)
        elif name not in self.date_parts:
            builder = Builder([1])
            program = builder.finish([_DATE_PARTS[name](builder.inputs[0])])
            statements, (result,) = self.expressions(program, "seconds")
            self.date_parts[name] = [*statements, f"return {result}"]

    def _add_table(self, name: str, table: Floats) -> None:
        if len(table) <= _MOST_LISTED_ENTRIES:
            self.tables.append(bracketed(f"{name} = [", map(self._number, table.tolist()), "]"))
        else:
            self.arrays += pack({name.removeprefix("_"): table})

    def _number(self, value: float) -> str:
        if not math.isfinite(value):
            self._imports.add("math.nan" if math.isnan(value) else "math.inf")
        return repr(float(value))


class _Scope(Names):
    """The names of one function's variables. Tables are constants, which the whole file shares."""

    def __init__(self, reserved: Sequence[str], table_names: Names) -> None:
        super().__init__(reserved)
        self._table_names = table_names

    def claim(self, wanted: str) -> str:
        return self._table_names.claim("_TABLE") if wanted == "table" else super().claim(wanted)


def _expression(assignment: Assignment) -> str:
    if assignment.copies:
        return assignment.copies
    if assignment.width == 1:
        return assignment.expression
    loops = [f"[{part.expression} for k in range({part.width})]" for part in assignment.parts]
    if len(loops) == 1:
        return loops[0]
    pairs = zip(assignment.parts, loops, strict=True)
    items = [part.expression if part.width == 1 else f"*{loop}" for part, loop in pairs]
    return bracketed("[", items, "]", depth=1)


def _shortcut(program: Program, operation: Operation) -> Spelling | None:
    """Give Python's own spelling where the operands are known to need no guard."""
    last = program.operation_at(operation.operands[-1])
    if operation.name == "divide" and last and _is_never_zero(program, last):
        return COMMON_SPELLINGS["divide"]
    if _is_softmax_power(program, operation):
        return call("exp({0})", "math.exp")
    if operation.name == "argmax" and (last is None or _is_pick_of_input(program, last)):
        return call("{0}.index(max({0}))")  # raw scores are never NaN
    return None


def _is_never_zero(program: Program, operation: Operation) -> bool:
    if operation.name == "constant":
        return all(operation.constants)
    terms = program.operation_at(operation.operands[0]) if operation.name == "sum" else None
    return terms is not None and _is_softmax_power(program, terms)


def _is_softmax_power(program: Program, operation: Operation) -> bool:
    """Tell `exp(scores - max(scores))`, which cannot overflow, and is 1 for some score."""
    shifted = program.operation_at(operation.operands[0]) if operation.name == "exp" else None
    if shifted is None or shifted.name != "subtract":
        return False
    scores, shift = shifted.operands
    return program.operation_at(shift) == Operation("max", (scores,))


def _is_pick_of_input(program: Program, operation: Operation) -> bool:
    return operation.name == "pick" and operation.operands[0] < program.n_inputs
