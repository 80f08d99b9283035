"""The fitted trees that every scikit-learn model but histogram boosting is made of."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treecompile.errors import require
from treecompile.ir import LEAF, Draft, Forest, Ragged, limits
from treecompile.ir.arrays import Floats, Ints
from treecompile.ir.doubles import float32_cuts


def members(estimator: Any) -> list[Any]:
    """List the trees of an ensemble in the order in which it adds them, or else the tree itself."""
    trees = getattr(estimator, "estimators_", [estimator])
    trees = list(trees.flat) if isinstance(trees, np.ndarray) else trees
    name = type(estimator).__name__
    require(
        hasattr(trees[0], "tree_"),
        f"{name} can be compiled only over decision trees, not over {type(trees[0]).__name__}.",
    )
    require(
        not any(map(_has_categories, [estimator, *trees])),
        f"This {name} has categorical_features, whose splits can be read only in histogram "
        "gradient boosting. Encode those columns in a Pipeline instead.",
    )
    limits.NODES.check(sum(tree.tree_.node_count for tree in trees))
    limits.DEPTH.check(max(tree.tree_.max_depth for tree in trees))
    return trees


def _has_categories(estimator: Any) -> bool:
    declared = getattr(estimator, "categorical_features", None) is not None
    return bool(np.any(getattr(estimator, "is_categorical_", declared)))


def predictions(member: Any) -> Floats:
    """Give what each node predicts, in a column for each output or for each class of each."""
    values = member.tree_.value
    # Outputs are padded to the most classes that any has. A regression output has one "class".
    outputs = [values[:, k, :n_classes] for k, n_classes in enumerate(member.tree_.n_classes)]
    return np.hstack(outputs)


def tree_draft(
    member: Any, values: Floats, first_score: int = 0, columns: Ints | None = None
) -> Draft:
    """Convert one tree. `values` has a row for each node, and `columns` are the tree's inputs."""
    tree = member.tree_
    is_split = tree.children_left >= 0
    tested = np.where(is_split, tree.feature, 0)
    cuts = float32_cuts(tree.threshold, inclusive=True)
    return Draft(
        roots=np.array([0]),
        first_score=np.array([first_score]),
        left=tree.children_left,
        right=tree.children_right,
        feature=np.where(is_split, tested if columns is None else columns[tested], LEAF),
        cuts=Ragged.where(is_split & np.isfinite(cuts), cuts),
        lowest_right=np.zeros(tree.node_count, bool),
        missing_right=tree.missing_go_to_left == 0,
        value_row=np.arange(tree.node_count),
        values=values,
        weight=tree.weighted_n_node_samples,
        impurity=tree.impurity,
        criterion=member.criterion if isinstance(member.criterion, str) else "impurity",
    )


def forest_of(drafts: Sequence[Draft]) -> Forest:
    draft = Draft.join(drafts)
    # Huge targets overflow the impurities, on which no prediction depends.
    if draft.impurity is not None and not np.isfinite(draft.impurity).all():
        draft = replace(draft, impurity=None, criterion=None)
    return draft.finish()
