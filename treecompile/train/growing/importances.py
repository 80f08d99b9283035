"""How much of a model's gain each feature brought."""

import numpy as np

from treecompile.ir import Forest
from treecompile.ir.arrays import Floats


def split_gains(forest: Forest) -> Floats:
    """How much each split lowers the weighted impurity."""
    assert forest.impurity is not None
    cost, left = forest.weight * forest.impurity, forest.left[forest.splits]
    return np.maximum(cost[forest.splits] - cost[left] - cost[left + 1], 0)


def gain_by_feature(forest: Forest, gains: Floats, n_features: int) -> Floats:
    return np.bincount(forest.feature[forest.splits], gains, n_features).astype(np.float64)


def mean_importances(forest: Forest, n_features: int) -> Floats:
    """Average each feature's share of the gain, over the trees that gained anything."""
    gains, trees = split_gains(forest), forest.tree[forest.splits]
    totals = np.bincount(trees, gains)[trees]
    return shares(gain_by_feature(forest, gains / np.where(totals > 0, totals, 1), n_features))


def shares(gains: Floats) -> Floats:
    return gains / (gains.sum() or 1)
