"""Splits as the conditions that a person would write, for targets that print branches."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treecompile.formatting import number
from treecompile.ir import Forest, Model
from treecompile.ir.arrays import Bools, Ints
from treecompile.lowering.inputs import Accepted, InputPlan


class Bound(NamedTuple):
    value: float
    inclusive: bool

    @property
    def or_equal(self) -> str:
        """What follows `<` or `>` in a comparison with this bound."""
        return "=" if self.inclusive else ""


class Interval(NamedTuple):
    low: Bound | None
    high: Bound | None

    def comparisons(self, name: str, literal: Callable[[float], str]) -> list[str]:
        """Write the comparisons that must all hold, in the operators that languages share."""
        return [
            f"{name} {operator}{bound.or_equal} {literal(bound.value)}"
            for operator, bound in ((">", self.low), ("<", self.high))
            if bound is not None
        ]

    def at_most_comparisons(self, name: str, literal: Callable[[float], str]) -> list[str]:
        """Write them with `<=` alone, unless that takes a number which engines may misread."""
        ends = [
            bound and (bound.value if bound.inclusive else math.nextafter(bound.value, inwards))
            for bound, inwards in ((self.low, math.inf), (self.high, -math.inf))
        ]
        if any(end and not sys.float_info.min <= abs(end) < math.inf for end in ends):
            return self.comparisons(name, literal)
        forms = zip(("{1} <= {0}", "{0} <= {1}"), ends, strict=True)
        return [form.format(name, literal(end)) for form, end in forms if end is not None]


@dataclass(frozen=True)
class Condition:
    """Holds for a value that any one of its parts describes."""

    feature: int
    intervals: tuple[Interval, ...] = ()
    codes: tuple[int, ...] = ()
    present: bool = False
    missing: bool = False


def bounded_side_is_right(forest: Forest, splits: Ints | int | slice = slice(None)) -> Bools:
    """Find the side of each split that the highest numbers and unknown categories do not take.

    That side's categories can be listed, and each of its intervals has an upper bound.
    """
    return forest.cuts.lengths[splits] % 2 == 0


def named_side_is_right(model: Model) -> Bools:
    """Find the side of each split that its condition describes.

    That is the side which missing numbers and unknown categories do not take. Those fail every
    comparison, so they reach the `else` with no test of their own.
    """
    forest = model.forest
    takes_missing = np.array([not feature.refuses_missing for feature in model.columns])
    return np.where(
        model.is_category[forest.feature],
        bounded_side_is_right(forest),
        ~forest.missing_right & takes_missing[forest.feature],
    )


def rarer_side_is_right(model: Model) -> Bools:
    """Find the side that fewer rows take where either can be named, and else the named side."""
    forest, is_right = model.forest, named_side_is_right(model)
    is_free = np.array([f.refuses_missing and not f.is_category for f in model.columns])
    splits = forest.splits[is_free[forest.feature[forest.splits]]]
    splits = splits[forest.cuts.lengths[splits] == 1]
    is_right[splits] = forest.weight[forest.left[splits] + 1] < forest.weight[forest.left[splits]]
    return is_right


def side_condition(model: Model, split: int, right: bool) -> Condition:
    """Describe the values that go to one side of a split: for categories, the bounded side."""
    index = int(model.forest.feature[split])
    feature, cuts = model.columns[index], model.forest.cuts[split].tolist()
    if feature.is_category:
        missing = bool(model.forest.missing_right[split]) == right and not feature.refuses_missing
        starts = [0, *(int(cut) + 1 for cut in cuts)]
        runs = map(range, starts[right::2], starts[right + 1 :: 2])
        return Condition(index, codes=tuple(code for run in runs for code in run), missing=missing)
    if not cuts:
        return Condition(index, present=True)
    edges = [None, *cuts, None]
    spans = zip(edges[right::2], edges[right + 1 :: 2], strict=False)
    return Condition(index, tuple(Interval(_above(low), _up_to(high)) for low, high in spans))


def count_members(model: Model) -> int:
    """Count the categories that all the conditions list, without listing them."""
    return int(members_of_nodes(model).sum())


def members_of_nodes(model: Model) -> Ints:
    """Count the categories that each node's condition lists."""
    # The last run of codes in each set ends at its last cut.
    cuts, is_category = model.forest.cuts, model.is_category
    ends_run = (cuts.lengths[cuts.owners] - cuts.places) % 2 == 1
    edges = np.where(ends_run, 1, -1) * (cuts.items + 1)
    is_listed = is_category[model.forest.feature[cuts.owners]]
    return np.bincount(cuts.owners[is_listed], edges[is_listed], len(cuts)).astype(np.int64)


def accepted_values(model: Model) -> list[Condition]:
    """List what a row must satisfy to get an answer."""
    return [accepted_condition(check) for check in InputPlan.of(model).checks]


def accepted_condition(check: Accepted) -> Condition:
    """Turn the check of one column into the condition that passes it."""
    if check.n_known is not None:
        codes = tuple(range(check.n_known))
        return Condition(check.column, codes=codes, missing=check.takes_missing)
    if check.has_limits:
        low, high = (
            Bound(end, True) if math.isfinite(end) else None for end in (check.low, check.high)
        )
        return Condition(check.column, (Interval(low, high),), missing=check.takes_missing)
    return Condition(check.column, present=True)


def _up_to(cut: float | None) -> Bound | None:
    """Give the bound `x <= cut`, or the equal `x < the next double` where that is shorter."""
    if cut is None:
        return None
    following = math.nextafter(cut, math.inf)
    if math.isfinite(following) and len(number(following)) < len(number(cut)):
        return Bound(following, inclusive=False)
    return Bound(cut, inclusive=True)


def _above(cut: float | None) -> Bound | None:
    bound = _up_to(cut)
    return bound and Bound(bound.value, not bound.inclusive)
