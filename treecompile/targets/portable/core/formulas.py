"""Programs as statements: the derived columns and the answer steps."""

from collections.abc import Sequence

import numpy as np

from treecompile.errors import require
from treecompile.ir.program import Builder, Program, Type, Value
from treecompile.lowering.formulas import Assignment, Language, print_program
from treecompile.lowering.identifiers import Names
from treecompile.targets.portable.core.helpers import all_spellings
from treecompile.targets.portable.writing.code import Code
from treecompile.targets.portable.writing.expressions import Array, Expression
from treecompile.targets.portable.writing.symbols import Table
from treecompile.targets.portable.writing.syntax import Kind

_KINDS: dict[Type, Kind] = {"number": "number", "boolean": "boolean", "integer": "index"}
_MOST_LITERALS = 1000  # Java limits the literals of a class, and nested ifs need most of them
_RESULT = "result"


class Formulas:
    """Writes the programs of one file."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._literals: set[str] = set()
        self._listed: list[float] = []  # the numbers that came after `_MOST_LITERALS`

    def write(self, program: Program, inputs: Sequence[str], results: Sequence[str]) -> None:
        """Assign a program's results to some elements, or to arrays if they are wide."""
        for assignment in self._assignments(program, inputs, results):
            self._assign(assignment)

    def value(self, program: Program, inputs: Sequence[str]) -> Expression:
        """Write what a program's one narrow result rests on, and give that result."""
        *steps, result = self._assignments(program, inputs, [_RESULT])
        for assignment in steps:
            self._assign(assignment)
        return Expression(self._code.syntax, result.expression, _KINDS[result.type], binding=0)

    def finish(self) -> None:
        if self._listed:
            self._code.listed("formula_numbers", self._listed)

    def _assignments(
        self, program: Program, inputs: Sequence[str], results: Sequence[str]
    ) -> list[Assignment]:
        code, syntax = self._code, self._code.syntax
        size = sum(max(len(each.operands) - 1, 1) for each in program.operations if each.operands)
        require(
            size <= syntax.most_operations,
            f"One of this model's formulas has {size:,} operations, and a method in {syntax.title} "
            f"has room for {syntax.most_operations:,}. Choose another target.",
        )
        language = Language(syntax.title, all_spellings(code), self._number)
        formulas = print_program(_folded(program), language, inputs, results, _LocalNames(code))
        code.symbols.needs |= formulas.needs
        for name, numbers in formulas.tables.items():
            code.symbols.lists[name] = Table(name, "number", numbers)
        return formulas.assignments

    def _number(self, value: float) -> str:
        code, text = self._code, self._code.syntax.number(value)
        if text in self._literals or len(self._literals) < _MOST_LITERALS:
            self._literals.add(text)
            return text
        self._listed.append(value)
        return code.listed("formula_numbers", [])[len(self._listed) - 1].text

    def _assign(self, assignment: Assignment) -> None:
        code, name, kind = self._code, assignment.name, _KINDS[assignment.type]
        if assignment.copies == name:
            return
        if assignment.width == 1:
            value = Expression(code.syntax, assignment.expression, kind)
            if assignment.is_result:
                code.assign(Expression(code.syntax, name, kind), value)
            else:
                code.let(name, value)
            return
        array = code.array(name, kind)
        if not assignment.is_result:
            code.scratch(name, kind, assignment.width)
        for part in assignment.parts:
            value = Expression(code.syntax, part.expression, kind)
            if part.width == 1:
                array[part.start] = value
            else:
                with code.loop("k", 0, part.width) as k:
                    array[part.start + k] = value


def whole(array: Array, width: int) -> str:
    """Name an array as a program does: by its one element, unless it is wide."""
    return array.name if width > 1 else array[0].text


class _LocalNames(Names):
    """Names a function's variables in the language's case, and its tables as globals."""

    def __init__(self, code: Code) -> None:
        super().__init__()
        self._code = code

    def claim(self, wanted: str) -> str:
        if wanted == "table":
            return self._code.symbols.claim(wanted, self._code.syntax.constant_case)
        return self._code.syntax.variable_case(super().claim(wanted))


def _folded(program: Program) -> Program:
    """Compute here what rests on constants alone. Go would do so exactly, and not in doubles."""
    builder = Builder(program.input_widths)
    values: list[Value] = list(builder.inputs)
    for operation in program.operations:
        operands = [values[at] for at in operation.operands]
        value = builder.add(operation.name, *operands, constants=operation.constants)
        sources = [builder.operation_of(operand) for operand in operands]
        is_constant = all(source and source.name == "constant" for source in sources)
        if operands and is_constant and value.type == "number" and value.width == 1:
            unread = [np.zeros((1, width)) for width in program.input_widths]
            value = builder.constant(builder.finish([value]).evaluate(unread)[0].item())
        values.append(value)
    return builder.finish(values[at] for at in program.results)
