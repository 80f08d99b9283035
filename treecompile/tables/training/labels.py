"""The column to predict, and the task that it implies."""

from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, option, require
from treecompile.tables import kinds
from treecompile.tables.cells.column import Column
from treecompile.tables.wording import count

Task: TypeAlias = Literal["classification", "regression"]

MOST_NUMBERED_CLASSES = 20


def read_labels(column: Column, task: Task | None) -> kinds.Typed:
    """Type the label column as its task needs, or as its cells suggest if no task is given."""
    require(
        task == "classification" or not column.is_dates,
        f"The label {column.name!r} holds dates. Choose another column with {option('label')}, or "
        f"add {option('task', 'classification')} if they are classes.",
    )
    if task == "classification":
        return kinds.as_categories(column)
    as_classes = f", or {option('task', 'classification')} if the values are classes"
    if task == "regression":
        return kinds.as_numbers(column, as_classes)
    return kinds.infer(column, as_classes)


def _refuse_gaps(column: Column, labels: "pd.Series[Any]") -> None:
    lines = column.lines[labels.isna()]
    if len(lines):
        raise TreecompileError(
            f"The label {column.name!r} is missing in {count(len(lines), 'row')}, first on line "
            f"{lines[0]}. Fill it in, add {option('skip_unlabelled', True)} to train on the other "
            f"rows, or choose another column with {option('label')}."
        )


def settle(
    column: Column, labels: "pd.Series[Any]", task: Task | None
) -> tuple["pd.Series[Any]", Task]:
    """Check the labels, turn them into plain values, and decide the task."""
    _refuse_gaps(column, labels)
    name, n_distinct = column.name, labels.nunique()
    if isinstance(labels.dtype, pd.CategoricalDtype):
        labels = pd.Series(labels.cat.categories.take(labels.cat.codes.to_numpy()))
    labels = labels.rename(name)
    if n_distinct == 1:
        raise TreecompileError(
            f"The label {name!r} is {labels.tolist()[0]!r} in every row, so there is nothing to "
            f"learn. Choose another column with {option('label')}."
        )
    if labels.dtype.kind != "f":
        require(
            task or not kinds.is_mostly_distinct(n_distinct, len(labels)),
            f"The label {name!r} has {n_distinct:,} different values in {len(labels):,} rows. "
            f"Choose another column with {option('label')}, or add "
            f"{option('task', 'classification')} if they are classes.",
        )
        return labels, "classification"
    if len(lines := column.lines[np.isinf(labels)]):
        raise TreecompileError(f"The label {name!r} is infinite on line {lines[0]}. Correct it.")
    are_few = n_distinct <= max(2, min(MOST_NUMBERED_CLASSES, len(labels) / 2))
    if task != "regression" and are_few and kinds.is_whole(labels):
        return labels.astype(np.int64), "classification"
    return labels, task or "regression"
