"""One row by name, as the bytes that the C takes, without the cost of a frame."""

import math
import struct
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from treecompile.ir import Feature
from treecompile.ir.inputs import bind


class RowPacker:
    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._pack = struct.Struct(f"{len(features)}d").pack
        names = [feature.name for feature in features]
        self._values = itemgetter(*names) if len(names) > 1 else lambda row: (row[names[0]],)
        self._codes = [
            (index, _Codes(feature.code_of))
            for index, feature in enumerate(features)
            if feature.is_text
        ]

    def packed(self, row: Mapping[str, Any]) -> bytes:
        try:
            values = self._values(row)
            if self._codes:
                values = list(values)
                for index, codes in self._codes:
                    values[index] = codes[values[index]]
            try:
                return self._pack(*values)
            except struct.error:
                return self._pack(*[math.nan if value is None else value for value in values])
        except (KeyError, TypeError, OverflowError, struct.error):
            # The general way takes the rarer kinds of value, and words the errors.
            return bind(self._features, [row]).tobytes()


class _Codes(dict[Any, float]):
    def __missing__(self, value: Any) -> float:
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return math.nan
        if isinstance(value, str):
            return -1
        raise KeyError(value)
