"""Operators that some engines lack, built from those that all have.

Each is numpy code, which runs on a builder's values. The exact operators stay exact, and the others
stay within a few units in the last place.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

_WHOLE = 2.0**52  # every double from here up is a whole number
_FLOAT32_OVERFLOW = 2.0**128
_FLOAT32_NORMAL = 2.0**-126
_FLOAT32_SUBNORMAL_SHIFT = 1.5 * 2.0**-97  # whose neighbours are as far apart as subnormals
_DIVISORS = (1e-100, 1e100)  # no product in `fmod` overflows or underflows between these


def trunc(x: Any) -> Any:
    return np.where(x < 0, np.ceil(x), np.floor(x))


def rint(x: Any) -> Any:
    """Round to even, as the addition of a large number does."""
    size = np.abs(x)
    return np.where(size < _WHOLE, _with_sign_of(x, np.minimum(size, _WHOLE) + _WHOLE - _WHOLE), x)


def float32(x: Any) -> Any:
    size = np.minimum(np.abs(x), _FLOAT32_OVERFLOW)
    subnormal = size + _FLOAT32_SUBNORMAL_SHIFT - _FLOAT32_SUBNORMAL_SHIFT
    rounded = np.where(size < _FLOAT32_NORMAL, subnormal, _leading_bits(size, 24))
    return _with_sign_of(x, np.where(rounded >= _FLOAT32_OVERFLOW, math.inf, rounded))


def fmod(a: Any, b: Any) -> Any:
    """Take the remainder by Dekker's exact product. It is NaN where `fmod_is_out_of_reach`."""
    size, divisor = np.abs(a), _clip(np.abs(b), *_DIVISORS)
    dividend = _clip(size, _DIVISORS[0], _DIVISORS[1] * 2 * _WHOLE)
    quotient = np.minimum(np.floor(dividend / divisor), 2 * _WHOLE)
    product = quotient * divisor
    q_high, d_high = _leading_bits(quotient, 26), _leading_bits(divisor, 26)
    q_low, d_low = quotient - q_high, divisor - d_high
    error = q_high * d_high - product + q_high * d_low + q_low * d_high + q_low * d_low
    rest = dividend - product - error
    rest = np.where(rest < 0, rest + divisor, rest)  # the quotient was rounded up
    is_known = (size < math.inf) & (np.abs(b) > 0) & ~fmod_is_out_of_reach(a, b)
    return np.where(size < np.abs(b), a, np.where(is_known, _with_sign_of(a, rest), math.nan))


def fmod_by_whole_number(a: Any, b: Any) -> Any:
    """Take the remainder where the divisor is whole, and neither is 2**53 or more."""
    size = np.minimum(np.abs(a), 2 * _WHOLE)
    rest = size - np.floor(size / np.abs(b)) * np.abs(b)
    return np.where(size < 2 * _WHOLE, _with_sign_of(a, rest), math.nan)


def fmod_is_out_of_reach(a: Any, b: Any) -> Any:
    """Tell whether the remainder is a number that the two functions above cannot find."""
    size, divisor = np.abs(a), np.abs(b)
    is_odd_divisor = (divisor < _DIVISORS[0]) | (divisor > _DIVISORS[1])
    is_too_large = size >= np.minimum(divisor, 1) * (2 * _WHOLE)
    return (divisor > 0) & (size >= divisor) & (size < math.inf) & (is_odd_divisor | is_too_large)


def power(a: Any, b: Any, ordinary_power: Callable[[Any, Any], Any]) -> Any:
    """Follow C's `pow`, given one that need only be right for a finite base above zero."""
    size, is_whole = np.abs(a), np.floor(b) == b
    result = np.where(b == 1, size, ordinary_power(size, b))
    result = np.where(size == 0, np.where(b > 0, 0, math.inf), result)
    result = np.where(size == math.inf, np.where(b > 0, math.inf, 0), result)
    is_odd = is_whole & (np.floor(b / 2) * 2 != b)
    result = np.where(is_odd & ((a < 0) | (1 / a < 0)), -result, result)
    is_undefined = np.isnan(b) | ((a < 0) & (a > -math.inf) & ~is_whole)
    return np.where((b == 0) | (a == 1), 1, np.where(is_undefined, math.nan, result))


def exp2(x: Any) -> Any:
    return np.power(2, x)


def log2(x: Any) -> Any:
    return _logarithm(x, 2, largest_power=1023)


def log10(x: Any) -> Any:
    return _logarithm(x, 10, largest_power=307)


def log1p(x: Any) -> Any:
    """Correct the logarithm of the rounded sum by the share of x that the sum kept."""
    small = _clip(x, -0.5, 1)
    kept = 1 + small - 1
    return np.where(kept == 0, x, np.log(1 + x) * (small / kept))


def expm1(x: Any) -> Any:
    """Correct the difference by the share of x that the rounded power kept."""
    small = _clip(x, -1, 1)
    kept = np.log(np.exp(small))
    return np.where(kept == 0, x, (np.exp(x) - 1) * np.where(small == x, small / kept, 1))


def tanh(x: Any) -> Any:
    less_one = np.expm1(-2 * np.minimum(np.abs(x), 20))  # from 20 up, the result is 1
    return _with_sign_of(x, -less_one / (less_one + 2))


def arcsinh(x: Any) -> Any:
    size = np.abs(x)
    middling = _clip(size, 1e-9, 1e9)
    square = middling * middling
    result = np.log1p(middling + square / (1 + np.sqrt(1 + square)))
    result = np.where(size > 1e9, np.log(size) + math.log(2), result)
    return np.where(size < 1e-9, x, _with_sign_of(x, result))


def cbrt(x: Any) -> Any:
    """Take a power, and mend the error of its rounded exponent with a step of Newton's method."""
    size = np.abs(x)
    root = np.power(size, 1 / 3)
    mended = root - (root - size / (root * root)) / 3
    return np.where((size > 0) & (size < math.inf), _with_sign_of(x, mended), x)


def _logarithm(x: Any, base: int, largest_power: int) -> Any:
    """Take a logarithm that is a whole number at each power of its base."""
    nearly = np.log(x) / math.log(base)
    whole = np.floor(_clip(nearly, -largest_power, largest_power) + 0.5)
    return np.where(np.power(base, whole) == x, whole, nearly)


def _leading_bits(x: Any, n_bits: int) -> Any:
    """Round to that many significant bits, by Veltkamp's splitting."""
    scaled = x * (2.0 ** (53 - n_bits) + 1)
    return scaled - (scaled - x)


def _with_sign_of(x: Any, size: Any) -> Any:
    return np.where(x < 0, -size, np.where(x == 0, x, size))


def _clip(x: Any, low: float, high: float) -> Any:
    return np.minimum(np.maximum(x, low), high)


SUBSTITUTES: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (trunc, rint, float32, fmod, exp2, log2, log10, log1p, expm1)
} | {function.__name__: function for function in (tanh, arcsinh, cbrt)}
