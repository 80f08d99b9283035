"""Hand-built models, written as nested tuples."""

from typing import NamedTuple

import numpy as np

from treecompile.ir import LEAF, Draft, Feature, Model, Output, Ragged, Target

X = Feature("x")


class Split(NamedTuple):
    """Each child is another Split, or a leaf's value or list of values."""

    feature: int
    cuts: list
    left: object
    right: object
    missing_right: bool = False


def draft_of(tree, first_score=0):
    nodes, left = [tree], []
    for node in nodes:
        left.append(len(nodes) if isinstance(node, Split) else -1)
        nodes += [node.left, node.right] if isinstance(node, Split) else []
    is_split = np.array(left) >= 0
    splits = [node if isinstance(node, Split) else Split(LEAF, [], 0, 0) for node in nodes]
    leaves = [np.atleast_1d(node) for node in nodes if not isinstance(node, Split)]
    return Draft(
        roots=np.array([0]),
        first_score=np.array([first_score]),
        left=np.array(left),
        right=np.array(left) + 1,
        feature=np.array([split.feature for split in splits]),
        cuts=Ragged.of([split.cuts for split in splits]),
        lowest_right=np.zeros(len(nodes), bool),
        missing_right=np.array([split.missing_right for split in splits]),
        value_row=np.where(is_split, -1, np.cumsum(~is_split) - 1),
        values=np.array(leaves, float),
        weight=np.ones(len(nodes)),
    )


def model_of(*trees, features=(X,), target=None, **output):
    forest = Draft.join([draft_of(tree) for tree in trees]).finish()
    return Model(tuple(features), forest, Output((target or Target("y"),), **output), "test model")


def chain(depth, leans_right=True, missing_right=False):
    """A tree with one path of `depth` splits on x, and a different value in each leaf."""
    tree = -1.0
    for level in range(depth):
        cut = depth - level if leans_right else level
        children = (float(level), tree) if leans_right else (tree, float(level))
        tree = Split(0, [cut + 0.5], *children, missing_right)
    return tree


def balanced(depth, first=0):
    """A complete tree that gives x rounded, between `first` and `first + 2**depth - 1`."""
    if depth == 0:
        return float(first)
    middle = first + 2 ** (depth - 1)
    children = balanced(depth - 1, first), balanced(depth - 1, middle)
    return Split(0, [middle - 0.5], *children, missing_right=middle % 3 == 0)


def symmetric(tests, leaves):
    """Each level has one test, given as (feature, cuts, missing_right). `leaves` is an iterator."""
    if not tests:
        return next(leaves)
    (feature, cuts, missing_right), *below = tests
    return Split(feature, cuts, symmetric(below, leaves), symmetric(below, leaves), missing_right)
