"""The column to predict, and the task that it implies."""

from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, require
from treecompile.tables import kinds
from treecompile.tables.cells.column import Column
from treecompile.tables.wording import count

Task: TypeAlias = Literal["classification", "regression"]

MOST_NUMBERED_CLASSES = 20


def read_labels(column: Column, task: Task | None) -> kinds.Typed:
    if task == "classification":
        return kinds.as_categories(column)
    as_classes = ", or --task classification if the values are classes"
    if task == "regression":
        return kinds.as_numbers(column, as_classes)
    return kinds.infer(column, as_classes)


def _refuse_gaps(column: Column, labels: "pd.Series[Any]") -> None:
    lines = column.lines[labels.isna()]
    if len(lines):
        raise TreecompileError(
            f"The label {column.name!r} is missing in {count(len(lines), 'row')}, first on line "
            f"{lines[0]}. Fill it in, add --skip-unlabelled to train on the other rows, or "
            "choose another column with --label."
        )


def settle(
    column: Column, labels: "pd.Series[Any]", task: Task | None
) -> tuple["pd.Series[Any]", Task]:
    """The labels as plain values, and the task."""
    _refuse_gaps(column, labels)
    name, n_distinct = column.name, labels.nunique()
    if isinstance(labels.dtype, pd.CategoricalDtype):
        labels = pd.Series(labels.cat.categories.take(labels.cat.codes.to_numpy()))
    labels = labels.rename(name)
    if n_distinct == 1:
        raise TreecompileError(
            f"The label {name!r} is {labels.tolist()[0]!r} in every row, so there is nothing to "
            "learn. Choose another column with --label."
        )
    if labels.dtype.kind != "f":
        require(
            task or not kinds.is_mostly_distinct(n_distinct, len(labels)),
            f"The label {name!r} has {n_distinct:,} different values in {len(labels):,} rows. "
            "Choose another column with --label, or add --task classification if they are classes.",
        )
        return labels, "classification"
    if len(lines := column.lines[np.isinf(labels)]):
        raise TreecompileError(f"The label {name!r} is infinite on line {lines[0]}. Correct it.")
    are_few = n_distinct <= max(2, min(MOST_NUMBERED_CLASSES, len(labels) / 2))
    if task != "regression" and are_few and kinds.is_whole(labels):
        return labels.astype(np.int64), "classification"
    return labels, task or "regression"
