"""Python's own rows as the bytes that the C takes, without the cost of making columns.

This covers the usual values only. For all else it gives None, which leaves the rarer kinds of
value and the wording of errors to `ir.predicting.binding`.
"""

import math
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from treecompile.containers.arrays import is_sparse_frame
from treecompile.containers.columns import is_missing
from treecompile.containers.dates import seconds_of_date
from treecompile.containers.few_rows import small_table
from treecompile.containers.names import Wanted
from treecompile.containers.rows import items_getter, reader_for_class
from treecompile.ir import Feature, Model
from treecompile.ir.date_formats import is_misread
from treecompile.ir.predicting import inputs

_UNUSUAL = (KeyError, TypeError, AttributeError, OverflowError, ValueError, struct.error)
# `struct` would take an array of one number for that number.
SCALARS = {
    float,
    int,
    bool,
    str,
    type(None),
    np.float64,
    np.float32,
    np.int64,
    np.str_,
    date,
    datetime,
}


class Packer:
    """Packs the rows of one model as doubles, one row after another."""

    def __init__(self, model: Model) -> None:
        features = model.features
        self._wanted = Wanted(model.feature_names, model.positional, model.is_imported)
        self._pack = struct.Struct(f"{len(features)}d").pack
        self._by_name = items_getter(model.feature_names)
        self._lookups = [
            (index, _TextCodes(feature) if feature.is_text else _DateSeconds(feature))
            for index, feature in enumerate(features)
            if feature.is_text or feature.is_date
        ]
        self._doubtful_types = {
            kind
            for kind in (np.float32, np.float64)
            if not all(inputs.takes_dtype(feature, np.dtype(kind)) for feature in features)
        }
        self._renumbered = [
            (index, dict(enumerate(feature.categories)))
            for index, feature in enumerate(features)
            if feature.takes_codes and not inputs.codes_are_values(feature)
        ]
        self._rounds_lists = not self._lookups and any(f.rounded_arrays != "none" for f in features)
        # The cells of a frame tell neither its dtypes nor which columns are categorical.
        self._tells_nulls_apart = any(f.null != "any" for f in features)
        self._needs_columns = self._tells_nulls_apart or any(f.dtype_matters for f in features)
        self._minds_sparse_frames = model.binder.minds_sparse_frames
        self._unnamed_codes = [f.name for f in features if f.takes_codes and not f.is_category]
        self._readers: dict[type, Callable[[Any], Sequence[Any]] | None] = {dict: self._by_name}
        self._getter_for = lru_cache(16)(lambda names: items_getter(self._wanted.places_in(names)))

    def dict_row(self, row: Mapping[str, Any]) -> bytes | None:
        try:
            values = self._by_name(row)
            return self._packed(values) if type(values[0]) in SCALARS else None
        except _UNUSUAL:
            return None

    def other_row(self, row: Any) -> bytes | None:
        """Pack a single row that is a flat list, a named tuple or an object."""
        if isinstance(row, list | tuple) and not (row and type(row[0]) in SCALARS):
            return None
        return self.rows([row])

    def rows(self, rows: Sequence[Any]) -> bytes | None:
        """Pack a list of rows that are all of one class."""
        kind = type(rows[0])
        try:
            if len(rows) > 1 and len(set(map(type, rows))) > 1:
                return None
            if self._tells_nulls_apart and kind in (list, tuple) and _has_nulls(rows):
                return None
            if kind is list or kind is tuple:
                return self._unnamed(rows)
            if kind not in self._readers:
                self._readers[kind] = reader_for_class(rows[0], self._wanted)
            reader = self._readers[kind]
            return reader and b"".join(map(self._packed, map(reader, rows)))
        except _UNUSUAL:
            return None

    def frame(self, data: Any) -> bytes | None:
        """Pack a small frame of pandas, polars or Arrow."""
        if self._needs_columns or (self._renumbered and not isinstance(data, pd.DataFrame)):
            return None
        if (table := small_table(data, may_bind_in_order=self._wanted.positional)) is None:
            return None
        if self._unnamed_codes and not _is_all_numbers(data):
            return None
        if self._minds_sparse_frames and is_sparse_frame(data):
            return None
        names, rows = table
        try:
            return b"".join(map(self._packed, map(self._getter_for(names), rows)))
        except _UNUSUAL:
            return None

    def codes(self, rows: Iterable[list[Any]]) -> bytes | None:
        """Pack the rows of a float array that holds the codes of numbered categories."""
        packed = []
        for row in rows:
            for index, category_at in self._renumbered:
                if row[index] in category_at:
                    row[index] = category_at[row[index]]
                elif not math.isnan(row[index]):
                    return None
            packed.append(self._pack(*row))
        return b"".join(packed)

    def _unnamed(self, rows: Sequence[Sequence[Any]]) -> bytes | None:
        if self._renumbered and not self._lookups:
            return None
        if len(rows[0]) != len(self._wanted.names) or len(set(map(len, rows))) > 1:
            return None
        if not self._rounds_lists:
            return b"".join(map(self._packed, rows))
        # One float, and nothing but numbers, makes an array that the library does not round.
        kinds = {type(value) for row in rows for value in row}
        is_float = float in kinds and kinds <= {float, int, bool}
        return b"".join([self._pack(*row) for row in rows]) if is_float else None

    def _packed(self, values: Sequence[Any]) -> bytes:
        if self._doubtful_types and not self._doubtful_types.isdisjoint(map(type, values)):
            raise TypeError
        if self._lookups:
            values = list(values)
            for index, lookup in self._lookups:
                values[index] = lookup[values[index]]
        try:
            return self._pack(*values)
        except struct.error:
            return self._pack(*[math.nan if v is None or v is pd.NA else v for v in values])


class _TextCodes(dict[Any, float]):
    """The number for each value of a text feature."""

    def __init__(self, feature: Feature) -> None:
        super().__init__({text: float(code) for text, code in feature.code_of.items()})
        self[None] = math.nan
        self._trims = feature.trims

    def __missing__(self, value: Any) -> float:
        if isinstance(value, str):
            return self.get(value.strip(" ") if self._trims else value, inputs.UNSEEN_TEXT)
        if is_missing(value):
            return math.nan
        raise KeyError(value)


class _DateSeconds(dict[Any, float]):
    """The number for each value of a date feature."""

    def __init__(self, feature: Feature) -> None:
        self._formats = feature.date_formats

    def __missing__(self, value: Any) -> float:
        if self._formats is not None and is_misread(value, self._formats):
            raise KeyError(value)
        return math.nan if is_missing(value) else seconds_of_date(value)


def _has_nulls(rows: Sequence[Any]) -> bool:
    return any(cell is None or cell != cell for row in rows for cell in row)


def _is_all_numbers(data: Any) -> bool:
    return isinstance(data, pd.DataFrame) and all(dtype.kind in "biuf" for dtype in data.dtypes)
