"""Puts a LightGBM model together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treecompile.errors import require
from treecompile.importers.boosters import check_consistent
from treecompile.importers.category_codes import with_categories
from treecompile.importers.hints import Hints
from treecompile.importers.lightgbm.columns import named_features, own_names
from treecompile.importers.lightgbm.document import Document
from treecompile.importers.lightgbm.objectives import output_of
from treecompile.importers.lightgbm.trees import draft_of
from treecompile.ir import Feature, Forest, Model

_LINEAR_LIMITS = (-1e100, 1e100)  # within which no sum of terms overflows


def model_of(
    document: Document, origin: str, hints: Hints, classes: Sequence[Any] | None = None
) -> Model:
    require(
        hints.missing is None,
        "LightGBM has no sentinel for missing values, so --missing does not apply to it.",
    )
    own = own_names(document, getattr(hints.sample, "columns", ()))
    names, positional = hints.names(own, len(document.feature_names))
    features = named_features(document, names, hints)
    draft = draft_of(document, features, hints.sparse)
    forest = with_categories(draft, features, unknown_is_missing=True).finish()
    check_consistent(forest.n_nodes == len(draft.feature), "links between nodes")
    _check_integer_rows(forest, hints)
    if forest.linear is not None:
        read = set(forest.linear.features.items.tolist())
        features = tuple(_limited(f) if index in read else f for index, f in enumerate(features))
    return Model(features, forest, output_of(document, classes, hints), origin, positional)


def _check_integer_rows(forest: Forest, hints: Hints) -> None:
    is_integer = isinstance(hints.sample, np.ndarray) and hints.sample.dtype.kind in "iu"
    require(
        not is_integer or (np.abs(forest.cuts.items) < 2**24).all(),
        "LightGBM rounds arrays of integers to float32, which changes the answers of this model. "
        "Feed it float64, or a DataFrame.",
    )


def _limited(feature: Feature) -> Feature:
    require(
        not feature.is_category,
        f"A linear leaf multiplies the code of the category {feature.name!r}, which is not "
        "supported. Train on that column as numbers, or as an unordered category.",
    )
    return replace(feature, limits=_LINEAR_LIMITS)
