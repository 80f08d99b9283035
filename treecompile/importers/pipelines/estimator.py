"""The estimator that ends a pipeline, as a model of the transformed columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import require
from treecompile.importers.hints import Hints
from treecompile.importers.pipelines.columns import Block, Column, Operation, encoding
from treecompile.importers.pipelines.raw_features import RawColumn
from treecompile.importers.pipelines.raw_table import RawTable
from treecompile.importers.source import Importer, Source
from treecompile.ir import Feature
from treecompile.ir.arrays import Array


def final_source(
    estimator: Any,
    table: RawTable,
    roots: Sequence[Column],
    block: Block,
    hints: Hints,
    import_inner: Importer,
) -> Source:
    width = getattr(estimator, "n_features_in_", None) or len(block.columns)
    require(
        width == len(block.columns),
        f"The pipeline's steps give {len(block.columns)} columns, but its estimator takes {width}.",
    )
    if hasattr(estimator, "fitted_model"):
        return own_source(estimator, Hints(classes=hints.classes, missing=hints.missing))
    # Only a column that arrives unchanged can answer to its raw name, as `categories` needs.
    names = [
        table.names[column.raw] + (f" as column {position}" if column.changes else "")
        for position, column in enumerate(block.columns)
    ]
    raw_values = [_raw_values(table, root) for root in roots]
    cells = (_sample_of(table, column, raw_values[column.raw]) for column in block.columns)
    sample = pd.DataFrame(
        {position: c.drop_duplicates().reset_index(drop=True) for position, c in enumerate(cells)}
    )
    is_named = len(set(names)) == len(names)
    return import_inner(
        estimator,
        replace(
            hints,
            feature_names=names if is_named else None,
            sample=sample.set_axis(names, axis=1) if is_named else sample,
            input_dtype=None,
            sparse=block.is_sparse,
        ),
    )


def _raw_values(table: RawTable, root: Column) -> Array:
    """All that an encoder, or else the sample, says that a raw column may hold."""
    raw = RawColumn(root, table.names[root.raw])
    if raw.encoders:
        values = raw.codes_as_values(raw.keys)
        return values[~root.refuses(values)]
    sampled = [] if table.sample is None else table.sample[root.raw].dropna().unique().tolist()
    return raw.values(*sampled, raw.null)


def _sample_of(table: RawTable, column: Column, raw_values: Array) -> "pd.Series[Any]":
    """A column that arrives unchanged keeps its dtype, which may list its categories."""
    if table.sample is not None and not column.changes:
        return table.sample[column.raw]
    return pd.Series(column.at(raw_values))


def own_source(estimator: Any, hints: Hints) -> Source:
    return Source(hints.applied_to_own(estimator.fitted_model()), "treecompile", lambda rows: rows)


def as_read(column: Column, feature: Feature) -> Column:
    """The column as the splits see it, behind the estimator's own checks and its own encoding."""
    operation = Operation("estimator", "compares", limits=feature.limits)
    if feature.is_category:
        keys = np.array(feature.categories, object if feature.is_text else None)
        codes = encoding("estimator", keys, refuses_unknown=feature.refuses_unknown)
        operation = replace(
            codes, apply=lambda values: np.where(pd.isna(values), np.nan, codes.apply(values))
        )
    return column.then(replace(operation, refuses_missing=feature.refuses_missing), column.dtype)
