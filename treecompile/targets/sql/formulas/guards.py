"""The arms of a CASE that give numpy's result where the engine's own operator would not.

An arm is `condition THEN result`, over the operands {0} and {1}. No condition can itself overflow
or underflow, in whatever order the engine takes its parts.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from treecompile.ir.arrays import Bools, Floats
from treecompile.ir.doubles import LARGEST, last_failing
from treecompile.ir.program import Operation
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas.bounds import Bounds, Corners, Hazards

# The logarithms of the largest and the smallest power, each moved a little inwards.
_LARGEST_LOGARITHM, _LEAST_LOGARITHM = 709.782712893383, -745.1332191019
_LOWEST_OPERAND = {"log": 0, "log2": 0, "log10": 0, "log1p": -1}


class Guards:
    """The guards of one operation: `arms` come first, and the operator runs only in `domain`."""

    def __init__(self, operation: Operation, operands: Sequence[Bounds], dialect: Dialect) -> None:
        self._operation = operation
        self._operands = operands
        self._dialect = dialect
        self._engine = dialect.arithmetic
        self._infinity = dialect.number(math.inf)
        self.arms: list[str] = []
        self.domain: str | None = None  # outside it, the result is NULL
        self.makes_nan = False  # the operator or an arm may give NaN, which is not NULL
        writers: dict[str, Callable[[], None]] = {
            **dict.fromkeys(["add", "subtract"], self._sum),
            **dict.fromkeys(["sin", "cos", "tan", "fmod"], self._periodic),
            **dict.fromkeys(_LOWEST_OPERAND, self._logarithm),
            "multiply": self._product,
            "divide": self._quotient,
            "float32": self._scaling,
            "sqrt": self._square_root,
            "exp": self._exponential,
            "power": self._power,
        }
        if operation.name in writers:
            writers[operation.name]()

    @cached_property
    def _hazards(self) -> Hazards:
        return Corners(self._operation, self._operands).hazards

    @property
    def _overflow_fails(self) -> bool:
        # DuckDB overflows quietly, except in a cast.
        fails = self._engine.overflow_fails or self._operation.name == "float32"
        return fails and self._hazards.overflows

    @property
    def _underflow_fails(self) -> bool:
        return self._engine.underflow_fails and self._hazards.underflows

    def _stands_in(self, place: int) -> bool:
        """Tell whether an operand may be the largest double, standing in for infinity."""
        return self._dialect.infinity is None and bool(self._operands[place].infinities)

    def _either_stands_in(self) -> str:
        """Write the condition that an operand stands in for infinity, or '' if none can."""
        places = filter(self._stands_in, range(len(self._operands)))
        return " OR ".join(f"abs({{{place}}}) = {self._infinity}" for place in places)

    def _two_to(self, exponent: int) -> str:
        return f"power({self._dialect.number(2)}, {exponent})"

    def _at_least(self, place: int, size: str = "1") -> str:
        return f"{self._engine.greatest}(abs({{{place}}}), {size})"

    def _at_most_one(self, place: int) -> str:
        return f"{self._engine.least}(abs({{{place}}}), 1)"

    def _sum(self) -> None:
        self.makes_nan = self._hazards.makes_nan
        plus, minus = ("", "-") if self._operation.name == "add" else ("-", "")
        if is_infinite := self._either_stands_in():
            self.arms.append(
                f"{is_infinite} THEN CASE WHEN {{0}} = {minus}{{1}} THEN NULL "
                f"WHEN abs({{0}}) > abs({{1}}) THEN {{0}} "
                f"WHEN abs({{0}}) <= abs({{1}}) THEN {plus}{{1}} END"
            )
        if self._overflow_fails:
            half = f"{self._at_least(0)} / 2 + {self._at_least(1)} / 2"
            self.arms.append(
                f"sign({{0}}) = {plus}sign({{1}}) AND {half} >= {self._two_to(1023)} "
                f"THEN sign({{0}}) * {self._infinity}"
            )

    def _product(self) -> None:
        if self._has_ordinary_constant():
            return self._scaling()
        self.makes_nan = self._hazards.makes_nan
        infinite = f"NULLIF(sign({{0}}) * sign({{1}}), 0) * {self._infinity}"
        if is_infinite := self._either_stands_in():
            self.arms.append(f"{is_infinite} THEN {infinite}")
        if self._overflow_fails:
            first, second = (f"{self._at_least(place)} / {self._two_to(512)}" for place in (0, 1))
            self.arms.append(f"{first} * ({second}) >= 1 THEN {infinite}")
        if self._underflow_fails:
            least, greatest = self._engine.least, self._engine.greatest
            smaller = f"{least}(abs({{0}}), abs({{1}}), {self._two_to(-537)}) * {self._two_to(537)}"
            larger = f"{least}({greatest}(abs({{0}}), abs({{1}})), 1) * {self._two_to(538)}"
            self.arms.append(f"{smaller} * ({larger}) <= 1 THEN 0 * {{0}} * {{1}}")
        return None

    def _quotient(self) -> None:
        if self._has_ordinary_constant():
            return self._scaling()
        self.makes_nan = self._hazards.makes_nan
        infinite = f"sign({{0}}) * sign({{1}}) * {self._infinity}"
        if self._operands[1].may_be_zero and not self._engine.divides_by_zero:
            sign_of_zero = self._engine.sign_of_zero.format("{1}")
            self.arms.append(
                f"{{1}} = 0 THEN NULLIF(sign({{0}}), 0) * {sign_of_zero} * {self._infinity}"
            )
        if self._stands_in(1):
            self.arms.append(
                f"abs({{1}}) = {self._infinity} "
                f"THEN CASE WHEN abs({{0}}) < {self._infinity} THEN 0 * {{0}} / {{1}} END"
            )
        if self._stands_in(0):
            self.arms.append(f"abs({{0}}) = {self._infinity} THEN {infinite}")
        if self._overflow_fails:
            # No smaller dividend overflows, and this one can be scaled down without underflow.
            dividend = f"{self._at_least(0, self._dialect.bound(1e-20))} / {self._two_to(512)}"
            result = f"{{0}} * {self._infinity} / {{1}}" if self._dialect.infinity else infinite
            divisor = f"{self._at_most_one(1)} * {self._two_to(512)}"
            self.arms.append(f"{dividend} >= {divisor} THEN {result}")
        if self._underflow_fails:
            dividend = f"{self._at_most_one(0)} * {self._two_to(537)}"
            divisor = f"{self._at_least(1)} / {self._two_to(538)}"
            self.arms.append(f"{dividend} <= {divisor} THEN 0 * {{0}} / {{1}}")
        return None

    def _has_ordinary_constant(self) -> bool:
        return 0 < abs(self._operands[1].constant or 0) < math.inf

    def _scaling(self) -> None:
        """Guard a product or quotient with a constant, or a cast, by the size of the operand."""
        factor, bound = self._operands[-1].constant or 1, self._dialect.bound
        if self._overflow_fails or self._stands_in(0):
            largest = self._last_before(np.isinf, 0, LARGEST)
            infinity = self._dialect.number(math.copysign(math.inf, factor))
            self.arms.append(f"abs({{0}}) > {bound(largest)} THEN sign({{0}}) * {infinity}")
        if self._underflow_fails:
            vanishing = self._last_before(lambda results: results != 0, 0, LARGEST)
            zero = "0 * {0}" if factor > 0 else "0 * -{0}"
            self.arms.append(f"abs({{0}}) <= {bound(vanishing)} THEN {zero}")

    def _exponential(self) -> None:
        bound = self._dialect.bound
        if self._overflow_fails or self._stands_in(0):
            largest = self._last_before(np.isinf, 0, LARGEST)
            self.arms.append(f"{{0}} > {bound(largest)} THEN {self._infinity}")
        if self._underflow_fails:
            vanishing = self._last_before(lambda results: results != 0, -LARGEST, 0)
            self.arms.append(f"{{0}} <= {bound(vanishing)} THEN 0")

    def _last_before(self, holds: Callable[[Floats], Bools], low: float, high: float) -> float:
        """Find the last first operand, short of `high`, for whose result a test still fails."""
        others = [each.corners for each in self._operands[1:]]

        def test(values: Floats) -> Bools:
            return holds(self._operation.operator.function(values, *others)) | (values == high)

        with np.errstate(all="ignore"):
            return float(last_failing(test, np.array([float(low)]), np.array([float(high)]))[0])

    def _logarithm(self) -> None:
        lowest = _LOWEST_OPERAND[self._operation.name]
        if self._stands_in(0):
            self.arms.append(f"{{0}} = {self._infinity} THEN {self._infinity}")
        if self._operands[0].bottom <= lowest:
            self.arms.append(f"{{0}} = {lowest} THEN {self._dialect.number(-math.inf)}")
            self.domain = f"{{0}} > {lowest}"

    def _square_root(self) -> None:
        if self._stands_in(0):
            self.arms.append(f"{{0}} = {self._infinity} THEN {self._infinity}")
        if self._operands[0].bottom < 0:
            self.domain = "{0} >= 0"

    def _periodic(self) -> None:
        tests = [f"abs({{0}}) < {self._infinity}"] if self._operands[0].infinities else []
        if self._operation.name == "fmod" and self._operands[1].may_be_zero:
            tests.append("{1} <> 0")
        self.domain = " AND ".join(tests) or None

    def _power(self) -> None:
        """Guard a power. Where overflow fails, its base is finite and above zero by now."""
        base, exponent = self._operands
        bound, log = self._dialect.bound, self._engine.functions["log"]
        if self._overflow_fails:
            self.arms.append(f"{{1}} * {log} > {bound(_LARGEST_LOGARITHM)} THEN {self._infinity}")
        if self._underflow_fails:
            self.arms.append(f"{{1}} * {log} < {bound(_LEAST_LOGARITHM)} THEN 0")
        if self._engine.overflow_fails:
            return
        self.makes_nan = base.bottom < 0
        is_one = ["{1} = 0"] if base.may_be_missing and exponent.may_be_zero else []
        if exponent.may_be_missing and base.low <= 1 <= base.high:
            is_one.append("{0} = 1")
        if exponent.infinities and base.constant is None:  # for which Java's pow gives NaN
            is_one.append(f"abs({{0}}) = 1 AND abs({{1}}) = {self._infinity}")
        if is_one:
            self.arms.append(f"{' OR '.join(is_one)} THEN {self._dialect.number(1)}")
