"""Imports the estimator that ends a pipeline, as a model of the transformed columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, require
from treecompile.importers.hints import Hints
from treecompile.importers.pipelines.folding.features import RawInput
from treecompile.importers.pipelines.folding.refusals import refused
from treecompile.importers.pipelines.raw_table import RawTable
from treecompile.importers.pipelines.terms.lookups import encoding
from treecompile.importers.pipelines.terms.term import Term, Transform, evaluate, family
from treecompile.importers.samples import as_sample
from treecompile.importers.source import Importer, Source
from treecompile.importers.subclasses import comes_from
from treecompile.ir import Feature
from treecompile.ir.arrays import Array

_EXACT_IN_FLOAT32 = 2.0**24
_MOST_SAMPLE_ROWS = 2000  # CatBoost alone takes them all, to find its categories


@dataclass(frozen=True)
class Ending:
    source: Source
    positions: list[int]  # of its features among the columns that the steps give
    takes_frames: bool
    takes_integer_arrays: bool = False

    def uses(self, table: RawTable) -> list[Term]:
        """Give each feature as the splits see it, behind the estimator's checks and encoding."""
        columns = table.followed.block.columns
        features = self.source.model.features
        if self.takes_integer_arrays:
            features = tuple(map(_within_float32, features))
        pairs = zip(self.positions, features, strict=True)
        return [_as_read(columns[position], feature) for position, feature in pairs]


def import_ending(estimator: Any, table: RawTable, hints: Hints, import_inner: Importer) -> Ending:
    block = table.followed.block
    width = getattr(estimator, "n_features_in_", None) or len(block.columns)
    require(
        width == len(block.columns),
        f"The pipeline's steps give {len(block.columns)} columns, but its estimator takes {width}.",
    )
    if hasattr(estimator, "fitted_model"):  # one of ours, which has its own names
        return Ending(import_inner(estimator, hints), list(range(width)), takes_frames=False)
    needs_categories = comes_from("catboost", estimator)
    sample = _arriving_sample(table, None if needs_categories else _MOST_SAMPLE_ROWS)
    takes_frames = isinstance(sample, pd.DataFrame) or _is_set_to_frames(table.steps[-1][1])
    names = _names(table)
    if isinstance(sample, pd.DataFrame) and not hints.categories and sample.columns.is_unique:
        names = list(map(str, sample.columns))
    if needs_categories:
        sample = _every_category(table, sample)
    if isinstance(sample, pd.DataFrame):
        sample = sample.set_axis(names, axis=1)
    inner_hints = replace(
        hints, feature_names=names, sample=sample, input_dtype=None, sparse=block.is_sparse
    )
    source = import_inner(estimator, inner_hints)
    position_of = {name: position for position, name in enumerate(names)}
    positions = [position_of[name] for name in source.model.feature_names]
    has_integers = isinstance(sample, np.ndarray) and sample.dtype.kind in "iu"
    return Ending(source, positions, takes_frames, has_integers)


def _within_float32(feature: Feature) -> Feature:
    """Refuse the integers that LightGBM rounds, but only in an array of integers."""
    if feature.rounded_arrays == "none" or feature.is_category:
        return feature
    low, high = feature.limits
    return replace(feature, limits=(max(low, -_EXACT_IN_FLOAT32), min(high, _EXACT_IN_FLOAT32)))


def _names(table: RawTable) -> list[str]:
    """Name the transformed columns. Only one that arrives unchanged has its raw name."""
    names: dict[str, None] = {}
    for position, column in enumerate(table.followed.block.columns):
        name = table.names[column.position] if len(column.inputs) == 1 else column.name
        if not column.is_raw or name in names:
            name = f"{name} as column {position}" if name else f"column {position}"
        names[name] = None
    return list(names)


def _arriving_sample(table: RawTable, most_rows: int | None) -> Any:
    """Give the sample just as it reaches the estimator, or None if it cannot get there."""
    if table.sample is None:
        return None
    try:
        return as_sample(table.transform(table.in_own_dtypes(table.sample.iloc[:most_rows])))
    except TreecompileError:
        return None  # the check at load tells which rows of the sample are at fault


def _is_set_to_frames(step: Any) -> bool:
    return getattr(step, "_sklearn_output_config", {}).get("transform") == "pandas"


def _every_category(table: RawTable, sample: Any) -> pd.DataFrame:
    """List in each column all the values that an encoder or the sample says it can hold."""
    followed, known = table.followed, {}
    for root, name in zip(followed.roots, table.names, strict=True):
        raw = RawInput(root, name, table.sampled(root.position), ())
        if raw.encoders and raw.keys:
            values = raw.every_value(raw.keys)
            own_terms = [term for term in family([root]) if len(term.inputs) == 1]
            known[root.inputs] = {root: values[~refused(own_terms, root, values)]}
    arriving = None if sample is None or hasattr(sample, "tocsr") else pd.DataFrame(sample)
    columns = {}
    for position, column in enumerate(followed.block.columns):
        if column.inputs in known and not (column.is_raw and arriving is not None):
            cells = pd.Series(evaluate([column], known[column.inputs])[0])
        else:
            cells = pd.Series([np.nan]) if arriving is None else arriving.iloc[:, position]
        columns[position] = cells.drop_duplicates().reset_index(drop=True)
    return pd.DataFrame(columns)


def _as_read(column: Term, feature: Feature) -> Term:
    transform = Transform("estimator", "reads", limits=feature.limits)
    if feature.is_date:
        transform = replace(transform, role="parses")
    if feature.is_category:
        keys = np.array(feature.categories, object if feature.is_text else None)
        codes = encoding("estimator", keys, refuses_unknown=feature.refuses_unknown)

        def apply(values: Array) -> Array:
            return np.where(pd.isna(values), np.nan, codes.apply(values))

        transform = replace(codes, apply=apply)
    return column.then(replace(transform, refuses_missing=feature.refuses_missing), column.dtype)
