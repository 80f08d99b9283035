"""Any container that has names as a whole pandas frame, for those who need all its columns."""

from typing import Any

import pandas as pd
import pyarrow as pa

from treecompile.containers import arrow
from treecompile.containers.arrays import as_array
from treecompile.containers.batches import column_names
from treecompile.containers.rows import field_names, field_values
from treecompile.errors import TreecompileError


def named_frame(data: Any) -> pd.DataFrame | None:
    """Convert a container to a frame, or give None if its columns have no names."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, list | tuple):
        names = [field_names(row) for row in data]
        if not data or None in names:
            return None
        pairs = zip(names, map(field_values, data), strict=True)
        return pd.DataFrame([dict(zip(keys or (), row, strict=True)) for keys, row in pairs])
    if arrow.offers_stream(data) and not isinstance(data, pd.Series):
        return _from_arrow(arrow.stream_of(data).read_all())
    if (columns := column_names(data)) is None:
        return None
    try:
        return pd.DataFrame({name: _for_pandas(data[name]) for name in columns})
    except ValueError as error:
        raise TreecompileError(f"The columns do not make a table: {error}.") from None


def converted_frame(data: Any) -> pd.DataFrame:
    """Convert a container that must have names to a frame."""
    frame = named_frame(data)
    if frame is None:
        raise TreecompileError(f"Expected a table with named columns, not {type(data).__name__}.")
    return frame


def arrow_table(data: Any) -> Any:
    """Convert a container that must have names to an Arrow table, with no index of pandas."""
    if not isinstance(data, pd.DataFrame | pd.Series) and arrow.offers_stream(data):
        return arrow.stream_of(data).read_all()
    frame = converted_frame(data)
    names = list(map(str, frame.columns))
    return pa.table([_to_arrow(str(name), cells) for name, cells in frame.items()], names=names)


def _to_arrow(name: str, column: "pd.Series[Any]") -> Any:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        kinds = " and ".join(sorted({type(value).__name__ for value in column.dropna()}))
        raise TreecompileError(
            f"The column {name!r} holds {kinds} values. Convert it to all numbers, all text, all "
            "booleans or all dates."
        ) from None


def _from_arrow(table: Any) -> pd.DataFrame:
    for place, name in enumerate(table.column_names):
        table = table.set_column(place, name, arrow.in_usual_form(table.column(place)))
    return table.to_pandas(date_as_object=False)


def _for_pandas(column: Any) -> Any:
    if isinstance(column, list | tuple | range | pd.Series | pd.api.extensions.ExtensionArray):
        return column
    if isinstance(column, pa.Array):
        return column.to_pandas()
    if hasattr(column, "__arrow_c_stream__"):
        return pa.chunked_array(column).to_pandas()
    return as_array(column)
