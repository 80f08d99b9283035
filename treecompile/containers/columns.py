"""The three forms of a column, and the ways to them from pandas, Arrow and Python's objects."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

_PYTHON_NUMBERS = {float, int, bool, type(None)}
_FIRST_OBJECTS = 256
_MISSING_TYPES = (type(None), type(pd.NA), type(pd.NaT), type(np.ma.masked))


@dataclass(frozen=True)
class Numbers:
    """A column of numbers or booleans, with NaN for missing."""

    values: NDArray[Any]
    dtype: np.dtype[Any] | None  # what the user holds them in; Python's own numbers have none


@dataclass(frozen=True)
class Dates:
    """A column of `datetime64` with no time zone, with NaT for missing."""

    values: NDArray[np.datetime64]


@dataclass(frozen=True)
class Coded:
    """A column of anything else, as its distinct values and each cell's position among them."""

    codes: NDArray[np.integer[Any]]  # -1 for missing
    values: list[Any]  # None for missing
    is_categorical: bool = False  # the user's own column has these codes


Cells: TypeAlias = Numbers | Dates | Coded


def cells_of(column: Any) -> Cells:
    """Read a column of pandas, Arrow, polars or numpy, or any sequence."""
    if isinstance(column, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return _from_pandas(column)
    if isinstance(column, np.ma.MaskedArray):
        return _from_objects(column.tolist())  # which gives None for a masked cell
    if isinstance(column, np.ndarray):
        return _from_numpy(column)
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return _from_arrow(column)
    if hasattr(column, "__arrow_c_stream__"):
        return _from_arrow(pa.chunked_array(column))
    return _from_objects(column)


def nulls_in(column: Any) -> set[str]:
    """Name the objects, such as None and NaN, that stand for a column's gaps in numpy."""
    if isinstance(column, pa.ChunkedArray):
        kind = column.type
        is_numbers = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        null = "NaN" if is_numbers else "None"
        if pa.types.is_dictionary(kind):  # numpy may then get one of its values
            null = "a null among categories"
        return {null} if column.null_count else set()
    gaps = column[pd.isna(column)]
    if column.dtype.kind in "biuf":
        return {"NaN"} if len(gaps) else set()
    objects = np.asarray(gaps, object)
    return {"NaN" if isinstance(gap, float | np.floating) else repr(gap) for gap in objects}


def is_arrow_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _from_numpy(array: NDArray[Any]) -> Cells:
    if array.dtype.kind in "biuf":
        return Numbers(array, array.dtype)
    if array.dtype.kind == "M":
        return Dates(array)
    if array.dtype.kind != "O":
        return _from_objects(array.tolist() if array.dtype.kind == "U" else list(array))
    return _from_shared_objects(array) or _from_objects(array)


def _from_shared_objects(array: NDArray[Any]) -> Coded | None:
    """Read a long column of text in which the same objects recur, as those of `read_csv` do.

    Their addresses then tell them apart, several times as fast as their texts would.
    """
    if len(array) < 4 * _FIRST_OBJECTS:
        return None
    first = array[:_FIRST_OBJECTS]
    if 2 * len(set(map(id, first))) > len(first) or str not in map(type, first):
        return None
    codes, addresses = pd.factorize(np.frombuffer(array.tobytes(), np.intp))
    a_row_of = np.empty(len(addresses), np.intp)
    a_row_of[codes] = np.arange(len(array))
    distinct = _from_objects(array[a_row_of])
    return Coded(distinct.codes[codes], distinct.values) if isinstance(distinct, Coded) else None


def _from_pandas(column: Any) -> Cells:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return _from_numpy(np.asarray(getattr(column, "values", column)))
    array = getattr(column, "array", column)
    if isinstance(array, pd.Categorical):
        return Coded(array.codes, array.categories.tolist(), is_categorical=True)
    if dtype.kind in "biuf":
        held_in = np.dtype(getattr(dtype, "numpy_dtype", dtype.type))
        return Numbers(array.to_numpy(np.float64, na_value=np.nan), held_in)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return _from_arrow(array.__arrow_array__())
    return _from_objects(array.to_numpy(object))


def _from_arrow(array: Any) -> Cells:
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    kind = array.type
    if pa.types.is_dictionary(kind):
        return Coded(_codes(array), array.dictionary.to_pylist(), is_categorical=True)
    if is_arrow_text(kind):
        encoded = array.dictionary_encode()
        return Coded(_codes(encoded), encoded.dictionary.to_pylist())
    if pa.types.is_decimal(kind):
        # Arrow's direct cast does not always give the nearest double.
        return Numbers(_as_numpy(array.cast(pa.string()).cast(pa.float64())), None)
    if pa.types.is_boolean(kind):
        return Numbers(_as_numpy(array.cast(pa.uint8())), np.dtype(bool))
    is_date = pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and kind.tz is None)
    if is_date or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return _from_numpy(_as_numpy(array))
    return _from_objects(array.to_pylist())


def _as_numpy(array: Any) -> NDArray[Any]:
    return array.to_numpy(zero_copy_only=False)


def _codes(dictionary_array: Any) -> NDArray[np.integer[Any]]:
    indices = dictionary_array.indices
    if indices.null_count:
        indices = indices.cast(pa.int64()).fill_null(-1)
    return indices.to_numpy()


def _from_objects(cells: Sequence[Any] | NDArray[Any]) -> Cells:
    try:
        if pd.api.types.infer_dtype(cells, skipna=True) == "string":
            return _from_arrow(pa.array(cells, pa.large_string(), from_pandas=True))
        if _PYTHON_NUMBERS.issuperset(map(type, cells)):
            return Numbers(np.array(cells, np.float64), None)
    except (OverflowError, UnicodeError, pa.ArrowException):
        pass  # such a cell stays as it is, for the caller to judge
    # The type is part of the key, since np.float32(1), 1.0 and True are all equal.
    code_of: dict[tuple[type, Any], int] = {}
    codes, values = np.empty(len(cells), np.intp), list[Any]()
    for row, cell in enumerate(cells):
        key = type(cell), cell if isinstance(cell, Hashable) else id(cell)
        codes[row] = code = code_of.setdefault(key, len(values))
        if code == len(values):
            values.append(None if is_missing(cell) else cell)
    return Coded(codes, values)


def is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating | np.datetime64):
        return bool(np.isnan(cell))
    return isinstance(cell, _MISSING_TYPES)
