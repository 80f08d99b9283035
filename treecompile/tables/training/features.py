"""The columns that a model learns from: the kind of each, and the notes that say so."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, TypeAlias

import pandas as pd

from treecompile.errors import listing, option
from treecompile.ir import Feature
from treecompile.tables import kinds
from treecompile.tables.cells.column import Column
from treecompile.tables.training.identifiers import identifies_rows, is_free_text
from treecompile.tables.wording import option_listing

Reader: TypeAlias = Callable[[Column], kinds.Typed]

_KIND_NAMES = {"f": "Numbers", "M": "Dates"}


def reader_like(feature: Feature) -> Reader:
    """Choose the way to read a column that gives it the kind that it had in an earlier model."""
    if feature.is_date:
        return as_dates
    if feature.ordered:
        return partial(kinds.as_categories, order=list(map(str, feature.words)))
    if feature.is_text:
        return kinds.as_text
    return kinds.as_categories if feature.is_category else _as_numbers_again


def _as_numbers_again(column: Column) -> kinds.Typed:
    return kinds.as_numbers(column, _as_text_remedy(column))


def as_dates(column: Column) -> kinds.Typed:
    return kinds.Typed(pd.Series(column.dates()))


def read_features(
    columns: Mapping[int, Column], readers: Mapping[int, Reader], labels: "pd.Series[Any]"
) -> tuple[dict[str, kinds.Typed], list[str]]:
    """Type the features, by name, and write notes on the columns that are left out.

    A column with no reader of its own is judged by its cells.
    """

    @cache
    def n_distinct_rows() -> int:
        cells = pd.DataFrame({place: column.cells for place, column in columns.items()})
        return len(cells.drop_duplicates())

    features, left_out = {}, defaultdict(list)
    for place, column in columns.items():
        name = column.name
        if place in readers:
            typed = readers[place](column)
        elif _is_dates(column):
            typed = as_dates(column)
        elif reason := _fault_of_text(column):
            left_out[reason].append(name)
            continue
        else:
            typed = kinds.infer(column, _as_text_remedy(column))
            is_alone = len(columns) == 1  # then it is what the user wants to learn from
            if not is_alone and identifies_rows(name, typed.values, labels, n_distinct_rows):
                left_out[f"row numbers or identifiers; {option('numeric')} keeps them"].append(name)
                continue
        if typed.values.count():
            features[name] = typed
        else:
            left_out["no values"].append(name)
    return features, [f"Left out {listing(names)}: {why}." for why, names in left_out.items()]


def read_time(column: Column) -> kinds.Typed:
    """Read the column that puts the rows in order, which holds dates or else numbers."""
    is_dates = column.is_dates or (kinds.is_text(column) and kinds.holds_dates(column))
    return as_dates(column) if is_dates else kinds.infer(column, "")


def _is_dates(column: Column) -> bool:
    return column.declared_order is None and column.is_dates


def _fault_of_text(column: Column) -> str | None:
    """Say why a model should not learn from a column of text, and how to proceed."""
    if not kinds.is_text(column):
        return None
    if kinds.holds_dates(column):
        return (
            "dates with a time zone, a short year or an unusual spelling; remove the zone, "
            f"or name the spelling with {option('date_format')}"
        )
    if is_free_text(column):
        return f"identifiers or free text; {option('categorical')} keeps them"
    return None


def _as_text_remedy(column: Column) -> str:
    return f", or {option_listing('categorical', column.name)} if the column is text"


def kind_notes(features: Mapping[str, kinds.Typed]) -> list[str]:
    """List the features by kind."""
    names = defaultdict(list)
    for name, typed in features.items():
        dtype = typed.values.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            names["Ordered categories" if dtype.ordered else "Categories"].append(name)
        else:
            names[_KIND_NAMES.get(dtype.kind, "Booleans")].append(name)
    notes = [f"{kind} ({len(group)}): {listing(group, 5)}." for kind, group in names.items()]
    if gaps := [name for name, typed in features.items() if typed.values.hasnans]:
        notes.append(f"With missing values ({len(gaps)}): {listing(gaps, 5)}.")
    return notes


def reading_notes(columns: Mapping[str, kinds.Typed]) -> list[str]:
    """Say how the cells that were not plain were read."""
    names = defaultdict(list)
    for name, typed in columns.items():
        for remark in filter(None, [typed.caller_note, *typed.remarks]):
            names[remark].append(name)
    return [f"In {listing(group, 3)}: {remark}." for remark, group in names.items()]
