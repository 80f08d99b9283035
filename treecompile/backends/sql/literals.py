"""Doubles written so that each engine reads them back bit for bit."""

import math
from decimal import Decimal

from treecompile.backends.spelling import number

_SAFE_BINARY_EXPONENT = 256
_POWER_STEP = 62  # 2**62 is still an integer literal


def with_exponent(value: float) -> str:
    """Without an exponent, most engines read a number as a decimal."""
    text = number(value)
    return text if "e" in text else f"{text}e0"


def sqlite_double(value: float) -> str:
    """SQLite before 3.47 rounds twice as it parses, and errs more at extreme exponents."""
    exponent = math.frexp(value)[1]
    if abs(exponent) > _SAFE_BINARY_EXPONENT:
        steps = int(exponent / _POWER_STEP)
        scaling = f" {'*' if steps > 0 else '/'} {2**_POWER_STEP}" * abs(steps)
        return f"({sqlite_double(math.ldexp(value, -_POWER_STEP * steps))}{scaling})"
    shortest = repr(float(value) + 0.0)
    # A second rounding only harms a decimal that lies nearly halfway to the next double.
    gap = math.ulp(math.nextafter(value, 0))
    is_safe = abs(Decimal(shortest) - Decimal(value)) <= Decimal(0.47 * gap)
    return shortest if is_safe else f"{value:.17e}"
