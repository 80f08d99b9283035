"""The row that the form starts with. It is invented, since a real one might be private."""

import math

import numpy as np

from treecompile.ir import Feature, Forest, Model
from treecompile.ir.arrays import Floats, Ints
from treecompile.showing.words.rounding import short_cuts

_MOST_SAMPLED_SPLITS = 10_000  # the tops of the trees are enough
_TYPICAL_DATE = 1_704_067_200.0  # 2024-01-01
_DAY = 86_400
_HAIR = 1e-6
_MOST_CATEGORY_SPLITS = 30


def example_from_rows(model: Model, encoded: Floats) -> list[float]:
    """Give each feature its commonest category, or the median among the values that occur."""
    row = []
    for feature, column in zip(model.features, encoded.T, strict=False):
        values = column[~np.isnan(column)]
        if not len(values):
            row.append(math.nan)
        elif feature.is_category:
            row.append(float(np.bincount(values.astype(np.int64)).argmax()))
        else:
            row.append(float(np.quantile(values, 0.5, method="lower")))
    return row


def example_from_trees(model: Model, forest: Forest) -> list[float]:
    """Give each feature a plausible value, from where the trees cut it and where the rows went."""
    splits = forest.splits[:_MOST_SAMPLED_SPLITS]
    splits = splits[forest.cuts.lengths[splits] > 0]
    in_formulas = set(model.derived.features_behind(range(len(model.derived.columns))))
    row = []
    for index, feature in enumerate(model.features):
        own = splits[forest.feature[splits] == index]
        if not len(own):
            value = _placeholder(feature, is_needed=index in in_formulas)
        elif feature.is_category:
            value = _common_category(feature, forest, own)
        else:
            value = _middling_number(feature, forest, own)
        row.append(float(np.clip(value, *feature.limits)))
    return row


def _placeholder(feature: Feature, *, is_needed: bool) -> float:
    """Choose a value for a feature that no split tests. It is missing where that will do."""
    if not (is_needed or feature.refuses_missing):
        return math.nan
    if feature.is_category:
        return 0.0
    return _TYPICAL_DATE if feature.is_date else 1.0  # a formula may divide by it


def _common_category(feature: Feature, forest: Forest, splits: Ints) -> float:
    """Guess the commonest category, as if each side of a split had its rows shared out evenly."""
    codes, rows = np.arange(len(feature.categories)), np.zeros(len(feature.categories))
    for split in splits[np.argsort(-forest.weight[splits], kind="stable")[:_MOST_CATEGORY_SPLITS]]:
        sides = np.searchsorted(forest.cuts[split], codes) % 2
        rows += forest.weight[forest.left[split] + sides] / np.bincount(sides)[sides]
    return float(rows.argmax())


def _middling_number(feature: Feature, forest: Forest, splits: Ints) -> float:
    """Pick a round number beside the median cut. It is whole if the cuts suggest whole numbers."""
    cuts = forest.cuts.items[forest.cuts.starts[splits]]
    order = cuts.argsort()
    weights = forest.weight[splits[order]].clip(min=0).cumsum()
    median = order[np.searchsorted(weights, weights[-1] / 2)]
    cut, left = float(cuts[median]), forest.left[splits[median]]
    if feature.is_date:
        return cut // _DAY * _DAY
    halves = 2 * short_cuts(np.unique(cuts))
    if (np.abs(halves - halves.round()) < _HAIR).all():
        goes_right = forest.weight[left + 1] > forest.weight[left]
        return math.floor(cut) + 1 if goes_right else math.floor(cut)
    return float(round(cut)) if abs(cut) >= 100 else float(f"{cut:.3g}")
