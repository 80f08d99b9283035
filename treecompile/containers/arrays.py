"""Arrays and sparse matrices, whose columns go by position."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treecompile.errors import TreecompileError, require


def is_sparse(data: Any) -> bool:
    return hasattr(data, "tocsr")


def is_sparse_frame(data: Any) -> bool:
    """Tell whether it is a frame with sparse columns, which a library may make a matrix of."""
    if not isinstance(data, pd.DataFrame):
        return False
    # `dtypes` makes a Series, which takes as long as a small frame does to score.
    quick_way = getattr(getattr(data, "_mgr", None), "get_dtypes", None)
    return pd.SparseDtype in map(type, quick_way() if quick_way else data.dtypes)


def as_array(data: Any) -> NDArray[Any]:
    """Turn rows into a dense array, with NaN for a masked cell."""
    refuse_path(data)
    require(not is_sparse(data), "This takes dense rows, and not a sparse matrix.")
    if isinstance(data, list | tuple) and any(isinstance(row, np.ma.MaskedArray) for row in data):
        data = [as_array(row) for row in data]
    if isinstance(data, np.ma.MaskedArray):
        if not has_masked_cells(data):
            return np.asarray(data)
        if data.dtype.kind != "f":
            data = data.astype(np.float64 if data.dtype.kind in "biu" else object)
        return np.asarray(data.filled(np.nan))
    try:
        # Left to itself, numpy would turn the numbers of a mixed list into text.
        return np.asarray(data, dtype=None if hasattr(data, "__array__") else object)
    except ValueError:
        raise TreecompileError("The rows are not all of one length.") from None


def refuse_path(data: Any) -> None:
    require(not isinstance(data, str | os.PathLike), "Pass the rows themselves, not a file's name.")


def has_masked_cells(data: Any) -> bool:
    """Tell whether a masked array, or a list of masked rows, hides any cell."""
    if isinstance(data, list | tuple):
        is_of_arrays = len(data) > 0 and isinstance(data[0], np.ndarray)
        return is_of_arrays and any(map(has_masked_cells, data))
    if not isinstance(data, np.ma.MaskedArray):
        return False
    return bool(np.ascontiguousarray(data.mask).view(bool).any())  # a record has one for each field


def check_shape(shape: tuple[int, ...], width: int) -> None:
    if len(shape) != 2 or shape[1] != width:
        hint = " Put a single row in a list." if len(shape) < 2 else ""
        raise TreecompileError(
            f"Expected a frame, or rows of {width} values each, but got shape {shape}.{hint}"
        )


def dense_blocks(
    matrix: Any, absent: NDArray[Any], n_rows: int, chosen: Sequence[int] | None = None
) -> Iterator[NDArray[Any]]:
    """Spread a CSR matrix, or its `chosen` columns, over dense blocks of `n_rows`.

    `absent` has each column's number for an entry that is left out. All blocks share one array, in
    which only the stored entries are written and then taken out again. So the work follows their
    number, however wide the matrix is.
    """
    height, width = min(n_rows, matrix.shape[0]), len(absent if chosen is None else chosen)
    kept = slice(None) if chosen is None else np.array(chosen)
    # Columns that lay a power of two apart would compete for the same few lines of the cache.
    stride = height + height // 32
    column_starts = np.full(len(absent), width * stride)  # a spare column takes all the others
    column_starts[kept] = np.arange(width) * stride
    dtype = np.float32 if matrix.dtype == np.float32 else np.float64
    cells: NDArray[Any] = np.zeros((width + 1) * stride, dtype)
    block = cells[: width * stride].reshape(width, stride).T
    fills, has_fills = absent[kept], bool(absent.any())
    block[:, fills != 0] = fills[fills != 0]
    for start in range(0, max(matrix.shape[0], 1), n_rows):
        ends = matrix.indptr[start : start + n_rows + 1]
        entries = slice(ends[0], ends[-1])
        columns = matrix.indices[entries]
        places = column_starts.take(columns) + np.arange(len(ends) - 1).repeat(np.diff(ends))
        cells[places] = matrix.data[entries]
        yield block[: len(ends) - 1]
        cells[places] = absent.take(columns) if has_fills else 0
