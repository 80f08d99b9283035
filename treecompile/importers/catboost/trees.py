"""Symmetric and nested trees, as a Forest."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treecompile.errors import require
from treecompile.importers.boosters import check_known
from treecompile.importers.catboost.splits import NO_TEST, Splits
from treecompile.ir import Draft, Forest, Ragged, limits
from treecompile.ir.arrays import Floats, Ints
from treecompile.ir.storage import Json


class _Nodes(NamedTuple):
    roots: Ints
    left: Ints  # the right child follows it
    test: Ints  # a row of Splits
    leaf_values: Floats  # in the order of the nodes
    leaf_weights: Floats


def read_forest(document: Json, splits: Splits) -> Forest:
    symmetric, nested = document.get("oblivious_trees"), document.get("trees")
    require(symmetric or nested, "there are no trees")
    require(not (symmetric and nested), "there are two lists of trees")
    nodes = _symmetric(symmetric, splits) if symmetric else _nested(document["trees"], splits)
    # Every node of a level repeats the level's test, so a small file can stand for many cuts.
    limits.CUTS.check(splits.cuts.lengths[nodes.test].sum())
    is_leaf = nodes.test == NO_TEST
    weight = np.zeros(len(is_leaf))
    weight[is_leaf] = nodes.leaf_weights
    draft = Draft(
        roots=nodes.roots,
        first_score=np.zeros(len(nodes.roots), np.int64),
        left=nodes.left,
        right=nodes.left + 1,
        feature=splits.feature[nodes.test],
        cuts=splits.cuts.take(nodes.test),
        lowest_right=splits.lowest_right[nodes.test],
        missing_right=splits.missing_right[nodes.test],
        value_row=np.cumsum(is_leaf) - 1,
        values=nodes.leaf_values,
        weight=weight,
    )
    return _with_split_weights(draft.finish())


def _symmetric(trees: list[Json], splits: Splits) -> _Nodes:
    """Unfold symmetric trees. Split k sets bit k of a leaf's number, so the last is the root."""
    tests = [[splits.row_of(split) for split in tree["splits"] or []] for tree in trees]
    n_leaves = [2 ** len(levels) for levels in tests]
    width = max(len(trees[0]["leaf_values"]) // n_leaves[0], 1)
    weights = []
    for tree, count in zip(trees, n_leaves, strict=True):
        check_known(tree, "splits leaf_values leaf_weights")
        require(len(tree["leaf_values"]) == count * width, "a tree has the wrong number of leaves")
        weights.append(tree.get("leaf_weights") or np.ones(count))
        require(len(weights[-1]) == count, "a tree has the wrong number of weights")

    limits.NODES.check(2 * sum(n_leaves) - len(trees))
    levels = Ragged.of([[*reversed(rows), NO_TEST] for rows in tests], np.int64)
    nodes = Ragged(2 * np.array(n_leaves) - 1, np.repeat(levels.items, 2**levels.places))
    return _Nodes(
        roots=nodes.starts[:-1],
        left=nodes.starts[nodes.owners] + 2 * nodes.places + 1,
        test=nodes.items,
        leaf_values=Ragged.of([tree["leaf_values"] for tree in trees]).items.reshape(-1, width),
        leaf_weights=Ragged.of(weights).items,
    )


def _nested(trees: list[Json], splits: Splits) -> _Nodes:
    nodes, leaves, left, test = list(trees), [], [], []
    for node in nodes:  # which grows as children are found
        left.append(len(nodes))
        if "split" in node:
            check_known(node, "split left right")
            test.append(splits.row_of(node["split"]))
            nodes += node["left"], node["right"]
        else:
            check_known(node, "value weight")
            test.append(NO_TEST)
            leaves.append(node)
    return _Nodes(
        roots=np.arange(len(trees)),
        left=np.array(left),
        test=np.array(test),
        leaf_values=np.array([leaf["value"] for leaf in leaves], float).reshape(len(leaves), -1),
        leaf_weights=np.array([leaf.get("weight", 1) for leaf in leaves], float),
    )


def _with_split_weights(forest: Forest) -> Forest:
    weight = forest.weight.copy()
    with np.errstate(over="ignore", invalid="ignore"):
        for level in reversed(forest.splits_by_level):
            weight[level] = weight[forest.left[level]] + weight[forest.left[level] + 1]
    return replace(forest, weight=weight)
