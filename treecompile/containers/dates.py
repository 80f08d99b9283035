"""Dates and times as seconds since 1970-01-01, on a wall clock with no time zone."""

import re
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

MICROSECONDS = np.dtype("datetime64[us]")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?", re.ASCII)
ZONE = re.compile(r"(?<=\d) ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$")
_EPOCH = datetime(1970, 1, 1)


def seconds_of_dates(dates: NDArray[np.datetime64]) -> NDArray[np.float64]:
    """Count the seconds of each date, to the microsecond, with NaN for NaT."""
    ticks = dates.astype(MICROSECONDS).view(np.int64)
    # Far from 1970 a double is too coarse for 23:59:59.999999, which must stay on its own day.
    last_of_its_second = np.nextafter(ticks // 1_000_000 + 1, -np.inf)
    return np.where(np.isnat(dates), np.nan, np.minimum(ticks / 1e6, last_of_its_second))


def as_datetime64(value: Any) -> np.datetime64:
    """Read a date, a datetime or ISO 8601 text. A ValueError says what is wrong with all else."""
    if isinstance(value, str):
        text = value.strip()
        if ISO_DATE.fullmatch(text):
            try:
                return np.datetime64(text[:26], "us")
            except ValueError:
                raise ValueError("which is no day or time of the calendar") from None
        has_zone = ":" in text and ISO_DATE.fullmatch(ZONE.sub("", text))
        if not has_zone:
            raise ValueError("which is not written as 2024-01-31 or 2024-01-31 18:30:00")
    elif not isinstance(value, date | np.datetime64):
        raise ValueError(f"which is a {type(value).__name__} and no date")
    elif getattr(value, "tzinfo", None) is None:
        return np.datetime64(value).astype(MICROSECONDS)
    raise ValueError(
        "which has a time zone. Give the time with no zone, on the clock that training used"
    )


def seconds_of_date(value: Any) -> float:
    """Do for one value as the two functions above do, and quickly for the usual ones."""
    if isinstance(value, str) and len(value) <= 19 and ISO_DATE.fullmatch(value):
        with suppress(ValueError):  # which `as_datetime64` explains
            value = datetime.fromisoformat(value)
    elif type(value) is date:
        value = datetime(value.year, value.month, value.day)
    if type(value) is datetime and value.tzinfo is None and 1900 < value.year < 2200:
        return (value - _EPOCH).total_seconds()
    return float(seconds_of_dates(np.array([as_datetime64(value)]))[0])
