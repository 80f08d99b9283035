"""Rewrites a program with only the operators that an engine has, and bounds each of its values."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from treecompile.ir.doubles import LARGEST
from treecompile.ir.program import OPERATORS, Builder, Program, Value
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas import substitutes
from treecompile.targets.sql.formulas.bounds import TINIEST, Bounds, result_bounds

_SIMPLE_OPERATORS = {name for name, operator in OPERATORS.items() if not operator.is_composite}
# Beyond these in size, an exponent gives what 0 or infinity gives.
_LEAST_EXPONENT, _LARGEST_EXPONENT = 1e-200, 1e300


def rewritten(
    program: Program, inputs: Sequence[Bounds], dialect: Dialect, n_answers: int = 0
) -> tuple[Program, list[Bounds]]:
    """Give the program for an engine, and the bounds at each of its positions.

    The first `n_answers` results reach the user, and are NULL for an infinity that it lacks.
    """
    builder = _EngineBuilder(inputs, dialect)
    results = builder.include(program, builder.inputs, kept=_SIMPLE_OPERATORS)
    for place, answer in enumerate(results[:n_answers]):
        if dialect.infinity is None and builder.bounds[answer.position].infinities:
            results[place] = builder.add("where", np.abs(answer) < math.inf, answer, math.nan)
    whole = builder.finish(Value(builder, at) for at in range(len(builder.bounds)))
    kept = whole.needed_for([*range(len(inputs)), *(value.position for value in results)])
    return builder.finish(results), [builder.bounds[at] for at in kept]


class _EngineBuilder(Builder):
    """Adds each operation in a form that the engine has, or not at all if bounds settle it."""

    def __init__(self, inputs: Sequence[Bounds], dialect: Dialect) -> None:
        super().__init__([1] * len(inputs))
        self.bounds = list(inputs)
        self._dialect = dialect

    def add(self, name: str, *operands: Value | float, constants: Iterable[float] = ()) -> Value:
        values = [each if isinstance(each, Value) else self.constant(each) for each in operands]
        if not all(self._constant(value) is not None for value in values):
            for rewrite in (self._settled, self._without_booleans, self._substituted):
                if (result := rewrite(name, values)) is not None:
                    return result
        return self._add_as_is(name, values, constants)

    def _add_as_is(self, name: str, values: list[Value], constants: Iterable[float] = ()) -> Value:
        value = super().add(name, *values, constants=constants)
        operation = self.operation_of(value)
        assert operation is not None
        if value.position == len(self.bounds):
            operands = [self.bounds[each.position] for each in values]
            bounds = result_bounds(operation, operands, values[0].width if values else 1)
            if name == "subtract" and self._is_among_highest(*values):
                bounds = replace(bounds, high=0.0, infinities=bounds.infinities - {math.inf})
            self.bounds.append(bounds)
        known = self._constant(value)
        if known is not None and value.type == "number" and name != "constant":
            return self.constant(known)
        return value

    def _constant(self, value: Value) -> float | None:
        return self.bounds[value.position].constant

    def _is_among_highest(self, score: Value, highest: Value) -> bool:
        """Tell whether `highest` is the maximum of some scores with this one, as in softmax."""
        maximum = self.operation_of(highest)
        if maximum is None or maximum.name != "max":
            return False
        scores = self.operation_of(Value(self, maximum.operands[0]))
        return scores is not None and score.position in scores.operands

    def _settled(self, name: str, values: list[Value]) -> Value | None:
        """Give the operand that is the result whatever the row, if there is one."""
        first, last = self.bounds[values[0].position], self.bounds[values[-1].position]
        if name == "where" and first.constant is not None:
            return values[1] if first.constant else values[2]
        if name in ("logical_and", "logical_or"):
            for known, other in (values, values[::-1]):
                if (truth := self._constant(known)) is not None:
                    return other if bool(truth) == (name == "logical_and") else known
        if name == "absolute" and first.bottom > 0:
            return values[0]
        if name in ("minimum", "maximum") and not last.may_be_missing:
            is_idle = first.top <= last.bottom if name == "minimum" else first.bottom >= last.top
            return values[0] if is_idle else None
        return None

    def _without_booleans(self, name: str, values: list[Value]) -> Value | None:
        """Rewrite what SQL's conditions cannot do: be values, and hold where an operand is NULL."""
        if name == "where":
            test, if_true, if_false = values
            made_by = self.operation_of(test)
            if made_by and made_by.name == "logical_not":
                return self.add("where", Value(self, made_by.operands[0]), if_false, if_true)
            if if_true.type == "boolean":
                return (test & if_true) | (~test & if_false)
        if name in ("equal", "not_equal") and values[0].type == "boolean":
            return self.add(name, *(self.add("where", value, 1, 0) for value in values))
        if name == "not_equal":
            return ~self.add("equal", *values)
        return None

    def _substituted(self, name: str, values: list[Value]) -> Value | None:
        if name == "power":
            return self._power(*values)
        if name == "divide" and self._constant(values[1]) == 0:
            # DuckDB takes two expressions for the same if they differ only in the sign of a zero.
            return values[0] * math.copysign(math.inf, self.bounds[values[1].position].corners[0])
        if (
            name == "sum"
            and (join := self.operation_of(values[0]))
            and self._may_overflow(values[0])
        ):
            first, *rest = (Value(self, at) for at in join.operands)
            return sum(rest, first)  # so that each addition has its guard
        if name == "multiply" and self._constant(values[0]) is not None:
            return self._add_as_is(name, values[::-1])  # the guards expect a constant to be last
        if name not in substitutes.SUBSTITUTES or name in self._dialect.arithmetic.functions:
            return None
        divisor = abs(self._constant(values[-1]) or 0)
        if name == "fmod" and 1 <= divisor < 2**53 and divisor.is_integer():
            return substitutes.fmod_by_whole_number(*values)
        return substitutes.SUBSTITUTES[name](*values)

    def _may_overflow(self, terms: Value) -> bool:
        bounds = self.bounds[terms.position]
        return max(-bounds.bottom, bounds.top) * terms.width > LARGEST

    def _power(self, base: Value, exponent: Value) -> Value | None:
        known = self._constant(exponent)
        # numpy takes these short cuts too.
        if known == 2:
            return base * base
        if known == 0.5:
            return base.apply("sqrt")
        if known == -1:
            return 1 / base
        if self._dialect.arithmetic.overflow_fails or self._constant(base) == 0:
            return substitutes.power(base, exponent, self._ordinary_power)
        return None

    def _ordinary_power(self, base: Value, exponent: Value) -> Value:
        """Add a power of operands that are moved to where its guards raise no error."""
        base = self.add("maximum", base, self._dialect.smallest_double or TINIEST)
        base = self.add("minimum", base, LARGEST)
        exponent = self.add("maximum", exponent, -_LARGEST_EXPONENT)
        exponent = self.add("minimum", exponent, _LARGEST_EXPONENT)
        if self.bounds[exponent.position].least < _LEAST_EXPONENT:
            exponent = self.add("where", np.abs(exponent) < _LEAST_EXPONENT, 0, exponent)
        return self._add_as_is("power", [base, exponent])
