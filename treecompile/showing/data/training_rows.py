"""Whether some rows are those that a model was trained on."""

from math import lgamma, log

import numpy as np

from treecompile.ir import Model
from treecompile.ir.arrays import Floats, Ints
from treecompile.ir.predicting import reference
from treecompile.showing.words.tree import counts_rows, with_trees
from treecompile.train.data.digest import rows_digest

_MOST_TREES = 5
_LOG_OF_UNLIKELY = log(1e-5)  # a chance below which new rows are ruled out


def are_training_rows(model: Model, encoded: Floats) -> bool:
    """Tell whether the rows are, or include, the training rows. False means that nothing shows it.

    A model that `train` made has their digest. Any other may show it in the counts of its leaves.
    """
    if model.rows_digest == rows_digest(model.features, [encoded]):
        return True
    if not counts_rows(model):
        return False
    forest = with_trees(model, np.arange(min(model.forest.n_trees, _MOST_TREES))).forest
    if forest.weight[: forest.n_trees].max() > len(encoded):  # too few rows, or weights for counts
        return False
    found = reference.find_leaves(forest, encoded, np.arange(forest.n_trees))
    reached = np.bincount(found.ravel(), minlength=forest.n_nodes)
    leaves = forest.leaves[forest.weight[forest.leaves] > 0]
    if not len(leaves) or not reached[leaves].all():
        return False
    by_tree = [leaves[forest.tree[leaves] == tree] for tree in np.unique(forest.tree[leaves])]
    # The trees are far from independent, so only the one that tells most is counted.
    return any(_log_chance(forest.weight[own], reached[own]) < _LOG_OF_UNLIKELY for own in by_tree)


def _log_chance(trained: Floats, reached: Ints) -> float:
    """Estimate how likely new rows would be to fill every leaf of a tree as well as these do."""
    n_rows, shares = reached.sum(), trained / trained.sum()
    if (trained == reached).all():  # the multinomial chance of these very counts
        arrangements = lgamma(n_rows + 1) - sum(lgamma(count + 1) for count in reached.tolist())
        return float(arrangements + reached @ np.log(shares))
    # A tree of a forest saw only a sample, but new rows would still leave its small leaves empty.
    return float(np.log1p(-np.exp(-n_rows * shares)).sum())
