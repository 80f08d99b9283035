"""Runs one fitted step on made-up values, to see what it gives and what it refuses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from treecompile.importers.pipelines.running import StepFailed, name_of, transformed
from treecompile.importers.pipelines.terms.formulas import TINIEST
from treecompile.importers.pipelines.terms.term import FLOAT32, Block, Dtype, Transform, float_dtype
from treecompile.ir.arrays import Array
from treecompile.ir.doubles import LARGEST

_COLUMNS_AT_ONCE = 64


def output_of(step: Any, table: Array | pd.DataFrame, is_sparse: bool = False) -> Any:
    """Transform a table, which goes in as the kind of table that the step was fitted on."""
    if is_sparse:
        return transformed(step, sparse.csr_matrix(table))
    if hasattr(step, "feature_names_in_"):
        frame = pd.DataFrame(table, dtype=table.dtype) if isinstance(table, np.ndarray) else table
        return transformed(step, frame.set_axis(step.feature_names_in_, axis=1))
    return transformed(step, table)


def dtype_of(output: Any) -> Dtype:
    return output.dtype if sparse.issparse(output) else np.asarray(output).dtype


def cells_of(output: Any) -> Array:
    """Give doubles, or objects. A stored zero becomes the tiniest number, as it is not absent."""
    if not sparse.issparse(output):
        cells = np.asarray(output)
        return cells.astype(object if cells.dtype.kind in "OU" else np.float64, copy=False)
    matrix = output.tocsr().astype(np.float64)
    matrix.data = np.where(matrix.data == 0, np.copysign(TINIEST, matrix.data), matrix.data)
    return matrix.toarray()


def columns_of(output: Any) -> Iterator[Array]:
    """Give the cells of one column after another, so that a sparse table is never all dense."""
    table = output.tocsc() if sparse.issparse(output) else np.asarray(output)
    for first in range(0, table.shape[1], _COLUMNS_AT_ONCE):
        yield from cells_of(table[:, first : first + _COLUMNS_AT_ONCE]).T


def refusals_of(step: Any, block: Block, dtype: Dtype) -> dict[str, Any]:
    """Find the `limits` and `refuses_missing` of a step that checks its input."""

    def raises(value: float) -> bool:
        try:
            output_of(step, np.full((1, len(block.columns)), value, dtype), block.is_sparse)
        except StepFailed:
            return True
        return False

    highest = np.inf
    if raises(np.inf):
        highest = float(np.finfo(np.float32).max) if dtype == FLOAT32 else LARGEST
    lowest = float(np.finfo(float_dtype(dtype)).smallest_subnormal) if raises(0) else -highest
    return {"limits": (lowest, highest), "refuses_missing": raises(np.nan)}


def checked(step: Any, block: Block) -> Block:
    """Follow a step's check of its input, which it converts to floats."""
    refusals = refusals_of(step, block, block.float_dtype)
    return block.then(Transform(name_of(step), "reads", step=step, **refusals), block.float_dtype)
