"""Answer steps: the way from a target's raw scores to its probabilities or its predicted number.

Each step takes a list of numbers and gives another. It is written as operations, so a target
language never needs to know which steps there are.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from treecompile.errors import require
from treecompile.ir.feature import is_text
from treecompile.ir.limits import OUTPUTS
from treecompile.ir.program.builder import Value
from treecompile.ir.program.operations import OPERATORS
from treecompile.ir.program.program import Program


@dataclass(frozen=True)
class Decision:
    """Class `winner` wins when its score exceeds `cut`, and otherwise the best of the others."""

    winner: int
    cut: float
    note: str = ""  # the rule as its user stated it, for headers


def choose_class(scores: Value, decision: Decision | None, n_classes: int) -> Value:
    """Give the position of the winning class: by `decision`, or else the first highest score.

    Two classes may share one score, which is the second's. They then need a decision.
    """
    builder = scores.builder
    is_shared = n_classes == 2 and scores.width == 1
    require(is_shared or scores.width == n_classes, "the scores do not match the classes")
    if decision is None:
        require(not is_shared, "there is no rule to choose between two classes")
        return scores.apply("argmax") if n_classes > 1 else builder.integer(0)
    winner = decision.winner
    require(
        n_classes > 1
        and type(winner) is int
        and winner in ([1] if is_shared else range(n_classes))
        and is_text(decision.note)
        and math.isfinite(decision.cut),
        "a decision does not fit its classes",
    )
    wins = scores.pick(0 if is_shared else winner) > decision.cut
    other = (
        builder.integer(1 - winner) if n_classes == 2 else scores.apply("argmax_except", [winner])
    )
    return builder.add("where", wins, builder.integer(winner), other)


class Step(ABC):
    @abstractmethod
    def apply(self, scores: Value) -> Value:
        """Add this step's operations to the program that `scores` belongs to."""


def apply_steps(steps: Iterable[Step], scores: Value) -> Value:
    for step in steps:
        scores = step.apply(scores)
        OUTPUTS.check(scores.width)
    return scores


@dataclass(frozen=True)
class Affine(Step):
    """`score / divisor * scale + shift`, in that order. `shift` has one number, or one for each."""

    divisor: float = 1.0
    scale: float = 1.0
    shift: tuple[float, ...] = (0.0,)

    def apply(self, scores: Value) -> Value:
        _require_finite([self.divisor, self.scale, *self.shift])
        require(self.divisor and len(self.shift) in (1, scores.width), "an affine step is unsound")
        if self.divisor != 1:
            scores = scores / self.divisor
        if self.scale != 1:
            scores = scores * self.scale
        if any(self.shift):
            scores = scores + scores.builder.constant(self.shift)
        return scores


@dataclass(frozen=True)
class Function(Step):
    """An operator of one number, such as the link `logistic`, on each score; or `softmax`."""

    name: str

    def apply(self, scores: Value) -> Value:
        operator = OPERATORS.get(self.name)
        require(
            operator and (operator.result, operator.shape) == ("number", "each"),
            f"there is no link {self.name!r}",
        )
        return scores.apply(self.name)


@dataclass(frozen=True)
class Formula(Step):
    """A program with one input, as wide as the scores, and one result."""

    program: Program

    def apply(self, scores: Value) -> Value:
        program = self.program
        require(
            program.input_widths == (scores.width,)
            and [program.types[at] for at in program.results] == ["number"],
            "a formula does not fit its scores",
        )
        return scores.builder.include(program, [scores])[0]


@dataclass(frozen=True)
class Complement(Step):
    """From the probability of the second of two classes to those of both."""

    def apply(self, scores: Value) -> Value:
        require(scores.width == 1, "a complement needs one score")
        return scores.builder.join([1 - scores, scores])


@dataclass(frozen=True)
class PiecewiseLinear(Step):
    """The straight lines between some points. Beyond the first and the last, it is level."""

    xs: tuple[float, ...]
    ys: tuple[float, ...]

    def apply(self, scores: Value) -> Value:
        _require_finite([*self.xs, *self.ys])
        require(
            len(self.xs) == len(self.ys) > 1 and all(a < b for a, b in pairwise(self.xs)),
            "the points of a piecewise-linear step do not ascend",
        )
        xs, ys = np.array(self.xs), np.array(self.ys)
        slopes = np.append(np.diff(ys) / np.diff(xs), 0)
        builder = scores.builder
        inside = builder.add("minimum", builder.add("maximum", scores, xs[0]), xs[-1])
        # A score on a point belongs to the line that starts there, and so gives its y exactly.
        line = inside.apply("search", np.nextafter(xs[1:], -np.inf))
        run = inside - line.apply("lookup", xs)
        return line.apply("lookup", slopes) * run + line.apply("lookup", ys)


@dataclass(frozen=True)
class Linear(Step):
    """For each row of `weights`, the sum of each weight times its score, and then the intercept."""

    weights: tuple[tuple[float, ...], ...]
    intercepts: tuple[float, ...]

    def apply(self, scores: Value) -> Value:
        require(
            {len(row) for row in self.weights} == {scores.width},
            "the weights of a linear step do not match its scores",
        )
        totals = []
        for row, intercept in zip(self.weights, self.intercepts, strict=True):
            _require_finite([*row, intercept])
            terms = [_weighted(scores.pick(k), weight) for k, weight in enumerate(row) if weight]
            if intercept or not terms:
                terms.append(scores.builder.constant(intercept))
            totals.append(sum(terms[1:], terms[0]))
        return scores.builder.join(totals)


@dataclass(frozen=True)
class WeightedMean(Step):
    """The mean of several lists of scores, which stand one after another, each with a weight."""

    weights: tuple[float, ...]

    def apply(self, scores: Value) -> Value:
        _require_finite(self.weights)
        width, rest = divmod(scores.width, len(self.weights))
        total_weight = float(np.sum(self.weights))
        require(total_weight and not rest, "the weights of a mean do not match its scores")
        terms = [
            _weighted(scores.pick(k * width, (k + 1) * width), weight)
            for k, weight in enumerate(self.weights)
        ]
        return Affine(divisor=total_weight).apply(sum(terms[1:], terms[0]))


@dataclass(frozen=True)
class Normalise(Step):
    """Each score's share of their sum, or `when_empty` where the sum is zero."""

    when_empty: float

    def apply(self, scores: Value) -> Value:
        _require_finite([self.when_empty])
        columns = [scores.pick(k) for k in range(scores.width)]
        total = sum(columns[1:], columns[0])  # in order, since a label may rest on the last bit
        return scores.builder.add("where", total == 0, self.when_empty, scores / total)


@dataclass(frozen=True)
class Vote(Step):
    """One for the class that wins, as `choose_class` decides, and zero for each other."""

    n_classes: int
    decision: Decision | None = None

    def apply(self, scores: Value) -> Value:
        builder, winner = scores.builder, choose_class(scores, self.decision, self.n_classes)
        return builder.join(
            builder.add("where", winner == builder.integer(k), 1, 0) for k in range(self.n_classes)
        )


@dataclass(frozen=True)
class Member:
    """Some steps, for the scores from `start` up to `stop`."""

    start: int
    stop: int
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Members(Step):
    """The results of each member, one after another. The models of an ensemble are members."""

    members: tuple[Member, ...]

    def apply(self, scores: Value) -> Value:
        require(self.members, "an ensemble has no members")
        return scores.builder.join(
            apply_steps(member.steps, scores.pick(member.start, member.stop))
            for member in self.members
        )


def _weighted(scores: Value, weight: float) -> Value:
    return scores if weight == 1 else scores * weight


def _require_finite(numbers: Sequence[float]) -> None:
    require(all(map(math.isfinite, numbers)), "a number of an answer step is not finite")
