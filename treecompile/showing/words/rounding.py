"""Cuts as people would write them. Generated code never uses these."""

import math

import numpy as np

from treecompile.ir.arrays import Array, Floats
from treecompile.ir.doubles import last_rounding_to
from treecompile.lowering.conditions import Bound, Interval

_LONGEST_MEANT = 13  # characters: a longer number ends in the noise of some rounding
_SINGLE_EPSILON = 2.0**-23
_LAST_DENSE_SINGLE = 2.0**24  # above this, float32 skips whole numbers


def short_cuts(cuts: Floats) -> Floats:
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
        short[others] = [_without_noise(cut) for cut in cuts[others].tolist()]
    return short


def readable(interval: Interval) -> Interval:
    """Shorten both bounds."""
    low, high = interval
    return Interval(low and _complement(_short(_complement(low))), high and _short(high))


def _without_noise(cut: float) -> float:
    """Shorten the cut of a model that compares doubles. Digits that may be real are kept."""
    as_double, as_single = float(f"{cut:.15g}"), float(f"{cut:.6g}")
    is_noise_of_double = len(repr(as_double)) <= _LONGEST_MEANT
    if not is_noise_of_double and math.isclose(as_single, cut, rel_tol=_SINGLE_EPSILON):
        return as_single
    return as_double


def _shorter(first: Array, second: Array) -> Array:
    first, second = first.astype(str), second.astype(str)
    return np.where(np.char.str_len(second) < np.char.str_len(first), second, first)


def _short(high: Bound) -> Bound:
    cut = high.value if high.inclusive else math.nextafter(high.value, -math.inf)
    short = short_cuts(np.array([cut])).item()
    return Bound(short, inclusive=short <= cut)


def _complement(bound: Bound) -> Bound:
    return Bound(bound.value, not bound.inclusive)
