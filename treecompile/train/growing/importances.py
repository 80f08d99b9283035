"""How much of a model's gain each feature brought."""

import numpy as np

from treecompile.ir import Forest, Model
from treecompile.ir.arrays import Floats
from treecompile.ir.derived import Derived


def split_gains(forest: Forest) -> Floats:
    """How much each split lowers the weighted impurity."""
    assert forest.impurity is not None
    cost, left = forest.weight * forest.impurity, forest.left[forest.splits]
    return np.maximum(cost[forest.splits] - cost[left] - cost[left + 1], 0)


def gain_by_feature(forest: Forest, gains: Floats, derived: Derived, n_features: int) -> Floats:
    """Add up the gains of the splits on each feature. A part of a date counts for the date."""
    sources = [derived.features_behind([index])[0] for index in range(len(derived.columns))]
    feature = np.array([*range(n_features), *sources])[forest.feature[forest.splits]]
    return np.bincount(feature, gains, n_features).astype(np.float64)


def mean_importances(model: Model) -> Floats:
    """Average each feature's share of the gain, over the trees that gained anything."""
    forest = model.forest
    gains, trees = split_gains(forest), forest.tree[forest.splits]
    totals = np.bincount(trees, gains)[trees]
    gains = gains / np.where(totals > 0, totals, 1)
    return shares(gain_by_feature(forest, gains, model.derived, len(model.features)))


def shares(gains: Floats) -> Floats:
    return gains / (gains.sum() or 1)
