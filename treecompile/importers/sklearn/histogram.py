"""Histogram gradient boosting, which compares doubles and has splits on categories."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import listing, require
from treecompile.importers.hints import Hints
from treecompile.importers.sklearn.boosting import class_target
from treecompile.importers.sklearn.features import number_features
from treecompile.importers.sklearn.library import make_source
from treecompile.importers.source import Source
from treecompile.ir import LEAF, Draft, Feature, Link, Output, Ragged, Target, cuts_from_sides
from treecompile.ir.arrays import Array, Bools, Ints
from treecompile.ir.labels import plain_labels

_REGRESSION_LINKS: dict[str, Link] = {"IdentityLink": "identity", "LogLink": "exp"}


@dataclass(frozen=True)
class _Columns:
    """The inputs in the order in which the trees number them: the category columns come first."""

    feature: Ints
    n_categories: Ints
    has_none: Bools  # None was seen in training, and took the code after the categories


def from_histogram_boosting(estimator: Any, hints: Hints) -> Source:
    require(not hints.sparse, f"{type(estimator).__name__} takes no sparse input.")
    features, vocabularies = number_features(estimator, hints), _vocabularies(estimator)
    for index, vocabulary in vocabularies.items():
        features[index] = _category_feature(features[index].name, vocabulary)
    order = [*vocabularies, *(i for i in range(len(features)) if i not in vocabularies)]
    columns = _Columns(
        np.array(order),
        np.array([len(features[index].categories) for index in order]),
        np.array([_has_none(vocabularies.get(index, ())) for index in order]),
    )
    drafts = [
        _draft(tree, score, columns, features)
        for trees in estimator._predictors
        for score, tree in enumerate(trees)
    ]
    output = Output((_target(estimator, hints),), tuple(estimator._baseline_prediction.ravel()))
    source = make_source(estimator, hints, features, Draft.join(drafts).finish(), output)
    # An encoder that was fitted on objects fails on a column of floats.
    objects = {features[i].name: object for i, own in vocabularies.items() if own.dtype == object}
    return replace(source, to_input=lambda frame: source.to_input(frame.astype(objects)))


def _vocabularies(estimator: Any) -> dict[int, Array]:
    """List for each category column the values that the estimator's own encoder knows."""
    if estimator.is_categorical_ is None:
        return {}
    encoder = estimator._preprocessor.named_transformers_["encoder"]
    indices = np.flatnonzero(estimator.is_categorical_).tolist()
    return dict(zip(indices, encoder.categories_, strict=True))


def _has_none(vocabulary: Any) -> bool:
    return any(value is None for value in vocabulary)


def _category_feature(name: str, vocabulary: Array) -> Feature:
    is_null = pd.isna(vocabulary)
    require(
        is_null.sum() < 2,
        f"{name!r} was trained with both None and NaN, which scikit-learn tells apart and "
        "compiled code cannot. Use one of them for missing, and fit again.",
    )
    categories = plain_labels(vocabulary[~is_null].tolist())
    # If training saw None, that is a category of its own, and NaN goes another way.
    return Feature(name, "category", categories, null="None" if _has_none(vocabulary) else "any")


def _target(estimator: Any, hints: Hints) -> Target:
    if hasattr(estimator, "classes_"):
        return class_target(hints.labels(estimator.classes_))
    link = type(estimator._loss.link).__name__
    require(link in _REGRESSION_LINKS, f"A regression loss with a {link} cannot be compiled.")
    return Target.linked("target", link=_REGRESSION_LINKS[link])


def _draft(tree: Any, score: int, columns: _Columns, features: list[Feature]) -> Draft:
    nodes = tree.nodes
    is_split, thresholds = nodes["is_leaf"] == 0, nodes["num_threshold"]
    feature = np.where(is_split, columns.feature[nodes["feature_idx"]], LEAF)
    by_number = is_split & (nodes["is_categorical"] == 0)
    unbounded = [features[i].name for i in np.unique(feature[by_number & ~(thresholds > -np.inf)])]
    require(
        not unbounded,
        f"The model splits {listing(unbounded)} at minus infinity, which no finite threshold can "
        "reproduce. Replace that value in the training data, and fit again.",
    )
    draft = Draft(
        roots=np.array([0]),
        first_score=np.array([score]),
        left=nodes["left"].astype(np.int64),
        right=nodes["right"].astype(np.int64),
        feature=feature,
        cuts=Ragged.where(by_number & (thresholds < np.inf), thresholds),
        lowest_right=np.zeros(len(nodes), bool),
        missing_right=nodes["missing_go_to_left"] == 0,
        value_row=np.arange(len(nodes)),
        values=nodes["value"][:, None],
        weight=nodes["count"],
    )
    splits = np.flatnonzero(is_split & ~by_number)
    return _with_category_splits(draft, tree, splits, columns) if splits.size else draft


def _with_category_splits(draft: Draft, tree: Any, splits: Ints, columns: _Columns) -> Draft:
    """Add the splits on categories.

    A split's set goes left, other known categories right, and unknown ones where NaN does.
    """
    words = tree.raw_left_cat_bitsets[tree.nodes["bitset_idx"][splits]].astype("<u4")
    code_right = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little") == 0
    column = tree.nodes["feature_idx"][splits]
    n_categories, nan_right = columns.n_categories[column], draft.missing_right[splits]
    is_known = np.arange(code_right.shape[1]) < n_categories[:, None]
    none_right = code_right[np.arange(len(splits)), n_categories]
    lowest_right, missing_right = draft.lowest_right.copy(), draft.missing_right.copy()
    cuts, lowest_right[splits] = cuts_from_sides(np.where(is_known, code_right, nan_right[:, None]))
    missing_right[splits] = np.where(columns.has_none[column], none_right, nan_right)
    cuts = draft.cuts.replaced(splits, cuts)
    return replace(draft, cuts=cuts, lowest_right=lowest_right, missing_right=missing_right)
