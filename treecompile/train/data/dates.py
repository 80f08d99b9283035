"""Dates as inputs: the moment itself, and the parts of it in which labels tend to repeat."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from treecompile.containers.dates import ISO_DATE, MICROSECONDS, as_datetime64, seconds_of_dates
from treecompile.errors import TreecompileError
from treecompile.ir import Feature
from treecompile.ir.arrays import Floats
from treecompile.ir.derived import Derived
from treecompile.ir.program import composites

_PARTS = (composites.month, composites.weekday, composites.hour)


def are_iso_dates(texts: Sequence[str]) -> bool:
    return len(texts) > 0 and all(ISO_DATE.fullmatch(text.strip()) for text in texts)


def seconds_of(column: pd.Series[Any], about: str) -> Floats:
    """Count the seconds since 1970 of dates, datetimes or ISO 8601 text, with NaN for missing."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M":
        return seconds_of_dates(column.to_numpy())
    codes, values = pd.factorize(column)
    dates = np.full(len(values) + 1, "NaT", MICROSECONDS)
    for index, value in enumerate(values.tolist()):
        try:
            dates[index] = as_datetime64(value)
        except ValueError as problem:
            raise TreecompileError(f"{about} holds {value!r}, {problem}.") from None
    return seconds_of_dates(dates)[codes]


def date_parts(features: Sequence[Feature], encoded: Floats) -> Derived:
    """Derive the month, weekday and hour of each date, but only those that vary among the rows."""
    dates = [index for index, feature in enumerate(features) if feature.is_date]
    if not dates:
        return Derived()
    builder, names = Derived.builder(len(features)), {feature.name for feature in features}
    columns, values = [], []
    for index in dates:
        present = encoded[:, index][~np.isnan(encoded[:, index])]
        for part in _PARTS:
            if present.size and np.ptp(part(present)):
                name = f"{part.__name__}({features[index].name})"
                while name in names:
                    name += "_"
                names.add(name)
                columns.append(Feature(name))
                values.append(builder.inputs[index].apply(part.__name__))
    return Derived.of(columns, values)
