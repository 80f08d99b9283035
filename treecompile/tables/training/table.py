"""A file as features and labels, with an account of every decision."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from treecompile.errors import listing, option, require
from treecompile.ir import Feature, Label
from treecompile.tables import kinds
from treecompile.tables.cells.column import Column
from treecompile.tables.cells.numbers import is_number
from treecompile.tables.files.table import open_table
from treecompile.tables.options import ReadOptions
from treecompile.tables.totals import ends_in_its_sum, ends_in_totals
from treecompile.tables.training.features import (
    kind_notes,
    read_features,
    read_time,
    reading_notes,
)
from treecompile.tables.training.labels import Task, read_labels, settle
from treecompile.tables.training.plan import Choices, plan_columns
from treecompile.tables.wording import count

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
    # By feature and category, its spellings with tabs and the like, which no model takes off.
    spellings: dict[str, dict[Label, list[str]]]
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
    data: Any, options: ReadOptions, *, like: Sequence[Feature] = (), **keywords: Any
) -> TrainingTable:
    """Read a file or a frame, and decide what each column is. The keywords are `Choices`."""
    choices = Choices(**keywords)
    expected = [choices.label] if choices.label and not is_number(choices.label) else []
    with open_table(data, options, expected) as table:
        plan = plan_columns(table, choices, like)
        places = {plan.label, *plan.features, *plan.roles.values()}
        columns, skipped = table.read_whole(places, plan.as_text)

    n_rows = len(columns[plan.label].lines)
    require(n_rows, f"There are no rows under the header of {table.source}.")
    notes = [
        f"Read {count(n_rows, 'row')} of {count(len(table.names), 'column')} from {table.source}."
    ]
    notes += skipped
    if table.decimal == ",":
        notes.append("The decimal mark is the comma.")
    _refuse_total_row(list(columns.values()))

    if options.skip_unlabelled:
        labelled = read_labels(columns[plan.label], plan.task).values.notna().to_numpy()
        require(labelled.any(), f"The label {table.names[plan.label]!r} is missing in every row.")
        notes.append(f"Skipped {count(n_rows - labelled.sum(), 'row')} without a label.")
        columns = {place: column.select(labelled) for place, column in columns.items()}
    label_column = columns.pop(plan.label)
    typed_label = read_labels(label_column, plan.task)
    labels, task = settle(label_column, typed_label.values, plan.task)
    n_classes = typed_label.values.nunique() if task == "classification" else None
    notes += _label_notes(
        labels, n_classes, is_default=choices.label is None, is_inferred=plan.task is None
    )

    by_role = {role: _read_role(role, columns[place]) for role, place in plan.roles.items()}
    for role, duty in _DUTIES.items():
        if role in by_role:
            notes.append(f"{by_role[role].name!r} {duty}, so the model does not read it.")
    columns = {place: columns[place] for place in plan.features}
    is_coded = isinstance(typed_label.values.dtype, pd.CategoricalDtype)  # which is quicker
    features, left_out = read_features(
        columns, plan.readers, typed_label.values if is_coded else labels
    )
    if plan.unlike:
        left_out.append(f"Left out {listing(plan.unlike)}: the earlier model does not read them.")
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
        _padded_spellings(columns.values(), features),
        by_role.get("weight"),
        by_role.get("time"),
        by_role.get("group"),
    )


def _padded_spellings(
    columns: Iterable[Column], features: Mapping[str, kinds.Typed]
) -> dict[str, dict[Label, list[str]]]:
    texts = (c for c in columns if c.name in features and features[c.name].is_text)
    return {column.name: found for column in texts if (found := column.padded_spellings())}


def _refuse_total_row(columns: Sequence[Column]) -> None:
    if any(_TOTAL.fullmatch(column.last_cell) for column in columns):
        numbers = (c.numbers() for c in columns if c.is_parsed or not c.strays)
        is_total = len(columns[0].lines) > 2 and any(map(ends_in_its_sum, numbers))
    else:
        is_total = ends_in_totals((c.numbers(), 0) for c in columns if c.is_parsed)
    require(not is_total, f"Line {columns[0].lines[-1]} is the total of the rows above. Delete it.")


def _read_role(role: str, column: Column) -> "pd.Series[Any]":
    """Read the column that gives each row its weight, its time or its group."""
    typed = read_time(column) if role == "time" else kinds.infer(column, "")
    values = typed.values.rename(column.name)
    if role == "weight":
        require(values.dtype.kind == "f", f"{option(role)} needs numbers, unlike {column.name!r}.")
    return values


def _label_notes(
    labels: "pd.Series[Any]", n_classes: int | None, *, is_default: bool, is_inferred: bool
) -> list[str]:
    detail = f"classification into {n_classes:,} classes" if n_classes else "regression"
    default = f" (the last column; {option('label')} picks another)" if is_default else ""
    other = "regression" if n_classes else "classification"
    hint = f"; {option('task', other)} overrides" if labels.dtype.kind in "if" else ""
    return [
        f"Label: {labels.name!r}{default}.",
        f"Task: {detail}{f' (inferred{hint})' if is_inferred else ''}.",
    ]
