"""A file as features and labels, with an account of every decision."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import listing, require
from treecompile.ir import Feature
from treecompile.tables import kinds
from treecompile.tables.cells.column import Column
from treecompile.tables.cells.numbers import is_number
from treecompile.tables.files.table import Table, open_table
from treecompile.tables.labels import Task, read_labels, settle
from treecompile.tables.options import ReadOptions
from treecompile.tables.wording import count, option

_TOTAL = re.compile(r"\s*((grand )?totals?|sum)\W*", re.IGNORECASE)


@dataclass(frozen=True)
class TrainingTable:
    features: pd.DataFrame
    labels: "pd.Series[Any]"
    task: Task
    notes: list[str]  # lines for the user
    column_notes: dict[str, str]  # by feature, what a caller of the generated code must know
    sentinels: list[float]  # the numbers that meant missing
    full_percentages: dict[str, float | None]  # by column

    def as_read(self, feature: Feature) -> Feature:
        """The reader took the spaces off all text, so the model must too, wherever it runs."""
        return replace(
            feature,
            trims=feature.is_text,
            note=self.column_notes.get(feature.name, ""),
            full_percentage=self.full_percentages[feature.name],
        )


def read_training_table(
    path: Path,
    options: ReadOptions,
    *,
    label: str | None = None,
    task: Task | None = None,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    ordered: Mapping[str, Sequence[str]] | None = None,
) -> TrainingTable:
    with open_table(path, options, [label] if label and not is_number(label) else []) as table:
        places = _places_without(table, drop)
        label_place = places[-1] if label is None else table.place(label)
        require(label_place in places, f"{label!r} is the label, so --drop cannot leave it out.")
        orders: dict[int, Sequence[str] | None] = dict.fromkeys(map(table.place, categorical))
        orders |= {table.place(name): order for name, order in (ordered or {}).items()}
        given_task = task or ("classification" if label_place in orders else None)
        as_text = {*orders, label_place} if given_task == "classification" else set(orders)
        [(columns, skipped)] = table.blocks(places, as_text)

    n_rows = len(columns[label_place].lines)
    require(n_rows, f"There are no rows under the header of {table.source}.")
    notes = [
        f"Read {count(n_rows, 'row')} of {count(len(table.names), 'column')} from {table.source}."
    ]
    notes += skipped
    if table.layout.decimal == ",":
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

    features, left_out = _read_features(columns, orders)
    require(features, " ".join(["No column is left to learn from.", *left_out]))
    notes += _kind_notes(features) + left_out
    typed_columns = {**features, label_column.name: typed_label}
    notes += _reading_notes(typed_columns)
    return TrainingTable(
        pd.DataFrame({name: typed.values for name, typed in features.items()}, copy=False),
        labels,
        task,
        notes,
        {name: typed.caller_note for name, typed in features.items() if typed.caller_note},
        label_column.sentinels,
        {name: typed.full_percentage for name, typed in typed_columns.items()},
    )


def _places_without(table: Table, drop: Sequence[str]) -> list[int]:
    for name in drop:
        table.require_column(name)
    dropped = set(map(str.strip, drop))
    places = [table.place(name) for name in table.names if name not in dropped]
    require(
        len(places) > 1,
        f"Training needs a label and a feature, but {table.source} gives "
        f"{count(len(places), 'column')}. If its separator was not found, give --sep.",
    )
    return places


def _refuse_total_row(columns: Sequence[Column]) -> None:
    if not any(_TOTAL.fullmatch(str(column.cells.iloc[-1])) for column in columns):
        return
    for column in columns:
        if column.is_parsed or not column.strays:
            *above, last = column.numbers()
            is_sum = len(above) > 1 and last and math.isclose(np.nansum(above), last, rel_tol=1e-3)
            require(
                not is_sum, f"Line {column.lines[-1]} is the total of the rows above. Delete it."
            )


def _read_features(
    columns: Mapping[int, Column], orders: Mapping[int, Sequence[str] | None]
) -> tuple[dict[str, kinds.Typed], list[str]]:
    """The features by name, and notes on the columns that were left out."""
    features, left_out = {}, defaultdict(list)
    for place, column in columns.items():
        if place in orders:
            typed, reason = kinds.as_categories(column, orders[place]), None
        elif kinds.is_text(column) and (reason := kinds.fault_of_text(column)):
            left_out[reason].append(column.name)  # before a million identifiers are sorted
            continue
        else:
            remedy = f", or {option('--categorical', column.name)} if the column is text"
            typed = kinds.infer(column, remedy)
            reason = kinds.fault_of_numbers(column.name, typed.values)
        if reason := reason if typed.values.count() else "no values":
            left_out[reason].append(column.name)
        else:
            features[column.name] = typed
    return features, [f"Left out {listing(names)}: {why}." for why, names in left_out.items()]


def _label_notes(
    labels: "pd.Series[Any]", task: Task, is_default: bool, is_inferred: bool
) -> list[str]:
    detail = (
        f"classification into {labels.nunique():,} classes" if task == "classification" else task
    )
    default = " (the last column; --label picks another)" if is_default else ""
    other = "regression" if task == "classification" else "classification"
    hint = f"; --task {other} overrides" if labels.dtype.kind in "if" else ""
    return [
        f"Label: {labels.name!r}{default}.",
        f"Task: {detail}{f' (inferred{hint})' if is_inferred else ''}.",
    ]


def _kind_notes(features: Mapping[str, kinds.Typed]) -> list[str]:
    names = defaultdict(list)
    for name, typed in features.items():
        dtype = typed.values.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            names["Ordered categories" if dtype.ordered else "Categories"].append(name)
        else:
            names["Numbers" if dtype.kind == "f" else "Booleans"].append(name)
    notes = [f"{kind} ({len(group)}): {listing(group, 5)}." for kind, group in names.items()]
    if gaps := [name for name, typed in features.items() if typed.values.hasnans]:
        notes.append(f"With missing values ({len(gaps)}): {listing(gaps, 5)}.")
    return notes


def _reading_notes(columns: Mapping[str, kinds.Typed]) -> list[str]:
    names = defaultdict(list)
    for name, typed in columns.items():
        for remark in filter(None, [typed.caller_note, *typed.remarks]):
            names[remark].append(name)
    return [f"In {listing(group, 3)}: {remark}." for remark, group in names.items()]
