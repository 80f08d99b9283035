"""Single rows and small tables, for which the fixed cost of reading by columns would dominate."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from treecompile.containers.arrow import index_columns, is_polars, is_whole_table
from treecompile.containers.batches import column_names
from treecompile.containers.rows import field_names

_MOST_CELLS = 1500  # past this many, reading by columns is quicker
_MOST_ARROW_ROWS = 16


def table_of_one_row(data: Any, names: Sequence[str]) -> Any:
    """Put `data` in a table if it is a single row, and else give None."""
    if isinstance(data, pd.Series):
        return data.to_frame().T
    if isinstance(data, np.ndarray):
        return data[None] if data.ndim == 1 and not data.dtype.names else None
    if isinstance(data, Mapping):
        return [data] if column_names(data, names) is None else None
    if isinstance(data, list | tuple):
        is_flat = len(data) > 0 and _is_cell(data[0])
        return [data] if is_flat or field_names(data) else None
    is_table = hasattr(type(data), "columns") or hasattr(type(data), "__arrow_c_stream__")
    return [data] if not is_table and field_names(data) else None


def _is_cell(value: Any) -> bool:
    return value is np.ma.masked or (pd.api.types.is_scalar(value) and not field_names(value))


def small_table(
    data: Any, *, may_bind_in_order: bool
) -> tuple[tuple[Any, ...], Sequence[Sequence[Any]]] | None:
    """Give the column names and the rows of a small frame, and None for anything else."""
    if not (isinstance(data, pd.DataFrame) or is_whole_table(data)):
        return None
    n_rows, n_columns = data.shape
    if not 0 < n_rows * n_columns <= _MOST_CELLS:
        return None
    if isinstance(data, pd.DataFrame):
        rows = [data.iloc[0].tolist()] if n_rows == 1 else data.to_numpy(object).tolist()
        return tuple(data.columns.tolist()), rows
    if is_polars(data):
        return tuple(data.columns), data.rows()
    names = data.schema.names
    if n_rows > _MOST_ARROW_ROWS or (may_bind_in_order and index_columns(data.schema)):
        return None
    columns = [column.to_pylist() for column in data.columns]
    return tuple(names), list(zip(*columns, strict=True))
