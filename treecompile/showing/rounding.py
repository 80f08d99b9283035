"""Cuts as people would write them. Generated code never uses these."""

import math

import numpy as np

from treecompile.ir.arrays import Array, Floats
from treecompile.ir.doubles import last_rounding_to
from treecompile.lowering.conditions import Bound, Interval

_LONGEST_MEANT = 13  # characters: a longer number ends in the noise of some rounding
_LAST_DENSE_SINGLE = 2.0**24  # above this, float32 skips whole numbers


def short_cuts(cuts: Floats) -> Floats:
    """35.50000190734863 as 35.5, which names the same float32.

    The test is `x <= short` where the short number is at most the cut, and else `x < short`.
    """
    with np.errstate(over="ignore", under="ignore"):
        singles = cuts.astype(np.float32)
        is_edge = last_rounding_to(singles) == cuts
        beyond = np.where(is_edge, np.nextafter(singles, np.float32(np.inf)), singles)
        exact = _shorter(cuts, np.nextafter(cuts, np.inf).clip(max=np.finfo(np.float64).max))
        is_noisy = (np.char.str_len(exact) > _LONGEST_MEANT) | (is_edge & (cuts % 0.5 != 0))
        is_noisy &= np.abs(cuts) < _LAST_DENSE_SINGLE
        return np.where(is_noisy, _shorter(singles, beyond), exact).astype(np.float64)


def readable(interval: Interval) -> Interval:
    low, high = interval
    return Interval(low and _opposite(_short(_opposite(low))), high and _short(high))


def _shorter(first: Array, second: Array) -> Array:
    first, second = first.astype(str), second.astype(str)
    return np.where(np.char.str_len(second) < np.char.str_len(first), second, first)


def _short(high: Bound) -> Bound:
    cut = high.value if high.inclusive else math.nextafter(high.value, -math.inf)
    short = short_cuts(np.array([cut])).item()
    return Bound(short, inclusive=short <= cut)


def _opposite(bound: Bound) -> Bound:
    return Bound(bound.value, not bound.inclusive)
