"""Where, among the raw numbers, a column passes given thresholds."""

from collections.abc import Callable

import numpy as np

from treecompile.errors import require
from treecompile.importers.pipelines.columns import Column
from treecompile.ir import Ragged
from treecompile.ir.arrays import Floats
from treecompile.ir.doubles import LARGEST, last_failing

_POWERS = 2.0 ** np.arange(-1074, 1024)
_GRID = np.concatenate([-_POWERS[::-1], [0.0], _POWERS])
# How far off a guess may be, as a share of its size: in float64, near zero, and in float32.
_SLACKS = (2e-15, 1e-12, 1e-6)


def above(values: Floats) -> Floats:
    return np.nextafter(values, np.inf)


def edges(column: Column, low: float, high: float) -> Floats:
    """The cuts from `low` to `high` between which the column is monotone, or only NaN."""
    found, lineage = np.empty(0), []
    while column.parent is not None:
        lineage.append((column.parent, column.operation))
        column = column.parent
    for parent, operation in reversed(lineage):
        breaks = operation.all_breaks()
        found = np.union1d(found, crossings(parent, breaks, found, low, high).items)
    return found


def crossings(column: Column, thresholds: Floats, edges: Floats, low: float, high: float) -> Ragged:
    """For each threshold, the cuts between `edges` at which the column goes over or under it."""
    starts, stops = np.append(max(low, -LARGEST), above(edges)), np.append(edges, high)
    firsts, lasts = np.split(column.at(np.concatenate([starts, stops])), 2)
    parts = [Ragged(np.zeros(len(thresholds), np.int64), np.empty(0))]
    for piece in np.flatnonzero((firsts < lasts) | (firsts > lasts)):
        first, last = firsts[piece], lasts[piece]
        passed = (thresholds >= min(first, last)) & (thresholds < max(first, last))
        if not passed.any():
            continue
        for operation in column.history:
            require(not operation.obstacle, f"{operation.name} {operation.obstacle}.")
        # A falling column is at most t just where its negation exceeds the double below -t.
        sign = 1.0 if first < last else -1.0
        targets = thresholds[passed] if first < last else -above(thresholds[passed])
        cuts = _last_at_most(
            lambda values, sign=sign: sign * column.at(values),  # type: ignore[misc]
            targets,
            starts[piece],
            stops[piece],
        )
        parts.append(Ragged(passed.astype(np.int64), cuts))
    return Ragged.chain(parts)


def _last_at_most(
    rising: Callable[[Floats], Floats], targets: Floats, start: float, stop: float
) -> Floats:
    """Bisection, which starts close by where a straight line makes a good guess."""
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
