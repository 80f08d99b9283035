"""The values that an operation can give, so that SQL guards only against what can happen."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treecompile.ir.arrays import Floats
from treecompile.ir.doubles import LARGEST
from treecompile.ir.program import Operation

TINIEST = math.ulp(0)

# Where operators turn or jump. Between these and the ends of a range, nearly all are monotone.
_LANDMARKS = (0.0, -0.0, 1.0, -1.0, math.nextafter(-1, 0))
_ROUNDINGS = ("floor", "ceil", "trunc", "rint")
_LOGARITHMS = ("log", "log2", "log10")
_LEAST_LOGARITHM = 1e-17  # in size, but for that of 1
_LARGEST_TANGENT = 1e19  # no double lies nearer to a pole
# Their results are whole multiples of any power of two that divides their operands.
_KEEP_UNIT = ("add", "subtract", "fmod", "sum")
_CHOOSE_AN_OPERAND = ("minimum", "maximum", "where", "join", "max", "negative", "absolute")


@dataclass(frozen=True)
class Bounds:
    """A set that holds every value at one place in a program. A boolean is 0 or 1."""

    low: float = -LARGEST  # of the finite values
    high: float = LARGEST
    least: float = TINIEST  # no value but zero is smaller in size
    unit: float = TINIEST  # a power of two that divides every finite value
    infinities: frozenset[float] = frozenset([-math.inf, math.inf])
    may_be_missing: bool = True
    constant: float | None = None  # if there is only one value

    @staticmethod
    def of(values: Sequence[float] | Floats) -> Bounds:
        """Give the bounds that just hold these values."""
        numbers = np.asarray(values, np.float64)
        finite = numbers[np.isfinite(numbers)]
        least = float(np.abs(finite[finite != 0]).min(initial=LARGEST))
        return Bounds(
            float(finite.min(initial=LARGEST)),
            float(finite.max(initial=-LARGEST)),
            least,
            1.0 if (finite == np.floor(finite)).all() else math.ulp(least),
            frozenset(numbers[np.isinf(numbers)].tolist()),
            bool(np.isnan(numbers).any()),
        )

    @staticmethod
    def exactly(value: float) -> Bounds:
        return replace(Bounds.of([value]), constant=value)

    @property
    def bottom(self) -> float:
        """The lowest value, counting the infinities."""
        return min([self.low, *self.infinities])

    @property
    def top(self) -> float:
        return max([self.high, *self.infinities])

    @property
    def may_be_zero(self) -> bool:
        return self.low <= 0 <= self.high

    @cached_property
    def corners(self) -> Floats:
        """The values at which a monotone operator gives its extremes and its special results."""
        if self.constant is not None:
            return np.array([self.constant])
        landmarks = [mark for mark in _LANDMARKS if not 0 < abs(mark) < self.least]
        tries = [self.low, self.high, self.least, -self.least, *landmarks]
        finite = [value for value in tries if self.low <= value <= self.high]
        return np.array([*finite, *self.infinities, *([math.nan] if self.may_be_missing else [])])


@dataclass(frozen=True)
class Hazards:
    """What an operation can make of operands that are not special themselves."""

    overflows: bool
    underflows: bool
    makes_nan: bool


class Corners:
    """An operation's results on every combination of its operands' corners."""

    def __init__(self, operation: Operation, operands: Sequence[Bounds]) -> None:
        grid = np.array(np.meshgrid(*(each.corners for each in operands)))
        grid = grid.reshape(len(operands), -1)
        with np.errstate(all="ignore"):
            self.results: Floats = operation.operator.function(*grid).astype(np.float64)
        is_ordinary = (np.isfinite(grid) & (grid != 0)).all(axis=0)
        self.overflowed = self.results[is_ordinary & np.isinf(self.results)]
        self.hazards = Hazards(
            overflows=self.overflowed.size > 0,
            underflows=bool((is_ordinary & (self.results == 0)).any()),
            makes_nan=bool((np.isnan(self.results) & ~np.isnan(grid).any(axis=0)).any()),
        )


def result_bounds(operation: Operation, operands: Sequence[Bounds], width: int) -> Bounds:
    """Bound an operation's result. `width` is that of its first operand."""
    name = operation.name
    if operation.operator.shape == "constant":
        return Bounds.exactly(operation.constants[0])
    if operation.operator.shape == "each" and all(each.constant is not None for each in operands):
        arguments = [operation.table] if operation.constants else []
        with np.errstate(all="ignore"):
            result = operation.operator.function(*arguments, *(each.corners for each in operands))
        return Bounds.exactly(float(result[0]))
    if operation.operator.result == "boolean":
        truths = _truths(operation, operands)
        return Bounds.exactly(truths.pop()) if len(truths) == 1 else Bounds.of([0, 1])
    bounds = _range(operation, operands, width)
    numbers = operands[1:] if name == "where" else operands
    if name in _KEEP_UNIT:
        unit = min(each.unit for each in numbers)
        return replace(bounds, least=max(unit, bounds.low, -bounds.high), unit=unit)
    if name in _CHOOSE_AN_OPERAND:
        least = max(min(each.least for each in numbers), bounds.low, -bounds.high)
        return replace(bounds, least=least, unit=min(each.unit for each in numbers))
    if name in _ROUNDINGS:
        return replace(bounds, least=1.0, unit=1.0)
    return bounds


def _truths(operation: Operation, operands: Sequence[Bounds]) -> set[float]:
    truths = set(Corners(operation, operands).results.tolist())
    if operation.name in ("equal", "not_equal"):
        first, second = operands
        if first.low <= second.high and second.low <= first.high:  # they may meet between corners
            return {0.0, 1.0}
    return truths


def _range(operation: Operation, operands: Sequence[Bounds], width: int) -> Bounds:
    name, first = operation.name, operands[0]
    if name in ("where", "join", "max"):
        choices = operands[1:] if name == "where" else operands
        return Bounds.of(np.concatenate([each.corners for each in choices]))
    if name == "sum":
        with np.errstate(over="ignore"):
            return Bounds.of(np.concatenate([first.corners, first.corners * width]))
    if name in ("argmax", "argmax_except"):
        return Bounds.of([0, 1, width - 1])
    if name == "search":
        missing = [math.nan] if first.may_be_missing else []
        return Bounds.of([0, 1, len(operation.constants), *missing])
    if name == "lookup":
        is_inside = first.bottom >= 0 and first.top < len(operation.constants)
        outside = [] if is_inside and not first.may_be_missing else [math.nan]
        return Bounds.of(np.append(operation.table, outside))
    corners = Corners(operation, operands)
    extremes = np.copysign(LARGEST, corners.overflowed)
    bounds = Bounds.of(np.concatenate([corners.results, extremes, _between(name, operands)]))
    least = bounds.least
    if name in _LOGARITHMS:
        least = _LEAST_LOGARITHM
    elif corners.hazards.underflows or name in ("sin", "cos", "tan", "power"):
        least = TINIEST
    if name == "multiply":
        unit = min(first.unit * operands[1].unit, 1.0)
        return replace(bounds, least=least, unit=max(unit, math.ulp(least)))
    return replace(bounds, least=least, unit=math.ulp(least))


def _between(name: str, operands: Sequence[Bounds]) -> list[float]:
    """List the extremes that an operator reaches between the corners of its operands."""
    if name in ("sin", "cos"):
        return [-1, 1]
    if name == "tan":
        return [-_LARGEST_TANGENT, _LARGEST_TANGENT]
    if name == "fmod":
        size = min(max(abs(operands[1].bottom), abs(operands[1].top)), LARGEST)
        return [-size if operands[0].bottom < 0 else 0, size]
    if name == "power" and operands[0].bottom <= 0:
        return Bounds().corners.tolist()
    return []
