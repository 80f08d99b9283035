"""Writes a program by running numpy code on stand-ins for its values."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from treecompile.ir.program.operations import OPERATORS, Type
from treecompile.ir.program.program import Operation, Program

# The operators `&`, `|` and `~` reach us under these names.
_SYNONYMS = {"bitwise_and": "logical_and", "bitwise_or": "logical_or", "invert": "logical_not"}


class Value(NDArrayOperatorsMixin):
    """Stands for one value of a program. Operators, ufuncs and `np.where` add operations."""

    def __init__(self, builder: Builder, position: int) -> None:
        self.builder = builder
        self.position = position

    @property
    def type(self) -> Type:
        return self.builder.types[self.position]

    @property
    def width(self) -> int:
        return self.builder.widths[self.position]

    def __bool__(self) -> bool:
        raise TypeError("A program's value is not known until the program runs.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        name = _SYNONYMS.get(ufunc.__name__, ufunc.__name__)
        if name == "square":
            name, operands = "multiply", operands * 2
        # A value never changes, so `x += 1` gives a new one, and other names for x keep the old.
        is_in_place = options.keys() == {"out"} and options["out"][0] is operands[0]
        if method != "__call__" or (options and not is_in_place) or name not in OPERATORS:
            return NotImplemented
        return self.builder.add(name, *operands)

    def __array_function__(self, function: Any, _: Any, operands: Any, options: Any) -> Any:
        return self.builder.add("where", *operands) if function is np.where else NotImplemented

    def apply(self, name: str, constants: Iterable[float] = ()) -> Value:
        """Add an operation of which this is the only operand, such as `"float32"` or `"lookup"`."""
        return self.builder.add(name, self, constants=constants)

    def pick(self, start: int, stop: int | None = None) -> Value:
        """Take the columns from `start` up to `stop`, or else just that one."""
        stop = start + 1 if stop is None else stop
        if (start, stop) == (0, self.width):
            return self
        made_by = self.builder.operation_of(self)
        if made_by and made_by.name == "pick":
            first = int(made_by.constants[0])
            return Value(self.builder, made_by.operands[0]).pick(first + start, first + stop)
        if made_by and made_by.name == "join":
            first = 0
            for part in (Value(self.builder, at) for at in made_by.operands):
                if first <= start and stop <= first + part.width:
                    return part.pick(start - first, stop - first)
                first += part.width
        return self.apply("pick", (start, stop))

    # These two take numpy's arguments, so that the same code runs on arrays.
    def max(self, axis: Literal[1], keepdims: Literal[True]) -> Value:
        return self.apply("max") if self.width > 1 else self

    def sum(self, axis: Literal[1], keepdims: Literal[True]) -> Value:
        return self.apply("sum") if self.width > 1 else self


class Builder:
    """Collects operations. Asked for the same one twice, it gives the same value."""

    def __init__(self, input_widths: Iterable[int]) -> None:
        self.widths = list(input_widths)
        self.types: list[Type] = ["number"] * len(self.widths)
        self.inputs = [Value(self, position) for position in range(len(self.widths))]
        self._operations: list[Operation] = []
        self._positions: dict[tuple[str, tuple[int, ...], bytes], int] = {}

    def add(self, name: str, *operands: Value | float, constants: Iterable[float] = ()) -> Value:
        """Add an operation. A plain number among the operands becomes a constant."""
        values = [each if isinstance(each, Value) else self.constant(each) for each in operands]
        positions = tuple(value.position for value in values)
        operation = Operation(name, positions, tuple(map(float, constants)))
        key = name, positions, operation.table.tobytes()  # as floats, NaN would differ from itself
        if key not in self._positions:
            kind, width = operation.result(self.types, self.widths)
            self._positions[key] = len(self.types)
            self._operations.append(operation)
            self.types.append(kind)
            self.widths.append(width)
        return Value(self, self._positions[key])

    def constant(self, numbers: float | Sequence[float]) -> Value:
        """Add one number, or one for each column of a wide value."""
        each = np.atleast_1d(np.asarray(numbers, np.float64))
        return self.add("constant", constants=each[:1] if (each == each[0]).all() else each)

    def integer(self, number: int) -> Value:
        return self.add("integer", constants=[number])

    def join(self, values: Iterable[Value]) -> Value:
        """Put values side by side. Neighbouring columns of one value come together again."""
        parts: list[Value] = []
        for value in values:
            if parts:
                source, start, stop = self._span(parts[-1])
                next_source, next_start, next_stop = self._span(value)
                if (source, stop) == (next_source, next_start):
                    parts[-1] = Value(self, source).pick(start, next_stop)
                    continue
            parts.append(value)
        return parts[0] if len(parts) == 1 else self.add("join", *parts)

    def _span(self, value: Value) -> tuple[int, int, int]:
        """Give the position that a value was picked from, and its first column and its end."""
        made_by = self.operation_of(value)
        if made_by and made_by.name == "pick":
            return made_by.operands[0], int(made_by.constants[0]), int(made_by.constants[1])
        return value.position, 0, value.width

    def operation_of(self, value: Value) -> Operation | None:
        index = value.position - len(self.inputs)
        return self._operations[index] if index >= 0 else None

    def include(
        self, program: Program, inputs: Sequence[Value], kept: Container[str] = OPERATORS
    ) -> list[Value]:
        """Add another program's operations over these inputs, and give its results.

        A composite operator that is not `kept` is replaced by the simpler ones that define it.
        """
        values = list(inputs)
        for operation in program.operations:
            operands = [values[at] for at in operation.operands]
            if operation.operator.is_composite and operation.name not in kept:
                values.append(operation.operator.function(*operands))
            else:
                values.append(self.add(operation.name, *operands, constants=operation.constants))
        return [values[at] for at in program.results]

    def finish(self, results: Iterable[Value]) -> Program:
        """Give the program for these results, without the operations that they do not need."""
        n_inputs, wanted = len(self.inputs), [value.position for value in results]
        input_widths = tuple(self.widths[:n_inputs])
        needed = set(wanted)
        for position in reversed(range(n_inputs, len(self.types))):
            if position in needed:
                needed.update(self._operations[position - n_inputs].operands)
        kept = sorted(needed.union(range(n_inputs)))
        moved = {old: new for new, old in enumerate(kept)}
        operations = [self._operations[position - n_inputs] for position in kept[n_inputs:]]
        return Program(
            input_widths,
            tuple(replace(o, operands=tuple(moved[at] for at in o.operands)) for o in operations),
            tuple(moved[position] for position in wanted),
        )
