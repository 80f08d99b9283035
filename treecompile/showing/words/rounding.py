"""Cuts and values as people would write them. Generated code never uses these."""

import math
from collections.abc import Set

import numpy as np

from treecompile.ir import Forest
from treecompile.ir.arrays import Array, Floats
from treecompile.ir.doubles import last_rounding_to
from treecompile.lowering.conditions import Bound, Interval

_LONGEST_MEANT = 13  # characters: a longer number ends in the noise of some rounding
_SINGLE_EPSILON = 2.0**-23
_DOUBLE_NOISE = 1e-14
_LAST_DENSE_SINGLE = 2.0**24  # above this, float32 skips whole numbers


def figure(value: float) -> str:
    """Write a predicted value to six digits, or to two decimals where that keeps more."""
    n_digits = len(f"{abs(value):.0f}") + 2 if abs(value) < 1e15 else 6
    return f"{value + 0.0:.{min(max(n_digits, 6), 15)}g}"


def crowded_cuts(forest: Forest) -> frozenset[float]:
    """Find the cuts that have another on the same column, too close for float32 to tell apart.

    Their last digits are no noise, since the model tells rows apart by them.
    """
    with np.errstate(over="ignore", under="ignore"):
        cuts = forest.cuts.items
        is_double = last_rounding_to(cuts.astype(np.float32)) != cuts
        cuts, columns = cuts[is_double], forest.feature[forest.cuts.owners[is_double]]
        order = np.lexsort((cuts, columns))
        cuts, is_same_column = cuts[order], np.diff(columns[order]) == 0
        gaps, sizes = np.diff(cuts), np.abs(cuts[1:])
        is_new = ~is_same_column | (gaps > _DOUBLE_NOISE * sizes)
        is_close = is_new & is_same_column & (gaps <= 2 * _SINGLE_EPSILON * sizes)
    # A run is one cut, which may have been computed with different noise in different trees.
    runs = np.concatenate([[0], is_new.cumsum()])[: len(cuts)]
    later_runs = runs[1:][is_close]
    return frozenset(cuts[np.isin(runs, [later_runs, later_runs - 1])].tolist())


def short_cuts(cuts: Floats, crowded: Set[float] = frozenset()) -> Floats:
    """Drop the noise of rounding from each cut, so that 35.50000190734863 reads as 35.5.

    The test is `x <= short` where the short number is at most the cut, and else `x < short`.
    """
    with np.errstate(over="ignore", under="ignore"):
        singles = cuts.astype(np.float32)
        is_edge = last_rounding_to(singles) == cuts  # so the model compares float32
        beyond = np.where(is_edge, np.nextafter(singles, np.float32(np.inf)), singles)
        exact = _shorter(cuts, np.nextafter(cuts, np.inf).clip(max=np.finfo(np.float64).max))
        is_noisy = (np.char.str_len(exact) > _LONGEST_MEANT) | (is_edge & (cuts % 0.5 != 0))
        is_noisy &= np.abs(cuts) < _LAST_DENSE_SINGLE
        short = np.where(is_noisy & is_edge, _shorter(singles, beyond), exact).astype(np.float64)
        others = np.flatnonzero(is_noisy & ~is_edge)
        short[others] = [_without_noise(cut, cut in crowded) for cut in cuts[others].tolist()]
    return short


def readable(interval: Interval, crowded: Set[float] = frozenset()) -> Interval:
    """Shorten both bounds."""
    low, high = interval
    low = low and _complement(_short(_complement(low), crowded))
    return Interval(low, high and _short(high, crowded))


def _without_noise(cut: float, is_crowded: bool) -> float:
    """Shorten the cut of a model that compares doubles. Digits that may be real are kept."""
    as_double, as_single = float(f"{cut:.15g}"), float(f"{cut:.6g}")
    is_noise_of_double = len(repr(as_double)) <= _LONGEST_MEANT
    is_noise_of_single = math.isclose(as_single, cut, rel_tol=_SINGLE_EPSILON) and not is_crowded
    return as_single if is_noise_of_single and not is_noise_of_double else as_double


def _shorter(first: Array, second: Array) -> Array:
    first, second = first.astype(str), second.astype(str)
    return np.where(np.char.str_len(second) < np.char.str_len(first), second, first)


def _short(high: Bound, crowded: Set[float]) -> Bound:
    cut = high.value if high.inclusive else math.nextafter(high.value, -math.inf)
    short = short_cuts(np.array([cut]), crowded).item()
    return Bound(short, inclusive=short <= cut)


def _complement(bound: Bound) -> Bound:
    return Bound(bound.value, not bound.inclusive)
