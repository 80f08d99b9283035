"""The number at which to cut between two neighbouring values."""

import numpy as np

from treecompile.ir.arrays import Floats

_DIGITS = 15  # every decimal this long survives the trip through a float
_NOISE_IN_ULPS = 2
_EXACT_POWERS = np.array([float(10**n) for n in range(23)])
_LOWEST_DECADE = -8
_DECADES = np.array([float(f"1e{n}") for n in range(_LOWEST_DECADE + 1, 37)])
_FAR = 1e308  # stands for the midpoint on the way to an infinity


def thresholds_between(low: Floats, high: Floats) -> Floats:
    """Finite cuts with `low <= cut < high`, each the midpoint as a person would write it.

    The lowest float stands for minus infinity.
    """
    low_or_infinite = np.where(low == np.finfo(np.float64).min, -np.inf, low)
    with np.errstate(invalid="ignore", over="ignore"):
        middle = np.nan_to_num(low_or_infinite / 2 + high / 2, posinf=_FAR, neginf=-_FAR)
        magnitude = np.maximum(np.abs(low), np.abs(high))
        short = _rounded(middle, magnitude)
        is_noise = np.abs(short - middle) <= _NOISE_IN_ULPS * np.spacing(magnitude)
    cuts = np.where((low <= middle) & (middle < high), middle, low)
    return np.where(is_noise & (low <= short) & (short < high), short, cuts) + 0.0


def _rounded(values: Floats, magnitude: Floats) -> Floats:
    """To the last reliable digit of `magnitude`, which finds any shorter decimal within noise.

    A whole number times or over an exact power of ten is the float nearest to that decimal.
    """
    decimals = _DIGITS - 1 - (_LOWEST_DECADE + _DECADES.searchsorted(magnitude, side="right"))
    power = _EXACT_POWERS[np.abs(decimals)]
    return np.where(decimals >= 0, np.rint(values * power) / power, np.rint(values / power) * power)
