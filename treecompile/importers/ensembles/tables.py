"""One table that all the members of an ensemble take, for the check at load."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from treecompile.importers.source import Source


def one_table(tables: Sequence[tuple[Source, Any]], names: Sequence[str]) -> Any:
    """Merge the tables that the members would each be given alone. `names` are of the features."""
    frames = [table for _, table in tables if isinstance(table, pd.DataFrame)]
    if not frames:
        return tables[0][1]
    whole = max(frames, key=_count_spaced_names).copy()
    # LightGBM's table has underscores for spaces, which the other members would not take.
    spaced = {name.replace(" ", "_"): name for name in names}
    whole = whole.rename(columns={k: name for k, name in spaced.items() if k not in names})
    versions: dict[int, list[pd.Series[Any]]] = {}
    for source, table in tables:
        for place, column in _columns_read(source, table).items():
            versions.setdefault(place, []).append(column)
    integers = {place for source, _ in tables for place in source.integer_columns}
    for place, columns in versions.items():
        column = _one_column(columns)
        whole.isetitem(place, (_as_integers(column) if place in integers else column).array)
    return whole


def _count_spaced_names(table: pd.DataFrame) -> int:
    return sum(" " in str(name) for name in table.columns)


def _columns_read(source: Source, table: Any) -> dict[int, "pd.Series[Any]"]:
    """Give the columns that hold a member's features, by their places."""
    frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table).infer_objects()
    places = range(frame.shape[1]) if source.read_columns is None else source.read_columns
    columns = {place: frame.iloc[:, place].reset_index(drop=True) for place in places}
    # CatBoost's table spells an unseen category as text, if it is no integer.
    return columns | {
        place: pd.to_numeric(column)
        for place, column in columns.items()
        if place in source.integer_columns and column.dtype == object
    }


def _as_integers(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Convert a column of floats. An unseen category that is no integer becomes one."""
    if column.dtype.kind != "f":
        return column
    return column.where((column % 1 == 0) & (column.abs() < 2**53), 2**53).astype("int64")


def _one_column(versions: Sequence["pd.Series[Any]"]) -> "pd.Series[Any]":
    """Keep every value, since a member may have blanked those that it does not know.

    The column has a category dtype if any member needs one.
    """
    # A member that takes floats takes integers too, but not the other way round.
    fullest = max(versions, key=lambda column: (column.count(), column.dtype.kind != "f"))
    typed = next((column for column in versions if column.dtype == "category"), None)
    if typed is None or typed.count() == fullest.count():
        return fullest if typed is None else typed
    unknown = fullest[typed.isna()].dropna().unique().tolist()
    return fullest.astype(object).astype(typed.cat.add_categories(unknown).dtype)
