"""Steps that look values up or pass them on: encoders, imputers and selectors."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from treecompile.importers.pipelines.columns import (
    Block,
    Column,
    Operation,
    around,
    encoding,
    lookup,
    stranger,
)
from treecompile.importers.pipelines.trials import (
    cells_of,
    dtype_of,
    name_of,
    output_of,
    refusals_of,
)
from treecompile.ir.arrays import Array, Bools
from treecompile.ir.doubles import LARGEST


def encoder(step: Any, block: Block) -> Block:
    """One call gives the outputs for each category of every column, and then for an unknown."""
    refuses_unknown = getattr(step, "handle_unknown", None) == "error"
    n_rows = max(map(len, step.categories_)) + 1
    trials = {}
    for position, keys in enumerate(step.categories_):
        last = keys[0] if refuses_unknown else stranger(keys.tolist())
        cells = [*keys.tolist(), *[last] * (n_rows - len(keys))]
        trials[position] = pd.Series(cells, dtype=object if keys.dtype.kind in "OU" else float)
    output = output_of(step, pd.DataFrame(trials))
    tables, dtype = iter(cells_of(output).T), dtype_of(output)
    columns = []
    for position, (column, keys) in enumerate(zip(block.columns, step.categories_, strict=True)):
        operation = encoding(name_of(step), keys, refuses_unknown=refuses_unknown)
        if keys.dtype.kind not in "OU":
            operation = replace(operation, limits=(-LARGEST, LARGEST))
        codes = column.then(operation, dtype)
        for _ in range(_n_outputs(step, position, output.shape[1])):
            table = next(tables)[: len(keys) + 1]
            columns.append(codes.then(lookup(name_of(step), table), dtype))
    return Block(columns, sparse.issparse(output))


def _n_outputs(step: Any, position: int, n_in_all: int) -> int:
    if not hasattr(step, "drop_idx_"):  # only one-hot columns differ in number
        return n_in_all // len(step.categories_)
    rare = getattr(step, "infrequent_categories_", None)
    n_merged = 0 if rare is None or rare[position] is None else len(rare[position]) - 1
    is_dropped = step.drop_idx_ is not None and step.drop_idx_[position] is not None
    return len(step.categories_[position]) - n_merged - is_dropped


def imputer(step: Any, block: Block) -> Block:
    takes_text = step.statistics_.dtype == object and _holds_objects(step, block)
    dtype = np.dtype(object) if takes_text else block.dtype
    gaps = np.full((1, len(block.columns)), _marker(step), dtype)
    output = output_of(step, gaps, block.is_sparse)
    block = block.then(Operation(name_of(step), **refusals_of(step, block, dtype)), dtype)

    def filled(column: Column, fill: Any) -> Column:
        def apply(values: Array) -> Array:
            is_text = values.dtype == object or isinstance(fill, str)
            result = values.astype(object if is_text else np.float64)
            result[_is_gap(step, values)] = fill
            return result

        keys = np.array([_marker(step), *([fill] if isinstance(fill, str) else [])], object)
        operation = Operation(name_of(step), "fills", apply, around(keys), keys)
        return column.then(operation, dtype_of(output))

    kept = block.take(np.flatnonzero(~pd.isna(step.statistics_) | step.keep_empty_features))
    # The indicators follow the filled columns in the output.
    columns = [filled(*pair) for pair in zip(kept.columns, cells_of(output)[0], strict=False)]
    if step.add_indicator:
        columns += block.take(step.indicator_.features_).then(_flag(step), dtype_of(output)).columns
    return Block(columns, block.is_sparse)


def _holds_objects(step: Any, block: Block) -> bool:
    """A constant is kept as an object even for numbers, which the step's output then shows."""
    if block.is_sparse or any(isinstance(fill, str) for fill in step.statistics_):
        return not block.is_sparse
    return not isinstance(_marker(step), int | float | np.number)


def indicator(step: Any, block: Block) -> Block:
    marker = _marker(step)
    flags_nan = isinstance(marker, float) and bool(np.isnan(marker))
    raises_on_new = step.features == "missing-only" and step.error_on_new
    check = Operation(name_of(step), limits=(-LARGEST, LARGEST), refuses_missing=not flags_nan)
    block = block.then(check, block.dtype)
    if raises_on_new:
        never_missing = block.take(np.setdiff1d(np.arange(len(block.columns)), step.features_))
        # A flag of one is the code of an unknown, for an operation with one key.
        keys = np.array([marker], object)
        never_missing.then(replace(_flag(step), keys=keys, refuses_unknown=True), block.dtype)
    flags = block.take(step.features_).then(_flag(step), np.dtype(bool))
    return Block(flags.columns, block.is_sparse if step.sparse == "auto" else step.sparse)


def _flag(step: Any) -> Operation:
    keys = np.array([_marker(step)], object)
    return Operation(
        name_of(step), "flags", lambda values: _is_gap(step, values) * 1.0, around(keys), keys
    )


def _marker(step: Any) -> Any:
    return np.nan if step.missing_values is pd.NA else step.missing_values


def _is_gap(step: Any, values: Array) -> Bools:
    """As in the library, NaN does not find None, but `pd.NA` finds both."""
    if step.missing_values is pd.NA:
        return pd.isna(values)
    if isinstance(step.missing_values, float) and np.isnan(step.missing_values):
        return values != values
    return values == step.missing_values


def selector(step: Any, block: Block) -> Block:
    check = Operation(name_of(step), **refusals_of(step, block, block.dtype))
    return block.then(check, block.dtype).take(step.get_support(indices=True))
