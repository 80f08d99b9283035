"""Operators that are made of simpler ones.

Each is a plain numpy function. On arrays it is the reference. On a builder's values it adds the
simpler operations, so a language needs no spelling of its own for any of them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

SECONDS_PER_DAY = 86_400
_DAYS_PER_ERA = 146_097  # of 400 years, after which the calendar repeats
_DAYS_BEFORE_1970 = 719_468  # counted from 1 March of the year 0


def logistic(z: Any) -> Any:
    return 1 / (1 + np.exp(-z))


def softplus(z: Any) -> Any:
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


def signed_square(z: Any) -> Any:
    return z * np.abs(z)


def step(z: Any) -> Any:
    return np.where(z > 0, 1.0, 0.0)


def isolation(z: Any) -> Any:
    """Compute one minus an isolation forest's anomaly score, from the normalised path length."""
    return 1 - np.exp2(-z)


def softmax(scores: Any) -> Any:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


# A date is the seconds since 1970-01-01. Every quotient below is of whole numbers that are far
# under 2**53, so its floor is exact.


def year(date: Any) -> Any:
    march_year, day = _year_and_day_from_march(date)
    return march_year + _quotient(day, 306)  # January begins 306 days after 1 March


def month(date: Any) -> Any:
    months_since_march = _quotient(5 * _year_and_day_from_march(date)[1] + 2, 153)
    return _remainder(months_since_march + 2, 12) + 1


def day(date: Any) -> Any:
    """Compute the day of the month, from 1."""
    days_since_march = _year_and_day_from_march(date)[1]
    months_since_march = _quotient(5 * days_since_march + 2, 153)
    return days_since_march - _quotient(153 * months_since_march + 2, 5) + 1


def day_of_year(date: Any) -> Any:
    before = year(date) - 1
    leap_days = _quotient(before, 4) - _quotient(before, 100) + _quotient(before, 400)
    first_day = 365 * before + leap_days - 719_162  # the days from the year 1 to 1970
    return _days(date) - first_day + 1


def weekday(date: Any) -> Any:
    """Compute the day of the week, with Monday as 0. 1970 began on a Thursday."""
    return _remainder(_days(date) + 3, 7)


def hour(date: Any) -> Any:
    return _remainder(_quotient(np.floor(date), 3600), 24)


def minute(date: Any) -> Any:
    return _remainder(_quotient(np.floor(date), 60), 60)


def second(date: Any) -> Any:
    return _remainder(np.floor(date), 60)


def _days(date: Any) -> Any:
    return _quotient(np.floor(date), SECONDS_PER_DAY)


def _year_and_day_from_march(date: Any) -> tuple[Any, Any]:
    """Count years that begin on 1 March, so that a leap day comes last, and the days into one."""
    days = _days(date) + _DAYS_BEFORE_1970
    century = _quotient(4 * days + 3, _DAYS_PER_ERA)
    day_of_century = days - _quotient(_DAYS_PER_ERA * century, 4)
    year_of_century = _quotient(4 * day_of_century + 3, 1461)  # the days of four years
    return 100 * century + year_of_century, day_of_century - _quotient(1461 * year_of_century, 4)


def _quotient(number: Any, divisor: int) -> Any:
    return np.floor(number / divisor)


def _remainder(number: Any, divisor: int) -> Any:
    return number - _quotient(number, divisor) * divisor


LINK_FUNCTIONS: list[Callable[[Any], Any]] = [logistic, softplus, isolation, softmax]
EXACT_LINK_FUNCTIONS: list[Callable[[Any], Any]] = [signed_square, step]
DATE_PARTS: list[Callable[[Any], Any]] = [
    *(year, month, day, day_of_year, weekday),
    *(hour, minute, second),
]
