"""How to count the cuts that lie below a value, with no branch.

A binary search takes a step for each doubling of the cuts. Where there are many, a table that is
indexed by the value's top bits first says where to start, and only a step or two remain.
"""

from dataclasses import dataclass, replace

import numpy as np

from treecompile.ir.arrays import Floats, Ints

_BUCKETS_PER_CUT = 4  # at most
_STEPS_PER_LOOKUP = 2  # what finding the bucket costs, in steps of the search
# How far below the cuts to put the origin, as a share of their span. A far origin spaces the
# buckets evenly, and a near one by the logarithm, which suits amounts and counts.
_ORIGIN_DISTANCES = (2.0**2, 2.0**-3, 2.0**-7, 2.0**-12)
_OUTLIERS = (0, 2)  # how many cuts at each end may share the outermost bucket
# Far from the ends of the doubles, so that nothing overflows and no tiny number can matter.
_SMALLEST, _LARGEST = 1e-200, 1e200


@dataclass(frozen=True)
class Buckets:
    """A map from values to small integers that keeps their order.

    Take `value - origin`, and clamp it between `bottom` and `top`, with missing as `top`. Its bits
    as an integer, less those of `bottom` and shifted right by `shift`, are the bucket.
    """

    origin: float
    bottom: float
    top: float
    shift: int

    def of(self, values: Floats) -> Ints:
        with np.errstate(over="ignore"):
            clamped = np.fmin(values - self.origin, self.top).clip(min=self.bottom)
        return (clamped.view(np.int64) - _bits(self.bottom)) >> self.shift


@dataclass(frozen=True)
class Search:
    """Begin at the bucket's start, or at 0, and search the `2**height - 1` cuts from there.

    A missing value passes every cut, the last of which is infinity. Nothing passes the NaNs that
    may follow it as padding.
    """

    cuts: Floats
    height: int
    buckets: Buckets | None
    starts: Ints  # for each bucket


def plan_search(ascending: Floats) -> Search:
    """Choose the quickest search that counts these cuts, and one more for a missing value."""
    cuts = np.append(ascending, np.inf)
    height = len(cuts).bit_length()
    candidates = _candidates(cuts) if height > 1 + _STEPS_PER_LOOKUP else []
    best = min(candidates, key=lambda buckets: _height(buckets, cuts), default=None)
    if best is None or _height(best, cuts) + _STEPS_PER_LOOKUP >= height:
        padded = np.append(cuts, np.full(2**height - 1 - len(cuts), np.nan))
        return Search(padded, height, None, np.arange(0))

    height = _height(best, cuts)
    while _height(coarser := replace(best, shift=best.shift + 1), cuts) == height:
        best = coarser
    bucket_of_cut = best.of(cuts)
    starts = np.searchsorted(bucket_of_cut, np.arange(bucket_of_cut[-1] + 1))
    return Search(cuts, height, best, starts.clip(max=len(cuts) - (2**height - 1)))


def _candidates(cuts: Floats) -> list[Buckets]:
    ordinary = cuts[np.abs(cuts) < _LARGEST]
    candidates = []
    for n_outliers in _OUTLIERS:
        inner = ordinary[n_outliers : len(ordinary) - n_outliers].tolist()
        for distance in _ORIGIN_DISTANCES if inner else ():
            low, high = inner[0], inner[-1]
            origin = low - distance * (high - low)
            bottom = low - origin
            if min(abs(origin), bottom) > _SMALLEST:
                candidates.append(_spanning(origin, bottom, high - origin, len(cuts)))
    return candidates


def _spanning(origin: float, bottom: float, highest: float, n_cuts: int) -> Buckets:
    """Make the finest buckets allowed from `bottom` to `highest`, and one for all that is above."""
    span = _bits(highest) - _bits(bottom)
    shift = (span // (_BUCKETS_PER_CUT * n_cuts)).bit_length()
    top = np.int64(_bits(bottom) + span + 2**shift).view(np.float64)
    return Buckets(origin, bottom, float(top), shift)


def _height(buckets: Buckets, cuts: Floats) -> int:
    """Count the steps of search that the fullest bucket needs."""
    return int(np.bincount(buckets.of(cuts)).max()).bit_length()


def _bits(positive: float) -> int:
    return int(np.float64(positive).view(np.int64))
