"""From a user's labels and weights to targets and their columns of numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, require
from treecompile.ir import Target
from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.ir.labels import plain_labels
from treecompile.train.data.table import content_of, numbers_of, refuse_merged_integers

_LARGEST_TARGET = 1e140  # sums of squares must stay finite
_LARGEST_WEIGHT = 1e15


@dataclass(frozen=True, eq=False)
class Labels:
    """What there is to learn, and how much each row counts."""

    targets: tuple[Target, ...]
    values: Array  # a column for each target: numbers, or positions among its classes
    weights: Floats  # of each row
    groups: Ints | None = None  # rows that share a number are only held out together

    @property
    def are_classes(self) -> bool:
        return bool(self.targets[0].classes)

    def take(self, rows: Ints) -> Labels:
        groups = None if self.groups is None else self.groups[rows]
        return Labels(self.targets, self.values[rows], self.weights[rows], groups)


def read_labels(data: Any, n_rows: int, sample_weight: Any = None, *, as_classes: bool) -> Labels:
    """Check the labels and weights of `n_rows` rows, and encode them."""
    read = _classes if as_classes else _numbers
    columns = [read(name, _complete(name, column, n_rows)) for name, column in _columns(data)]
    targets, values = zip(*columns, strict=True)
    return Labels(targets, np.stack(values, axis=1), _weights(sample_weight, n_rows))


def _weights(data: Any, n_rows: int) -> Floats:
    if data is None:
        return np.ones(n_rows)
    try:
        weights = np.asarray(data, np.float64)
    except (TypeError, ValueError):
        raise TreecompileError("The sample weights must be numbers.") from None
    require(
        weights.shape in ((), (n_rows,)),
        f"There are {n_rows:,} rows, but the sample weights have shape {weights.shape}.",
    )
    n_bad = np.sum(~((weights >= 0) & (weights <= _LARGEST_WEIGHT)))
    require(
        not n_bad,
        f"The sample weight is missing, negative or beyond {_LARGEST_WEIGHT} in {n_bad:,} of "
        f"{n_rows:,} rows. Correct it, or remove those rows.",
    )
    require(weights.any(), "Every sample weight is zero, so there is nothing to learn from.")
    return np.broadcast_to(weights, n_rows)


def _classes(name: str, column: pd.Series[Any]) -> tuple[Target, Array]:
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
    return Target(name, plain_labels(classes.tolist()), n_raw=len(classes)), codes


def _numbers(name: str, column: pd.Series[Any]) -> tuple[Target, Array]:
    require(
        content_of(column, f"The label {name!r}") != "text",
        f"The label {name!r} holds text such as {column.iloc[0]!r}, and regression needs numbers. "
        "Train a classifier, or convert the labels.",
    )
    numbers = _finite_numbers(name, column)
    refuse_merged_integers(column, numbers, f"The label {name!r}")
    require(
        np.abs(numbers).max() <= _LARGEST_TARGET,
        f"The label {name!r} has numbers beyond {_LARGEST_TARGET}. Scale it down.",
    )
    return Target(name), numbers


def _complete(name: str, column: pd.Series[Any], n_rows: int) -> pd.Series[Any]:
    require(len(column) == n_rows, f"There are {n_rows:,} rows but {len(column):,} labels.")
    require(
        content_of(column, f"The label {name!r}") != "dates",
        f"The label {name!r} holds dates. Convert it to a number of days, or to text.",
    )
    n_gaps = column.isna().sum()
    require(
        not n_gaps,
        f"The label {name!r} is missing in {n_gaps:,} of {n_rows:,} rows. "
        "Fill it in, or remove those rows.",
    )
    return column


def _columns(data: Any) -> list[tuple[str, pd.Series[Any]]]:
    require(data is not None, "Training requires y to be passed, but the target y is None.")
    if isinstance(data, pd.DataFrame) and data.shape[1]:
        return [(str(name), column) for name, column in data.items()]
    if isinstance(data, pd.Series | pd.Categorical):
        column = pd.Series(data)
        return [("target" if column.name is None else str(column.name), column)]
    array = np.asanyarray(data, dtype=None if hasattr(data, "dtype") else object)
    require(
        array.ndim == 1 or (array.ndim == 2 and array.shape[1]),
        f"y must be one column of labels, or one for each target, but has shape {array.shape}.",
    )
    if array.shape[1:] in ((), (1,)):
        return [("target", pd.Series(array.ravel()))]
    return [(f"target{index}", pd.Series(column)) for index, column in enumerate(array.T)]


def _finite_numbers(name: str, column: pd.Series[Any]) -> Array:
    numbers = numbers_of(column, f"The label {name!r}")
    n_infinite = np.isinf(numbers).sum()
    require(
        not n_infinite,
        f"The label {name!r} is infinite in {n_infinite:,} of {len(column):,} rows. "
        "Correct it, or remove those rows.",
    )
    return numbers
