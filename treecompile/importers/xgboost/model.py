"""Puts an XGBoost model together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from treecompile.errors import require
from treecompile.importers import assumptions
from treecompile.importers.category_codes import with_categories
from treecompile.importers.hints import Hints
from treecompile.importers.rounds import rounds_to_keep
from treecompile.importers.xgboost.columns import named_features
from treecompile.importers.xgboost.document import ROUNDS_NOT_RECORDED, Document
from treecompile.importers.xgboost.objectives import output_of
from treecompile.importers.xgboost.trees import draft_of, with_missing
from treecompile.ir import Label, Model


@dataclass(frozen=True)
class Usage:
    """How the trees are used, which is up to the scikit-learn wrapper where there is one."""

    origin: str
    is_wrapper: bool  # which stops at the best round, where a Booster uses every tree
    missing: float = math.nan
    is_classifier: bool | None = None
    classes: Sequence[Label] | None = None


def model_of(document: Document, usage: Usage, hints: Hints) -> Model:
    names, positional = hints.names(document.feature_names, document.n_features)
    features = named_features(document, names, hints)
    output = output_of(document, usage.is_classifier, usage.classes, hints)
    draft = draft_of(document, _n_kept_trees(document, usage, hints), features)
    draft = with_missing(draft, usage.missing, hints.sparse)
    forest = with_categories(draft, features, unknown_is_missing=False).finish()
    assumed = assumptions.about_names(document.feature_names, positional, hints)
    assumed += assumptions.about_codes(features)
    if not (hints.sparse or document.was_trained_on_frame or hints.sample_kind == "rows"):
        assumed.append(assumptions.DENSE_ROWS)
    return Model(features, forest, output, usage.origin, positional, assumptions=tuple(assumed))


def _n_kept_trees(document: Document, usage: Usage, hints: Hints) -> int:
    if document.round_ends is None:
        require(hints.rounds in (None, "all"), ROUNDS_NOT_RECORDED)
        return len(document.trees)
    n_rounds, n_best = len(document.round_ends) - 1, document.n_best_rounds
    n_usual = n_best if usage.is_wrapper and n_best else n_rounds
    return document.round_ends[rounds_to_keep(hints, n_rounds, n_best, n_usual)]


def float32_rounding(model: Model, is_weighted: bool) -> float:
    """Bound how far XGBoost's float32 sum can be from ours: half a step at each addition."""
    forest = model.forest
    largest = np.zeros(forest.n_trees)
    sizes = np.abs(forest.values).max(axis=1)[forest.value_row[forest.leaves]]
    np.maximum.at(largest, forest.tree[forest.leaves], sizes)
    start = np.abs(model.output.start).max()
    so_far = start + pd.Series(largest).groupby(forest.first_score).cumsum()
    sums = so_far.groupby(forest.first_score).sum().max()
    # DART adds the start to each leaf and takes it off again. The link rounds too, near 1.
    additions_per_tree = 3 if is_weighted else 1
    return float(sums * additions_per_tree + start + 2) * 2.0**-24
