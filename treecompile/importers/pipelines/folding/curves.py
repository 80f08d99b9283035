"""Each term as a function of one column, its anchor, and the places where it passes thresholds.

A term of one category can be tried on every value. A term of one number must be monotone between
known edges, so that bisection can find where it passes a threshold. Any other term is its own
anchor, and becomes a derived column.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from treecompile.importers.pipelines.terms.formulas import above
from treecompile.importers.pipelines.terms.term import (
    FLOAT32,
    Term,
    as_numbers,
    evaluate,
    float_dtype,
    lineage,
)
from treecompile.ir import Ragged
from treecompile.ir.arrays import Array, Floats
from treecompile.ir.doubles import LARGEST, last_failing, last_rounding_to

_POWERS = 2.0 ** np.arange(-1074, 1024)
_GRID = np.concatenate([-_POWERS[::-1], [0.0], _POWERS])
# How far off a guess may be, as a share of its size: in float64, near zero, and in float32.
_SLACKS = (2e-15, 1e-12, 1e-6)
_CALENDAR = -62_135_596_800.0, 253_402_300_799.0  # the years 1 to 9999, in seconds
_VALUES_AT_ONCE = 1 << 20


class Curves:
    """`terms` come operands first. `every_value` lists all that each category input can hold.

    The terms in `derived` are their own anchors, whatever else holds.
    """

    def __init__(
        self,
        terms: Sequence[Term],
        every_value: Mapping[Term, Array],
        dates: Collection[Term] = (),
        derived: Collection[Term] = (),
    ) -> None:
        self.every_value, self._dates = every_value, dates
        self._known = {root: {root: values} for root, values in every_value.items()}
        self._edges: dict[Term, Floats] = {}
        self.texts: set[Term] = set()  # the terms that may hold text
        self.anchors: dict[Term, Term] = {}  # constants have none
        for term in terms:
            if self._may_be_text(term):
                self.texts.add(term)
            if term.inputs:
                self.anchors[term] = term if term in derived else self._anchor_for(term)
                if self.anchors[term] is term:
                    self._edges[term] = np.empty(0)

    def is_of_category(self, term: Term) -> bool:
        return self.anchors.get(term) in self.every_value

    def table(self, term: Term) -> Array:
        """Compute a term of a category for each category, an unknown and a missing value."""
        return evaluate([term], self._known[self.anchors[term]])[0]

    def at(self, term: Term, values: Array) -> Array:
        """Compute a term for these values of its anchor."""
        return self._at(term, self.anchors[term], values)

    def usable(self, anchor: Term, values: Array) -> Array:
        """Keep dates within the calendar, beyond which their parts mean nothing."""
        return values.clip(*_CALENDAR) if anchor in self._dates else values

    def edges(self, term: Term) -> Floats:
        """Find the cuts on its anchor between which a term is monotone, or else only NaN."""
        for part in lineage([term], self._edges):
            varying = [each for each in dict.fromkeys(part.operands) if each.inputs]
            breaks, found = part.transform.all_breaks(), [np.empty(0)]
            for operand in varying:
                own = self._edges[operand]
                found += [own, self.crossings(operand, breaks, own).items] if breaks.size else [own]
            self._edges[part] = np.unique(np.concatenate(found))
        return self._edges[term]

    def crossings(
        self,
        term: Term,
        thresholds: Floats,
        edges: Floats,
        span: tuple[float, float] = (-np.inf, np.inf),
    ) -> Ragged:
        """Find for each threshold the cuts, within `span`, at which a term passes it."""

        def heights(values: Floats) -> Floats:
            return as_numbers(self.at(term, values))

        starts, stops = pieces(edges, span)
        firsts, lasts = np.split(heights(np.concatenate([starts, stops])), 2)
        parts = [Ragged(np.zeros(len(thresholds), np.int64), np.empty(0))]
        for piece in np.flatnonzero((firsts < lasts) | (firsts > lasts)):
            first, last, ends = firsts[piece], lasts[piece], (starts[piece], stops[piece])
            passed = (thresholds >= min(first, last)) & (thresholds < max(first, last))
            if not passed.any():
                continue
            if first < last:
                cuts = _last_at_most(heights, thresholds[passed], *ends)
            else:
                # A falling term is at most t just where its negation exceeds the double below -t.
                cuts = _last_at_most(lambda x: -heights(x), -above(thresholds[passed]), *ends)
            parts.append(Ragged(passed.astype(np.int64), cuts))
        return Ragged.chain(parts)

    def reversals(self, term: Term, cuts: Floats) -> Floats:
        """Find the further edges at which rounding turns a term back across one of its cuts.

        A logarithm, say, is monotone in mathematics, but not always from one float to the next.
        """
        found = [np.empty(0)]
        for part in lineage([term], [self.anchors[term]]):
            varying = [each for each in part.operands if each.inputs]
            if part.transform.wobble and len(varying) == 1:
                (operand,), size = varying, _VALUES_AT_ONCE // part.transform.wobble
                for first in range(0, len(cuts), size):
                    breaks = self._reversals_of(part, operand, cuts[first : first + size])
                    if breaks.size:
                        found.append(self.crossings(operand, breaks, self.edges(operand)).items)
        return np.concatenate(found)

    def _reversals_of(self, part: Term, operand: Term, cuts: Floats) -> Floats:
        dtype, reach = float_dtype(part.dtype), part.transform.wobble
        centres = as_numbers(self.at(operand, cuts)).astype(dtype).view(f"i{dtype.itemsize}")
        nearby = centres[:, None] + np.arange(-reach, reach + 1, dtype=centres.dtype)
        windows = np.sort(nearby.view(dtype), axis=1)
        results = self._at(part, operand, windows.ravel().astype(np.float64)).reshape(windows.shape)
        earlier, later = results[:, :-1], results[:, 1:]
        turns_back = np.where(results[:, -1:] > results[:, :1], later < earlier, later > earlier)
        sides = np.sort([self.at(part, cuts), self.at(part, above(cuts))], axis=0)[..., None]
        matters = (np.minimum(earlier, later) <= sides[1]) & (
            np.maximum(earlier, later) >= sides[0]
        )
        before = np.unique(windows[:, :-1][turns_back & matters])
        return last_rounding_to(before) if dtype == FLOAT32 else before

    def _at(self, term: Term, anchor: Term, values: Array) -> Array:
        return evaluate([term], {anchor: self.usable(anchor, values)})[0]

    def _may_be_text(self, term: Term) -> bool:
        if term in self.every_value:
            return self.every_value[term].dtype == object
        if term.transform.role == "spells" or self.texts.intersection(term.passed_on):
            return True
        if term.operands and not (term.transform.is_stepwise or term.transform.role == "fills"):
            return False
        if not term.operands and term.inputs:
            return False
        return term.transform.run(*[np.full(1, np.nan)] * len(term.operands)).dtype == object

    def _anchor_for(self, term: Term) -> Term:
        found = {self.anchors[each] for each in term.operands if each.inputs}
        if len(found) != 1:
            return term
        (anchor,) = found
        if anchor in self.every_value:
            return anchor
        if anchor in self.texts or self._deserves_column(term, anchor):
            return term
        self.anchors[term] = anchor
        return anchor if self._is_monotone_in_pieces(term, anchor) else term

    def _deserves_column(self, term: Term, anchor: Term) -> bool:
        """Prefer a column that the user named to some part of it, where that costs no exactness."""
        if not term.name or anchor.name or not anchor.operands or term in self.texts:
            return False
        between = [part.transform for part in lineage([term], [anchor]) if part.operands]
        return all(each.formula and not (each.wobble or each.error) for each in between)

    def _is_monotone_in_pieces(self, term: Term, anchor: Term) -> bool:
        trend = term.transform.trend
        if len(term.operands) == 1 and trend == "alone":
            return True
        ends = np.concatenate(pieces(self.edges(term)))
        firsts, lasts = np.split(
            np.array([as_numbers(self._at(each, anchor, ends)) for each in [*term.operands, term]]),
            2,
            axis=1,
        )
        if (np.isnan(firsts[-1]) != np.isnan(lasts[-1])).any():
            return False
        n_varying = sum(bool(each.inputs) for each in term.operands)
        if trend == "alone" and n_varying == 1:
            return True
        return bool(_keeps_direction(trend, firsts[:-1], lasts[:-1]).all())


def pieces(edges: Floats, span: tuple[float, float] = (-np.inf, np.inf)) -> tuple[Floats, Floats]:
    """Give the first and the last double of each piece into which the edges cut a span."""
    return np.append(max(span[0], -LARGEST), above(edges)), np.append(edges, span[1])


def _keeps_direction(trend: str, firsts: Floats, lasts: Floats) -> Any:
    """Mark the pieces in which a result is monotone, given a row for each operand's ends."""
    if trend in ("product", "quotient"):  # no operand changes its sign within a piece
        firsts, lasts = np.abs(firsts), np.abs(lasts)
    rises, falls = lasts > firsts, lasts < firsts
    if trend in ("sum", "product"):
        return ~(rises.any(axis=0) & falls.any(axis=0))
    if trend in ("difference", "quotient"):
        return ~(rises.all(axis=0) | falls.all(axis=0))
    varies = rises | falls
    return ~varies[0] if trend == "choice" else ~varies.any(axis=0)


def _last_at_most(
    rising: Callable[[Floats], Floats], targets: Floats, start: float, stop: float
) -> Floats:
    """Bisect for each target, starting close by where a straight line makes a good guess."""
    grid = np.concatenate([[start], _GRID[(start < _GRID) & (stop > _GRID)], [stop]])
    heights = rising(grid)
    upper = np.searchsorted(heights, targets, side="right")
    low, high = grid[upper - 1], grid[upper]
    share = (targets - heights[upper - 1]) / (heights[upper] - heights[upper - 1])
    guesses = np.where(np.isfinite(share * (high - low)), low + share * (high - low), low)

    def bisect(chosen: Floats, low: Floats, high: Floats) -> Floats:
        return last_failing(lambda values: rising(values) > chosen, low, high)

    cuts, left = np.empty(len(targets)), np.arange(len(targets))
    for slack in _SLACKS:
        margin = np.abs(guesses[left]) * slack
        near = np.stack([guesses[left] - margin, guesses[left] + margin]).clip(start, stop)
        under, over = np.split(rising(near.ravel()), 2)
        holds = (under <= targets[left]) & (targets[left] < over)
        cuts[left[holds]] = bisect(targets[left[holds]], *near[:, holds])
        left = left[~holds]
        if not left.size:
            return cuts
    cuts[left] = bisect(targets[left], low[left], high[left])
    return cuts
