"""A file as features and labels, with an account of every decision."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, listing, option, require, suggestion
from treecompile.ir import Feature
from treecompile.tables import kinds
from treecompile.tables.cells.column import Column
from treecompile.tables.cells.numbers import is_number
from treecompile.tables.files.table import Table, open_table
from treecompile.tables.labels import Task, read_labels, settle
from treecompile.tables.options import ReadOptions
from treecompile.tables.training_columns import (
    kind_notes,
    read_features,
    read_time,
    reader_like,
    reading_notes,
)
from treecompile.tables.wording import count, option_listing

_TOTAL = re.compile(r"\s*((grand )?totals?|sum)\W*", re.IGNORECASE)
_DUTIES = {"weight": "gives each row its weight", "group": "says which rows are held out together"}


@dataclass(frozen=True)
class TrainingTable:
    features: pd.DataFrame
    labels: "pd.Series[Any]"
    task: Task
    notes: list[str]  # lines for the user
    column_notes: dict[str, str]  # by feature, what a caller of the generated code must know
    sentinels: list[float]  # the numbers that meant missing
    full_percentages: dict[str, float | None]  # by column
    weights: "pd.Series[Any] | None" = None
    time: "pd.Series[Any] | None" = None
    group: "pd.Series[Any] | None" = None

    def as_read(self, feature: Feature) -> Feature:
        """Make a feature take values as the reader did, which took the spaces off all text."""
        return replace(
            feature,
            trims=feature.is_text,
            note=self.column_notes.get(feature.name, ""),
            full_percentage=self.full_percentages[feature.name],
        )


def read_training_table(
    data: Any,
    options: ReadOptions,
    *,
    label: str | None = None,
    task: Task | None = None,
    drop: Sequence[str] = (),
    numeric: Sequence[str] = (),
    categorical: Sequence[str] = (),
    ordered: Mapping[str, Sequence[str]] | None = None,
    weight: str | None = None,
    time: str | None = None,
    group: str | None = None,
    like: Sequence[Feature] = (),
) -> TrainingTable:
    """Read a file or a frame, and decide what each column is. The keywords are `train`'s options.

    With `like`, the features are those of an earlier model, and keep their kinds.
    """
    with open_table(data, options, [label] if label and not is_number(label) else []) as table:
        earlier = {feature.name for feature in like}
        places = _places_without(table, [n for n in drop if n in table.places or n not in earlier])
        roles = {"weight": weight, "time": time, "group": group}
        place_of = {role: table.place(name) for role, name in roles.items() if name is not None}
        free = [place for place in places if place not in place_of.values()] or places
        label_place = free[-1] if label is None else table.place(label)
        require(
            label_place in places,
            f"{label!r} is the label, so {option('drop')} cannot leave it out.",
        )
        for role, place in place_of.items():
            require(place != label_place, f"{option(role)} cannot name the label, {label!r}.")
        known = {
            table.place(feature.name): feature for feature in like if feature.name in table.places
        }
        readers = {place: reader_like(feature) for place, feature in known.items()}
        orders: dict[int, Sequence[str] | None] = dict.fromkeys(map(table.place, categorical))
        orders |= {table.place(name): order for name, order in (ordered or {}).items()}
        readers |= {
            place: partial(kinds.as_categories, order=order) for place, order in orders.items()
        }
        for place in map(table.place, numeric):
            require(
                place not in orders,
                f"{table.names[place]!r} cannot be both numbers and categories.",
            )
            readers[place] = kinds.as_numbers
        strangers = []
        if like:
            _require_columns(table, like, drop)
            wanted = {label_place, *readers, *place_of.values()}
            strangers = [table.names[place] for place in places if place not in wanted]
            places = [place for place in places if place in wanted]
        given_task = task or ("classification" if label_place in orders else None)
        as_text = {*orders, *(place for place, feature in known.items() if feature.is_category)}
        if given_task == "classification":
            as_text.add(label_place)
        [(columns, skipped)] = table.blocks({*places, *place_of.values()}, as_text)

    n_rows = len(columns[label_place].lines)
    require(n_rows, f"There are no rows under the header of {table.source}.")
    notes = [
        f"Read {count(n_rows, 'row')} of {count(len(table.names), 'column')} from {table.source}."
    ]
    notes += skipped
    if table.decimal == ",":
        notes.append("The decimal mark is the comma.")
    _refuse_total_row(list(columns.values()))

    if options.skip_unlabelled:
        labelled = read_labels(columns[label_place], given_task).values.notna().to_numpy()
        require(labelled.any(), f"The label {table.names[label_place]!r} is missing in every row.")
        notes.append(f"Skipped {count(n_rows - labelled.sum(), 'row')} without a label.")
        columns = {place: column.select(labelled) for place, column in columns.items()}
    label_column = columns.pop(label_place)
    typed_label = read_labels(label_column, given_task)
    labels, task = settle(label_column, typed_label.values, given_task)
    notes += _label_notes(labels, task, label is None, given_task is None)

    by_role = {role: _read_role(role, columns[place]) for role, place in place_of.items()}
    for role, duty in _DUTIES.items():
        if role in place_of and place_of[role] in places:
            places.remove(place_of[role])
            notes.append(f"{roles[role]!r} {duty}, so the model does not read it.")
    columns = {place: column for place, column in columns.items() if place in places}
    features, left_out = read_features(columns, readers, labels)
    if strangers:
        left_out.append(f"Left out {listing(strangers)}: the earlier model does not read them.")
    require(features, " ".join(["No column is left to learn from.", *left_out]))
    notes += kind_notes(features) + left_out
    typed_columns = {**features, label_column.name: typed_label}
    notes += reading_notes(typed_columns)
    return TrainingTable(
        pd.DataFrame({name: typed.values for name, typed in features.items()}, copy=False),
        labels,
        task,
        notes,
        {name: typed.caller_note for name, typed in features.items() if typed.caller_note},
        label_column.sentinels,
        {name: typed.full_percentage for name, typed in typed_columns.items()},
        by_role.get("weight"),
        by_role.get("time"),
        by_role.get("group"),
    )


def _places_without(table: Table, drop: Sequence[str]) -> list[int]:
    for name in drop:
        table.require_column(name)
    dropped = set(map(str.strip, drop))
    places = [table.place(name) for name in table.names if name not in dropped]
    require(
        len(places) > 1,
        f"Training needs a label and a feature, but {table.source} gives "
        f"{count(len(places), 'column')}. If its separator was not found, give {option('sep')}.",
    )
    return places


def _require_columns(table: Table, features: Sequence[Feature], drop: Sequence[str]) -> None:
    absent = [f.name for f in features if f.name not in table.places and f.name not in drop]
    if absent:
        raise TreecompileError(
            f"The earlier model reads {listing(absent)}, which {table.source} lacks. "
            f"{suggestion(absent[0], table.names)} Rename the column, or do without it by "
            f"{option_listing('drop', absent[0])}."
        )


def _refuse_total_row(columns: Sequence[Column]) -> None:
    if not any(_TOTAL.fullmatch(column.last_cell) for column in columns):
        return
    for column in columns:
        if column.is_parsed or not column.strays:
            *above, last = column.numbers()
            is_sum = len(above) > 1 and last and math.isclose(np.nansum(above), last, rel_tol=1e-3)
            require(
                not is_sum, f"Line {column.lines[-1]} is the total of the rows above. Delete it."
            )


def _read_role(role: str, column: Column) -> "pd.Series[Any]":
    """Read the column that gives each row its weight, its time or its group."""
    typed = read_time(column) if role == "time" else kinds.infer(column, "")
    values = typed.values.rename(column.name)
    if role == "weight":
        require(values.dtype.kind == "f", f"{option(role)} needs numbers, unlike {column.name!r}.")
    return values


def _label_notes(
    labels: "pd.Series[Any]", task: Task, is_default: bool, is_inferred: bool
) -> list[str]:
    detail = (
        f"classification into {labels.nunique():,} classes" if task == "classification" else task
    )
    default = f" (the last column; {option('label')} picks another)" if is_default else ""
    other = "regression" if task == "classification" else "classification"
    hint = f"; {option('task', other)} overrides" if labels.dtype.kind in "if" else ""
    return [
        f"Label: {labels.name!r}{default}.",
        f"Task: {detail}{f' (inferred{hint})' if is_inferred else ''}.",
    ]
