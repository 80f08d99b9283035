"""Makes batches of real rows on which to try a step, and runs it on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from treecompile.importers.pipelines.running import StepFailed
from treecompile.importers.pipelines.terms.term import same_values
from treecompile.importers.pipelines.tracing.subject import Subject, dense
from treecompile.ir.arrays import Array


@dataclass(frozen=True)
class Witness:
    """One of the trial rows, with one cell changed so that it passes a test."""

    row: int
    column: int
    value: Any


def runs(subject: Subject, rows: Any, batches: list[tuple[Any, Any]]) -> bool:
    """Run a step on real rows, and keep them with its output unless it raises."""
    try:
        batches.append((rows, subject.plain(rows)))
    except StepFailed:
        return False
    return True


def are_close(ours: Array, real: Array) -> bool:
    """Compare two columns, up to the rounding that another dtype brings."""
    is_same = same_values(ours, real)
    if ours.dtype == real.dtype != object:
        is_same |= np.isclose(ours, real, rtol=1e-4, atol=1e-6)
    return bool(is_same.all())


def with_witnesses(rows: Any, witnesses: list[Witness], n_each: int) -> Any:
    """Add some copies of each witness to real rows."""
    n_rows = rows.shape[0]
    added = np.repeat([witness.row for witness in witnesses], n_each).astype(np.int64)
    batch = dense(taken(rows, np.append(np.arange(n_rows), added)))
    frame: Any = pd.DataFrame(batch).copy()
    for index, witness in enumerate(witnesses):
        column = _able_to_hold(frame.iloc[:, witness.column], witness.value)
        column.iloc[n_rows + index * n_each : n_rows + (index + 1) * n_each] = (
            column.dtype.type(witness.value) if column.dtype == np.float32 else witness.value
        )
        frame.isetitem(witness.column, column)
    if isinstance(rows, pd.DataFrame):
        return frame
    if isinstance(rows, pd.Series):
        return frame.iloc[:, 0].rename(rows.name)
    array = frame.to_numpy().reshape(batch.shape)
    return sparse.csr_matrix(array) if sparse.issparse(rows) else array


def _able_to_hold(column: "pd.Series[Any]", value: Any) -> "pd.Series[Any]":
    if isinstance(column.dtype, pd.CategoricalDtype):
        is_new = not pd.isna(value) and value not in column.cat.categories
        return column.cat.add_categories([value]) if is_new else column.copy()
    if value is None:
        return column.astype(object)
    return column.astype(np.float64) if column.dtype.kind in "biu" else column.copy()


def taken(rows: Any, positions: Array) -> Any:
    if isinstance(rows, pd.DataFrame | pd.Series):
        return rows.iloc[positions].reset_index(drop=True)
    return rows.tocsr()[positions] if sparse.issparse(rows) else rows[positions]
