"""Rows whose true answers are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from treecompile.containers import named_frame
from treecompile.errors import TreecompileError, listing, option, require
from treecompile.ir import Feature, Model
from treecompile.ir.arrays import Floats
from treecompile.ir.predicting import inputs
from treecompile.ir.predicting.binding import bind


@dataclass(frozen=True)
class Observations:
    encoded: Floats
    actual: Floats  # for each target, a column of numbers or of class indices
    weights: Floats
    weighing: str  # a sentence on where they come from, for data that has or should have them
    is_weighted: bool
    n_unlabelled: int  # rows that were left out


def label_columns(model: Model, names: Sequence[str]) -> list[Feature]:
    """Describe the columns of true answers. With no `names`, they are called as the targets."""
    targets = model.output.targets
    require(
        len(names) in (0, len(targets)),
        f"Give one {option('label')} for each of the model's targets: "
        f"{listing(target.name for target in targets)}.",
    )
    return [
        Feature(
            name,
            "category" if target.classes else "number",
            target.classes,
            full_percentage=target.full_percentage,
        )
        for name, target in zip(names or [t.name for t in targets], targets, strict=True)
    ]


def weight_columns(model: Model, name: str | None) -> list[Feature]:
    """Describe the column of weights, if any. With no `name`, it is the one that training took."""
    name = name or model.weight_column
    return [Feature(name)] if name else []


def observe(
    model: Model, data: Any, label_names: Sequence[str], weight: str | None
) -> Observations:
    """Read the labelled rows of a frame, with their weights."""
    frame = named_frame(data)
    if frame is None:
        raise TreecompileError("data= must be a frame, with the labels among its columns.")
    columns = label_columns(model, label_names)
    names = [column.name for column in columns]
    if taken := set(names) & set(model.feature_names):
        raise TreecompileError(f"{listing(sorted(taken))} is a feature, so it cannot be the label.")
    is_label = frame.columns.map(str).isin(names)
    require(
        is_label.any(),
        f"The data has no column {listing(names)}. "
        f"Name the column of true answers with {option('label')}.",
    )
    actual = inputs.encode(columns, bind(columns, frame))
    for column, values in zip(columns, actual.T, strict=True):
        is_stray = values == column.unknown_code if column.is_category else np.isinf(values)
        require(
            not is_stray.any(),
            f"Row {is_stray.argmax() + 1 if len(frame) else 0:,} of the data has a value for "
            f"{column.name!r} that is not {_expected(column)}.",
        )
    weights, weighing = _weights(model, frame, weight)
    others = {column.name for column in weight_columns(model, weight)} - {*model.feature_names}
    encoded = model.encode(frame.loc[:, ~(is_label | frame.columns.map(str).isin(others))])
    inputs.check_accepted(model.columns, encoded)
    for column, values in zip(model.columns, encoded.T, strict=True):
        values[np.isin(values, column.sentinels)] = np.nan
    is_labelled = ~np.isnan(actual).any(axis=1)
    require(is_labelled.any(), "The data has no row with a label.")
    is_weighted = weights is not None
    weights = (np.ones(len(frame)) if weights is None else weights)[is_labelled]
    require(weights.any(), "Every row with a label has a weight of zero.")
    n_unlabelled = int((~is_labelled).sum())
    return Observations(
        encoded[is_labelled], actual[is_labelled], weights, weighing, is_weighted, n_unlabelled
    )


def _weights(model: Model, frame: pd.DataFrame, given: str | None) -> tuple[Floats | None, str]:
    if not (columns := weight_columns(model, given)):
        return None, ""
    (column,) = columns
    if given is None and column.name not in map(str, frame.columns):
        return None, f"The data has no column {column.name!r}, so its rows count equally."
    weights = bind([column], frame)[:, 0].astype(np.float64)
    is_stray = ~(np.isfinite(weights) & (weights >= 0))
    if is_stray.any():
        raise TreecompileError(
            f"Row {is_stray.argmax() + 1:,} of the data needs a finite weight of 0 or more "
            f"in {column.name!r}."
        )
    return weights, f"Rows are weighted by {column.name!r}."


def _expected(column: Feature) -> str:
    if column.is_category:
        return f"one of the model's classes, {listing(column.categories)}"
    return "a finite number"
