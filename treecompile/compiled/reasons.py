"""The reasons for predictions: the columns whose SHAP values are largest, for many rows at once."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import isnan
from typing import Any, TypeAlias

import numpy as np

from treecompile.compiled.native import RAW, SHAP, Native
from treecompile.containers.batches import Batch, Columns
from treecompile.containers.columns import Coded
from treecompile.errors import TreecompileError, option, require
from treecompile.ir import Feature, Model
from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.ir.predicting import inputs, reference
from treecompile.ir.predicting.shapley import shap_values
from treecompile.lowering.reasons import NEGLIGIBLE, find_outcome, pushes_of
from treecompile.targets.c.options import COptions

Reason: TypeAlias = tuple[str, Any, float]  # a column's name, its value and its SHAP value

NO_REASON = -1
_SHAP_VALUES_PER_BLOCK = 2**21


@dataclass(frozen=True)
class Ranked:
    """The reasons of some rows. Each table has a line for each row, with the strongest first."""

    columns: Ints  # positions among the model's columns, or NO_REASON where a row has run out
    values: Array  # of objects: what the row holds in those columns
    shap: Floats


class Reasoner:
    """Finds reasons through a model's C, if that is given, and else through numpy."""

    def __init__(self, model: Model, native: Native | None) -> None:
        self._model, self._native = model, native
        self._pushes = [np.array(each) for each in pushes_of(model)]

    @staticmethod
    def built(model: Model) -> "Reasoner":
        """Compile the model to explain, unless that cannot be done here."""
        with suppress(TreecompileError):  # numpy is slower, and refuses in its own words
            return Reasoner(model, Native(model, COptions(explain=True)))
        return Reasoner(model, None)

    def lists(
        self, data: Any, most: int, toward: Any, target: int, n_jobs: int | None
    ) -> list[list[Reason]]:
        """List the reasons of each row."""
        names = [column.name for column in self._model.columns]
        return [
            [(names[at], value, shap) for at, value, shap in zip(*row, strict=True) if at >= 0]
            for block in self.blocks(data, most, toward, target, n_jobs)
            for row in zip(block.columns.tolist(), block.values, block.shap.tolist(), strict=True)
        ]

    def blocks(
        self, data: Any, most: int, toward: Any, target: int, n_jobs: int | None = None
    ) -> Iterator[Ranked]:
        """Rank the reasons for one target, a block of rows at a time."""
        model, targets = self._model, self._model.output.targets
        require(
            isinstance(most, int | np.integer) and most >= 0,
            f"{option('most', most)} is no number of reasons.",
        )
        require(
            isinstance(target, int | np.integer) and 0 <= target < len(targets),
            f"{option('target', target)} is not a target's position, from 0 to {len(targets) - 1}.",
        )
        outcome = None if toward is None else find_outcome(targets[target], toward)
        height = _SHAP_VALUES_PER_BLOCK // (model.output.n_raw * len(model.columns)) + 1
        first_row = 0
        for batch in model.binder.batches(data):
            start = 0
            for rows in _at_most(height, model.binder.blocks_of(batch, height)):
                encoded = model.encode_rows(rows)
                inputs.check_accepted(model.columns, encoded, first_row)
                shap = self._signed_values(rows, encoded, target, outcome, n_jobs)
                columns = _strongest(shap, most, only_positive=outcome is not None)
                values = _values(model, batch, start, rows, encoded, columns)
                yield Ranked(columns, values, np.take_along_axis(shap, columns, axis=1))
                start += len(rows)
                first_row += len(rows)

    def _signed_values(
        self, rows: Array, encoded: Floats, target: int, outcome: int | None, n_jobs: int | None
    ) -> Floats:
        """Compute SHAP values and the base value, which are positive if they favour the outcome.

        Without an outcome they favour the predicted class, or a higher raw score.
        """
        model, output, native = self._model, self._model.output, self._native
        shap = native.run_rows(rows, SHAP, n_jobs) if native else shap_values(model, encoded)
        shap = shap.reshape(len(rows), output.n_raw, len(model.columns) + 1)
        if outcome is not None:
            outcomes = np.full(len(rows), outcome)
        elif not output.is_classifier:
            return shap[:, output.raw_spans[target].start]
        elif native:
            outcomes = output.class_indices(native.run_rows(rows, RAW, n_jobs))[:, target]
        else:
            raw = reference.raw_scores(model.forest, output, encoded)
            outcomes = output.class_indices(raw)[:, target]
        scores, signs = self._pushes[target][outcomes].T
        return shap[np.arange(len(rows)), scores] * signs[:, None]


def _at_most(height: int, blocks: Iterator[Array]) -> Iterator[Array]:
    """Cut up any block that is taller, as an array that needed no change may be."""
    for block in blocks:
        for start in range(0, max(len(block), 1), height):
            yield block[start : start + height]


def _strongest(shap: Floats, most: int, *, only_positive: bool) -> Ints:
    """Find the columns of each row's largest values. The last value is the base, and no reason."""
    noise = NEGLIGIBLE * np.abs(shap).max(axis=1, keepdims=True)
    strengths = shap[:, :-1] if only_positive else np.abs(shap[:, :-1])
    columns = np.argsort(-strengths, axis=1, kind="stable")[:, :most]
    return np.where(np.take_along_axis(strengths, columns, axis=1) > noise, columns, NO_REASON)


def _values(
    model: Model, batch: Batch, start: int, rows: Array, encoded: Floats, columns: Ints
) -> Array:
    """Look up what each row holds in the columns that are its reasons."""
    values = np.full(columns.shape, None, object)
    for index in np.unique(columns[columns != NO_REASON]):
        at_row, at_rank = np.nonzero(columns == index)
        column, is_derived = model.columns[index], index >= len(model.features)
        cells = batch.cells[index] if isinstance(batch, Columns) and not is_derived else None
        if isinstance(cells, Coded) and (column.is_text or column.is_date):
            # Only the user's own cells still know a text that the model has never seen.
            given = np.array([*cells.values, None], object)
            values[at_row, at_rank] = given[cells.codes[start + at_row]]
        else:
            numbers = (encoded if is_derived else rows)[at_row, index]
            values[at_row, at_rank] = _from_numbers(column, numbers.tolist())
    return values


def _from_numbers(column: Feature, numbers: list[float]) -> list[Any]:
    """Turn the cells of numeric rows back into categories and dates."""
    if column.is_date:
        epoch = datetime(1970, 1, 1)
        return [None if isnan(n) else epoch + timedelta(seconds=n) for n in numbers]
    if not column.is_category:
        return numbers
    known = dict(zip(inputs.known_numbers(column).tolist(), column.categories, strict=True))
    return [known.get(n, None if column.is_text else n) for n in numbers]
