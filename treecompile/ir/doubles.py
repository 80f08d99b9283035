"""Exact searches over the doubles."""

from collections.abc import Callable

import numpy as np

from treecompile.ir.arrays import Array, Bools, Floats, Ints

LARGEST = float(np.finfo(np.float64).max)


def last_failing(holds: Callable[[Floats], Bools], low: Floats, high: Floats) -> Floats:
    """The largest double that fails each test, given that it fails at `low` and holds at `high`.

    All the tests are bisected together, in at most 64 calls.
    """
    fails, passes = ordinals(low), ordinals(high)
    while (fails + 1 < passes).any():
        middle = (fails >> 1) + (passes >> 1) + (fails & passes & 1)
        held = holds(_doubles(middle)) & (middle > fails)
        fails, passes = np.where(held, fails, middle), np.where(held, middle, passes)
    return _doubles(fails)


def last_rounding_to(singles: Array) -> Floats:
    """The largest double that becomes each float32, or a smaller one, when it is rounded."""
    with np.errstate(over="ignore"):
        above = np.nextafter(singles, np.float32(np.inf))
        # For rounding, an infinity stands where the next float32 would be.
        low, high = (
            ends.astype(np.float64).clip(-(2.0**128), 2.0**128) for ends in (singles, above)
        )
        middle = (low + high) / 2
        last = np.where(middle.astype(np.float32) > singles, np.nextafter(middle, -np.inf), middle)
    return np.where(singles == np.inf, np.inf, last)


def float32_cuts(thresholds: Array, *, inclusive: bool) -> Floats:
    """The cuts for `float32(x) <= threshold`, or for `<`. Infinite where every value passes."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        is_past = nearest > thresholds if inclusive else nearest >= thresholds
        return last_rounding_to(
            np.where(is_past, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        )


def ordinals(doubles: Floats) -> Ints:
    """Integers in the same order, with no gap between neighbours, and one zero."""
    bits = np.abs(np.asarray(doubles, np.float64)).view(np.int64)
    return np.where(doubles < 0, -bits, bits)


def _doubles(ordinals: Ints) -> Floats:
    return np.copysign(np.abs(ordinals).view(np.float64), ordinals)
