"""Rows that carry their own names: mappings, named tuples, database rows and objects."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
import pandas as pd

from treecompile.containers.names import Wanted
from treecompile.errors import TreecompileError, require

_RENAMED = re.compile(r"_\d+")  # what `itertuples` calls a column such as "Monthly Charges"


def field_names(row: Any) -> tuple[Any, ...] | None:
    """List the names that a row gives its values, or None if it gives none."""
    if type(row) in (list, tuple):
        return None
    if isinstance(row, pd.Series) and isinstance(row.index, pd.RangeIndex):
        return None
    if isinstance(row, np.ndarray | np.generic):
        return row.dtype.names
    if is_record(row):
        return tuple(_attributes(row))
    if hasattr(type(row), "keys"):  # a mapping, a pandas row, sqlite3.Row...
        return tuple(row.keys())
    if hasattr(row, "cursor_description"):  # pyodbc
        return tuple(column[0] for column in row.cursor_description)
    names = getattr(row, "_fields", None) or getattr(row, "__fields__", None)  # the second: Spark
    return names and tuple(names)


def is_record(row: Any) -> bool:
    """Tell whether a row is an object whose attributes hold its values."""
    if dataclasses.is_dataclass(row) or hasattr(type(row), "model_fields"):
        return not isinstance(row, type)
    is_collection = hasattr(type(row), "__getitem__") or hasattr(type(row), "__iter__")
    return hasattr(row, "__dict__") and not is_collection and not callable(row)


def field_values(row: Any) -> Sequence[Any]:
    """List the values of a row that has names, in the order of `field_names`."""
    if isinstance(row, Mapping):
        return list(row.values())
    if is_record(row):
        return [getattr(row, attribute) for attribute in _attributes(row).values()]
    return list(row)


def values_in_order(rows: Iterable[Any], wanted: Wanted) -> list[Any]:
    """Put the values of rows that have names in the wanted order. Others stay as they are."""

    @cache
    def places_of(names: tuple[Any, ...], is_mapping: bool) -> list[int]:
        if is_mapping:  # whose order of keys means nothing
            return _places_in_row(names, Wanted(wanted.names))
        return _places_in_tuple(names, wanted)

    ordered, n_unnamed = [], 0
    for row in rows:
        if type(row) is dict and all(map(row.__contains__, wanted.names)):
            ordered.append(list(map(row.__getitem__, wanted.names)))
        elif (names := field_names(row)) is None:
            ordered.append(row)
            n_unnamed += 1
        else:
            places = places_of(names, isinstance(row, Mapping))
            ordered.append(list(map(field_values(row).__getitem__, places)))
    require(n_unnamed in (0, len(ordered)), "Some rows have names and others have none.")
    return ordered


def reader_for_class(row: Any, wanted: Wanted) -> Callable[[Any], Sequence[Any]] | None:
    """Make a function that gives the wanted values of any row of this one's class.

    There is none unless the class itself fixes the names, as a named tuple or a dataclass does.
    """
    kind = type(row)
    if issubclass(kind, tuple) and isinstance(getattr(kind, "_fields", None), tuple):
        return items_getter(_places_in_tuple(row._fields, wanted))
    if dataclasses.is_dataclass(kind) or hasattr(kind, "model_fields"):
        attribute_of = _attributes(row)
        if all(name in attribute_of for name in wanted.names):
            attributes = [attribute_of[name] for name in wanted.names]
            if len(attributes) > 1 and all(map(str.isidentifier, attributes)):
                return attrgetter(*attributes)
    return None


def items_getter(keys: Sequence[Any]) -> Callable[[Any], Sequence[Any]]:
    """Make a function that gives the items at `keys` as a tuple, even if there is just one."""
    return itemgetter(*keys) if len(keys) > 1 else lambda row: (row[keys[0]],)


def _attributes(row: Any) -> dict[str, str]:
    """Map the names of an object's values to its attributes. A pydantic alias is a name too."""
    if dataclasses.is_dataclass(row):
        return {field.name: field.name for field in dataclasses.fields(row)}
    fields = getattr(type(row), "model_fields", {})
    aliases = {field.alias: name for name, field in fields.items() if field.alias}
    own = [*vars(row), *(getattr(row, "model_extra", None) or ())]
    return aliases | {name: name for name in own}


def _places_in_row(names: Sequence[Any], wanted: Wanted) -> list[int]:
    try:
        return wanted.places_in(names, "A row")
    except TreecompileError as error:
        raise TreecompileError(f"{error} Give None for a missing value.") from None


def _places_in_tuple(fields: Sequence[Any], wanted: Wanted) -> list[int]:
    if fields[:1] == ("Index",) and "Index" not in wanted.names:  # a frame's, from `itertuples`
        return [place + 1 for place in _places_in_tuple(fields[1:], wanted)]
    if len(fields) == len(wanted.names):
        pairs = zip(fields, wanted.names, strict=True)
        if all(field == name or _RENAMED.fullmatch(str(field)) for field, name in pairs):
            return list(range(len(fields)))
    return _places_in_row(fields, wanted)
