"""One table that all the members of an ensemble take, for the check at load."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from treecompile.importers.source import Source


def one_table(tables: Sequence[tuple[Source, Any]]) -> Any:
    """Merge the tables that the members would each be given alone."""
    frames = [(source, table) for source, table in tables if isinstance(table, pd.DataFrame)]
    if not frames:
        return tables[0][1]
    # LightGBM's table has underscores for spaces, which the other members would not take.
    whole = max((table for _, table in frames), key=_count_spaced_names).copy()
    for place in range(whole.shape[1]):
        versions = [
            table.iloc[:, place]
            for source, table in frames
            if source.read_columns is None or place in source.read_columns
        ]
        if versions:
            whole.isetitem(place, _one_column(versions).array)
    return whole


def _count_spaced_names(table: pd.DataFrame) -> int:
    return sum(" " in str(name) for name in table.columns)


def _one_column(versions: Sequence["pd.Series[Any]"]) -> "pd.Series[Any]":
    """Keep every value, since a member may have blanked those that it does not know.

    The column has a category dtype if any member needs one.
    """
    fullest = max(versions, key=lambda column: column.count())
    typed = next((column for column in versions if column.dtype == "category"), None)
    if typed is None or typed.count() == fullest.count():
        return fullest if typed is None else typed
    unknown = fullest[typed.isna()].dropna().unique().tolist()
    return fullest.astype(object).astype(typed.cat.add_categories(unknown).dtype)
