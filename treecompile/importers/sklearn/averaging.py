"""Trees, forests and bagged trees: the mean of what the trees predict."""

from typing import Any

import numpy as np

from treecompile.errors import option, require
from treecompile.importers.hints import Hints
from treecompile.importers.sklearn.features import tree_features
from treecompile.importers.sklearn.library import classes_by_output, make_source
from treecompile.importers.sklearn.trees import forest_of, members, predictions, tree_draft
from treecompile.importers.source import Source
from treecompile.ir import Forest, Output, Target
from treecompile.ir.arrays import Floats


def from_forest(estimator: Any, hints: Hints) -> Source:
    """Import a forest, or a lone tree as a forest of one."""
    forest = forest_of([tree_draft(tree, predictions(tree)) for tree in members(estimator)])
    features = tree_features(estimator, hints)
    return make_source(estimator, hints, features, forest, _mean(estimator, hints, forest))


def from_bagging(estimator: Any, hints: Hints) -> Source:
    drawn = estimator.estimators_features_
    forest = forest_of(
        [
            tree_draft(tree, _bagged_predictions(estimator, tree), columns=columns)
            for tree, columns in zip(members(estimator), drawn, strict=True)
        ]
    )
    # Only the trees check values, so anything passes in a column that none of them drew.
    features = tree_features(estimator, hints, checked=set(np.concatenate(drawn).tolist()))
    return make_source(estimator, hints, features, forest, _mean(estimator, hints, forest))


def _bagged_predictions(estimator: Any, tree: Any) -> Floats:
    if not hasattr(estimator, "classes_"):
        return predictions(tree)
    # A tree's classes are positions among the ensemble's, and its rows may have lacked some.
    probabilities = np.zeros((tree.tree_.node_count, len(estimator.classes_)))
    probabilities[:, tree.classes_] = predictions(tree)
    return probabilities


def _mean(estimator: Any, hints: Hints, forest: Forest) -> Output:
    if hasattr(estimator, "classes_"):
        own = classes_by_output(estimator)
        require(
            hints.classes is None or len(own) == 1,
            f"{option('classes')} names the classes of one target, but this model has "
            f"{len(own)} targets.",
        )
        classes = [hints.labels(each) for each in own]
    else:
        classes = [()] * forest.width
    targets = tuple(
        Target("target" if len(classes) == 1 else f"target_{index}", labels, n_raw=len(labels) or 1)
        for index, labels in enumerate(classes)
    )
    return Output(targets, divisor=forest.n_trees)
