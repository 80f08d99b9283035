"""Prints a program as assignments, in any language that gives a table of spellings.

A value that is read once stands inside the expression that reads it, so formulas read as a person
would write them. A wide value is an array, which a loop fills.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from treecompile.errors import require
from treecompile.ir.arrays import Floats
from treecompile.ir.program import Builder, Operation, Program, Type
from treecompile.lowering.identifiers import Names

_VARIABLE_NAMES = {"max": "highest", "sum": "total", "exp": "power", "argmax": "winner"}


class Binding(IntEnum):
    """How tightly an expression holds together. A looser operand gets brackets."""

    CHOICE = 0
    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    SUM = 5
    PRODUCT = 6
    SIGN = 7
    ATOM = 8


@dataclass(frozen=True)
class Spelling:
    """How a language writes one operator.

    In `template`, {0}, {1} and {2} are the operands. {table} is the array of a lookup or a search
    and {n} its length. A reduction has its array as {0}, its length as {n}, and perhaps {skipped}.
    `template` may instead be a function of the operation and its operands.
    """

    template: str | Callable[[Operation, list[str]], str]
    binding: Binding = Binding.ATOM
    operand_bindings: tuple[int, ...] = ()  # the loosest that each may be; any if left out
    needs: tuple[str, ...] = ()  # the helpers or imports that the file must then have
    repeats_operands: bool = False  # for a function, which cannot be searched for that


def call(template: str, *needs: str) -> Spelling:
    return Spelling(template, needs=needs)


def infix(sign: str, binding: Binding) -> Spelling:
    """Spell an operator that groups from the left, as all arithmetic does. Tests do not chain."""
    left = binding + 1 if binding == Binding.COMPARISON else binding
    return Spelling(f"{{0}} {sign} {{1}}", binding, (left, binding + 1))


def prefix(sign: str, binding: Binding) -> Spelling:
    return Spelling(f"{sign}{{0}}", binding, (Binding.ATOM,))


# What nearly every language writes alike.
COMMON_SPELLINGS = {
    "add": infix("+", Binding.SUM),
    "subtract": infix("-", Binding.SUM),
    "multiply": infix("*", Binding.PRODUCT),
    "divide": infix("/", Binding.PRODUCT),
    "negative": prefix("-", Binding.SIGN),
    "less": infix("<", Binding.COMPARISON),
    "less_equal": infix("<=", Binding.COMPARISON),
    "greater": infix(">", Binding.COMPARISON),
    "greater_equal": infix(">=", Binding.COMPARISON),
    "equal": infix("==", Binding.COMPARISON),
    "not_equal": infix("!=", Binding.COMPARISON),
}


@dataclass(frozen=True)
class Language:
    """A composite operator needs no spelling: simpler operators then stand in for it."""

    title: str
    spellings: Mapping[str, Spelling]
    number: Callable[[float], str]  # a literal, for NaN and the infinities too
    index: str = "k"  # the variable of a loop over a wide value
    longest_inline: float = 70  # a longer expression gets a variable of its own
    has_variables: bool = True  # without them, a value is written out wherever it is read
    lists_operands: bool = False  # a reduction takes its columns one by one; see `unrolled`
    # Gives a plainer spelling, or None, from what the program shows about an operation's operands.
    shortcut: Callable[[Program, Operation], Spelling | None] | None = None


class Part(NamedTuple):
    """Some columns of a value. For several, `expression` gives the one at the loop's index."""

    start: int
    width: int
    expression: str


@dataclass(frozen=True)
class Assignment:
    name: str
    type: Type
    parts: list[Part]
    reads: frozenset[str]  # the names of inputs and of earlier assignments
    is_result: bool
    position: int  # of its value, in the program with its composites expanded
    copies: str | None = None  # the array of which it is merely a whole copy

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def expression(self) -> str:
        """The expression of a value that has only one part."""
        return self.parts[0].expression


@dataclass
class Formulas:
    assignments: list[Assignment] = field(default_factory=list)  # in the order to run them
    tables: dict[str, Floats] = field(default_factory=dict)  # constant arrays, by name
    needs: set[str] = field(default_factory=set)


class _Printed(NamedTuple):
    text: str
    binding: int = Binding.ATOM
    reads: frozenset[str] = frozenset()
    array: tuple[str, int] | None = None  # the array that holds a wide value, and its start there
    columns: Sequence["_Printed"] = ()  # of a join that a reduction takes one by one


def print_program(
    program: Program,
    language: Language,
    inputs: Sequence[str],
    results: Sequence[str],
    names: Names,
) -> Formulas:
    """Print the assignments that give each result its name.

    `inputs` are expressions that need no brackets, or the names of arrays for wide ones. Further
    variables and tables take their names from `names`.
    """
    builder = Builder(program.input_widths)
    kept = language.spellings.keys() - {"softmax"}  # which no expression for one column can spell
    spelled = builder.finish(builder.include(program, builder.inputs, kept))
    return _Printer(spelled, language, names).print(inputs, results)


class _Printer:
    def __init__(self, program: Program, language: Language, names: Names) -> None:
        self._program = program
        self._language = language
        self._names = names
        self._formulas = Formulas()
        self._table_names: dict[bytes, str] = {}
        self._printed: list[_Printed] = []
        self._shared = self._shared_values()

    def print(self, inputs: Sequence[str], results: Sequence[str]) -> Formulas:
        program = self._program
        wanted: dict[int, list[str]] = {}
        for name, position in zip(results, program.results, strict=True):
            wanted.setdefault(position, []).append(name)
        for position in range(len(program.types)):
            operation, own_names = program.operation_at(position), wanted.get(position, [])
            if operation is None:
                value = self._variable(inputs[position], program.widths[position])
            else:
                value = self._operation(position, operation, own_names)
            for name in own_names:
                assigned = self._assign(name, position, [(position, value)], is_result=True)
                value = assigned if self._language.has_variables else value
            self._printed.append(value)
        return self._formulas

    def _shared_values(self) -> set[int]:
        """Find the values that need a variable, because they are read again or as an array."""
        program, n_reads = self._program, Counter[int]()
        for position, operation in enumerate(program.operations, program.n_inputs):
            for place, operand in enumerate(operation.operands):
                is_in_loop = program.widths[operand] < program.widths[position]
                is_often = operation.operator.shape in ("pick", "reduce") or (
                    operation.operator.shape == "each"
                    and (is_in_loop or self._repeats(operation, place))
                )
                n_reads[operand] += 2 if is_often else 1
        return {position for position, count in n_reads.items() if count > 1}

    def _repeats(self, operation: Operation, place: int) -> bool:
        spelling = self._spelling(operation)
        if isinstance(spelling.template, str):
            return spelling.template.count(f"{{{place}}}") > 1
        return spelling.repeats_operands

    def _spelling(self, operation: Operation) -> Spelling:
        require(
            operation.name in self._language.spellings,
            f"This model needs the operation {operation.name!r}, "
            f"which {self._language.title} cannot compute exactly. Choose another target.",
        )
        shortcut = self._language.shortcut
        plainer = shortcut(self._program, operation) if shortcut else None
        return plainer or self._language.spellings[operation.name]

    def _operation(self, position: int, operation: Operation, result_names: list[str]) -> _Printed:
        """Print one operation. A join takes the first of `result_names` for its array."""
        language, shape = self._language, operation.operator.shape
        operands = [self._printed[at] for at in operation.operands]
        if shape == "constant":
            return self._constant(operation)
        if shape == "pick":
            assert operands[0].array is not None
            name, start = operands[0].array
            start += int(operation.constants[0])
            return self._view(name, start, self._program.widths[position])
        if shape == "join" and language.lists_operands:
            return _Printed("", columns=operands)
        if shape == "join":
            is_result = bool(result_names)
            name = result_names.pop(0) if is_result else self._names.claim("values")
            parts = list(zip(operation.operands, operands, strict=True))
            return self._assign(name, position, parts, is_result)
        value = self._expression(operation, operands)
        is_wanted = position in self._shared or len(value.text) > language.longest_inline
        if is_wanted and language.has_variables and not result_names:
            name = self._names.claim(_VARIABLE_NAMES.get(operation.name, "value"))
            return self._assign(name, position, [(position, value)], is_result=False)
        return value

    def _expression(self, operation: Operation, operands: list[_Printed]) -> _Printed:
        spelling, fields = self._spelling(operation), dict[str, object]()
        self._formulas.needs.update(spelling.needs)
        if operation.operator.shape == "reduce":
            fields["n"] = self._program.widths[operation.operands[0]]
            fields["skipped"] = int(operation.constants[0]) if operation.constants else None
            operands = list(operands[0].columns) or [self._whole_array(operation.operands[0])]
        elif operation.constants and isinstance(spelling.template, str):
            fields = {"table": self._table(operation), "n": len(operation.constants)}
        texts = [operand.text for operand in operands]
        for place, loosest in enumerate(spelling.operand_bindings[: len(texts)]):
            if operands[place].binding < loosest:
                texts[place] = f"({texts[place]})"
        if isinstance(spelling.template, str):
            text = spelling.template.format(*texts, **fields)
        else:
            text = spelling.template(operation, texts)
        reads = frozenset[str]().union(*(operand.reads for operand in operands))
        return _Printed(text, spelling.binding, reads)

    def _whole_array(self, position: int) -> _Printed:
        """Give the name of an array that holds just this value, copying it out if need be."""
        value, operation = self._printed[position], self._program.operation_at(position)
        if operation and operation.name == "pick":
            name = self._names.claim("values")
            value = self._assign(name, position, [(position, value)], is_result=False)
        assert value.array is not None
        return _Printed(value.array[0], reads=value.reads)

    def _constant(self, operation: Operation) -> _Printed:
        if len(operation.constants) > 1:
            wide = self._variable(self._table(operation), len(operation.constants))
            return wide._replace(reads=frozenset())
        (number,) = operation.constants
        text = str(int(number)) if operation.name == "integer" else self._language.number(number)
        return _Printed(text, Binding.SIGN if text.startswith("-") else Binding.ATOM)

    def _table(self, operation: Operation) -> str:
        key = operation.table.tobytes()
        if key not in self._table_names:
            self._table_names[key] = self._names.claim("table")
            self._formulas.tables[self._table_names[key]] = operation.table
        return self._table_names[key]

    def _variable(self, name: str, width: int) -> _Printed:
        return self._view(name, 0, width) if width > 1 else _Printed(name, reads=frozenset([name]))

    def _view(self, name: str, start: int, width: int) -> _Printed:
        loop_index = f"{start} + {self._language.index}" if start else self._language.index
        text = f"{name}[{loop_index if width > 1 else start}]"
        return _Printed(text, reads=frozenset([name]), array=(name, start))

    def _assign(
        self, name: str, position: int, values: list[tuple[int, _Printed]], is_result: bool
    ) -> _Printed:
        """Assign some values, side by side, to a name, and give the way to read it."""
        program, parts, start = self._program, [], 0
        for at, value in values:
            parts.append(Part(start, program.widths[at], value.text))
            start += program.widths[at]
        operation, array = program.operation_at(position), values[0][1].array
        is_whole = operation is None or (len(values) == 1 and operation.name != "pick")
        copies = array[0] if array and is_whole else None
        reads = frozenset[str]().union(*(value.reads for _, value in values))
        assignment = Assignment(
            name, program.types[position], parts, reads, is_result, position, copies
        )
        self._formulas.assignments.append(assignment)
        return self._variable(name, assignment.width)
