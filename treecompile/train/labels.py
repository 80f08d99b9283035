"""From a user's labels to a target and its column of numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, require
from treecompile.ir import Target
from treecompile.ir.arrays import Array, Ints
from treecompile.train.table import content_of, numbers_of, plain_labels

_LARGEST_TARGET = 1e140  # sums of squares must stay finite


@dataclass(frozen=True, eq=False)
class Labels:
    target: Target
    values: Array  # numbers, or positions among the target's classes

    def take(self, rows: Ints) -> Labels:
        return replace(self, values=self.values[rows])


def read_classes(data: Any, n_rows: int) -> Labels:
    name, column = _complete_column(data, n_rows)
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    if content_of(column, f"The label {name!r}") == "numbers":
        numbers = _finite_numbers(name, column)
        fractions = numbers[numbers != np.floor(numbers)]
        if fractions.size and not is_declared:
            raise TreecompileError(
                f"The label {name!r} holds continuous numbers such as {fractions[0]}, not classes. "
                "Train a regression model, or give the labels as text."
            )
    codes, classes = pd.factorize(column.astype(object) if is_declared else column, sort=True)
    return Labels(Target(name, plain_labels(classes), n_raw=len(classes)), codes)


def read_numbers(data: Any, n_rows: int) -> Labels:
    name, column = _complete_column(data, n_rows)
    require(
        content_of(column, f"The label {name!r}") != "text",
        f"The label {name!r} holds text such as {column.iloc[0]!r}, and regression needs numbers. "
        "Train a classifier, or convert the labels.",
    )
    numbers = _finite_numbers(name, column)
    require(
        np.abs(numbers).max() <= _LARGEST_TARGET,
        f"The label {name!r} has numbers beyond {_LARGEST_TARGET}. Scale it down.",
    )
    return Labels(Target(name), numbers)


def _complete_column(data: Any, n_rows: int) -> tuple[str, pd.Series[Any]]:
    column = _as_series(data)
    name = "target" if column.name is None else str(column.name)
    require(len(column) == n_rows, f"There are {n_rows:,} rows but {len(column):,} labels.")
    n_gaps = column.isna().sum()
    require(
        not n_gaps,
        f"The label {name!r} is missing in {n_gaps:,} of {n_rows:,} rows. "
        "Fill it in, or remove those rows.",
    )
    return name, column


def _as_series(data: Any) -> pd.Series[Any]:
    if isinstance(data, pd.DataFrame) and data.shape[1] == 1:
        return data.iloc[:, 0]
    if isinstance(data, pd.Series | pd.Categorical):
        return pd.Series(data)
    array = np.asanyarray(data, dtype=None if hasattr(data, "dtype") else object)
    require(
        array.ndim > 0 and array.shape[1:] in ((), (1,)),
        f"y must be one column of labels, but has shape {array.shape}.",
    )
    return pd.Series(array.ravel())


def _finite_numbers(name: str, column: pd.Series[Any]) -> Array:
    numbers = numbers_of(column, f"The label {name!r}")
    n_infinite = np.isinf(numbers).sum()
    require(
        not n_infinite,
        f"The label {name!r} is infinite in {n_infinite:,} of {len(column):,} rows. "
        "Correct it, or remove those rows.",
    )
    return numbers
