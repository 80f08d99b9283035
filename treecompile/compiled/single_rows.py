"""A single row in place of a table."""

import math
import struct
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from treecompile.ir import Feature
from treecompile.ir.inputs import takes_dtype


def as_one_row(data: Any) -> Any:
    """A table of one row if `data` is a single row, and else None."""
    if isinstance(data, pd.Series):
        return data.to_frame().T
    if isinstance(data, np.ndarray):
        return data[None] if data.ndim == 1 else None
    is_flat = isinstance(data, list | tuple) and data and pd.api.types.is_scalar(data[0])
    return [data] if is_flat or isinstance(data, Mapping) else None


class RowPacker:
    """A row by name as the bytes that the C takes, without the cost of a frame."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._pack = struct.Struct(f"{len(features)}d").pack
        names = [feature.name for feature in features]
        self._values = itemgetter(*names) if len(names) > 1 else lambda row: (row[names[0]],)
        self._doubtful_types = {
            kind
            for kind in (np.float32, np.float64)
            if not all(takes_dtype(feature, np.dtype(kind)) for feature in features)
        }
        self._codes = [
            (index, _Codes(feature)) for index, feature in enumerate(features) if feature.is_text
        ]

    def packed(self, row: Mapping[str, Any]) -> bytes | None:
        """None leaves the rarer kinds of value, and the wording of errors, to the general way."""
        try:
            values = self._values(row)
            if self._doubtful_types and not self._doubtful_types.isdisjoint(map(type, values)):
                return None
            if self._codes:
                values = list(values)
                for index, codes in self._codes:
                    values[index] = codes[values[index]]
            try:
                return self._pack(*values)
            except struct.error:
                return self._pack(*[math.nan if value is None else value for value in values])
        except (KeyError, TypeError, OverflowError, struct.error):
            return None


class _Codes(dict[Any, float]):
    def __init__(self, feature: Feature) -> None:
        super().__init__(feature.code_of)
        self._trims = feature.trims

    def __missing__(self, value: Any) -> float:
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return math.nan
        if isinstance(value, str):
            return self.get(value.strip(" "), -1) if self._trims else -1
        raise KeyError(value)
