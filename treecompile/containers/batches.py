"""Any container as a run of batches, each of which is named columns or a matrix."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treecompile.containers import arrow
from treecompile.containers.arrays import as_array, check_shape, is_sparse, refuse_path
from treecompile.containers.columns import Cells, cells_of
from treecompile.containers.names import Wanted
from treecompile.containers.rows import field_names, values_in_order
from treecompile.errors import require

_CELLS_PER_LIST = 2**19  # of the rows that are taken from an iterator at once
_FLOATS = np.dtype(np.float64), np.dtype(np.float32)


@dataclass(frozen=True)
class Columns:
    """The wanted columns, in order."""

    cells: list[Cells]
    n_rows: int
    # The list or array of objects that they came from, if it had no names.
    unnamed_rows: Sequence[Any] | NDArray[Any] | None = None
    is_arrow_table: bool = False  # or a polars frame, which a library reads in its own way

    @staticmethod
    def of_matrix(array: NDArray[Any]) -> "Columns":
        return Columns(list(map(cells_of, array.T)), len(array))


@dataclass(frozen=True)
class Matrix:
    """A numeric array with the wanted columns, in order."""

    array: NDArray[Any]
    is_named: bool = False  # it is a frame's


@dataclass(frozen=True)
class SparseMatrix:
    """A CSR matrix of SciPy's with the wanted columns, in order."""

    matrix: Any


Batch: TypeAlias = Columns | Matrix | SparseMatrix


def read_batches(data: Any, wanted: Wanted) -> Iterator[Batch]:
    """Read a container in one batch or, if it is a stream, in one or more of bounded size.

    Whatever has names is matched by name, and all else by position.
    """
    refuse_path(data)
    if isinstance(data, pd.DataFrame):
        yield _frame_batch(data, wanted)
    elif isinstance(data, list | tuple):
        yield _rows_batch(data, wanted)
    elif is_sparse(data):
        check_shape(data.shape, len(wanted.names))
        yield SparseMatrix(data.tocsr())
    elif arrow.offers_stream(data) and not isinstance(data, pd.Series):
        for table in arrow.wanted_tables(data, wanted):
            cells = list(map(cells_of, table.columns))
            yield Columns(cells, table.num_rows, is_arrow_table=arrow.is_whole_table(data))
    elif (names := column_names(data, wanted.names)) is not None:
        yield _columns_batch([data[names[place]] for place in wanted.places_in(names)])
    elif isinstance(data, Iterator) or hasattr(data, "fetchmany"):
        yield from _iterator_batches(data, wanted)
    else:
        yield _array_batch(as_array(data), wanted)


def column_names(data: Any, needed: Iterable[str] = ()) -> list[Any] | None:
    """List the columns of a dict of columns, a structured array or another library's frame.

    A dict is one of columns if it holds a column under each of the `needed` names that it has.
    """
    if isinstance(data, Mapping):
        values = [data[name] for name in needed if name in data] or list(data.values())
        return list(data) if values and all(map(_is_column, values)) else None
    if isinstance(data, np.ndarray):
        return list(data.dtype.names) if data.dtype.names and data.ndim == 1 else None
    return list(data.columns) if hasattr(type(data), "columns") else None


def _is_column(value: Any) -> bool:
    if isinstance(value, str | bytes | Mapping | set):
        return False
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) == 1


def _frame_batch(frame: pd.DataFrame, wanted: Wanted) -> Batch:
    places = wanted.places_in(frame.columns.tolist())
    # Making a Series of each column would take longer than the trees take on a thousand rows.
    array_at = getattr(frame, "_get_column_array", lambda place: frame.iloc[:, place].array)
    arrays = list(map(array_at, places))
    dtype = arrays[0].dtype
    is_floats = isinstance(dtype, np.dtype) and dtype in _FLOATS
    is_whole = places == list(range(frame.shape[1]))
    if is_floats and is_whole and all(array.dtype == dtype for array in arrays):
        return Matrix(frame.to_numpy(), is_named=True)
    return Columns(list(map(cells_of, arrays)), len(frame))


def _columns_batch(columns: list[Any]) -> Columns:
    lengths = sorted(set(map(len, columns)))
    require(len(lengths) == 1, f"The columns differ in length, from {lengths[0]} to {lengths[-1]}.")
    # pandas would pair such cells by their labels, and we pair them by position.
    indexes = [column.index for column in columns if isinstance(column, pd.Series)]
    require(
        all(index.equals(indexes[0]) for index in indexes),
        "The columns have different indexes. Pass pd.DataFrame(columns), which aligns them.",
    )
    return Columns(list(map(cells_of, columns)), lengths[0])


def _rows_batch(rows: Sequence[Any], wanted: Wanted) -> Batch:
    width = len(wanted.names)
    if not rows:
        return _array_batch(np.empty((0, width), object), wanted)
    is_named = field_names(rows[0]) is not None
    if not is_named and all(isinstance(row, np.ndarray) and row.shape == (width,) for row in rows):
        return _array_batch(as_array(np.ma.stack(rows)), wanted)
    array = as_array(values_in_order(rows, wanted))
    check_shape(array.shape, width)
    return Columns(list(map(cells_of, array.T)), len(rows), None if is_named else rows)


def _array_batch(array: NDArray[Any], wanted: Wanted) -> Batch:
    check_shape(array.shape, len(wanted.names))
    if array.dtype.kind in "biuf":
        return Matrix(array)
    return Columns(list(map(cells_of, array.T)), len(array), array)


def _iterator_batches(rows: Any, wanted: Wanted) -> Iterator[Batch]:
    """Read a generator of rows, or a database cursor, whose description names its columns."""
    description = getattr(rows, "description", None)
    places = description and wanted.places_in(column[0] for column in description)
    pending, n_rows = iter(rows), max(_CELLS_PER_LIST // len(wanted.names), 1)
    while True:
        some = list(islice(pending, n_rows))
        if places and some and field_names(some[0]) is None:
            yield _columns_batch([[row[place] for row in some] for place in places])
        else:
            yield _rows_batch(some, wanted)
        if len(some) < n_rows:
            return
