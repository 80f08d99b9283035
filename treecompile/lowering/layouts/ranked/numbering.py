"""The order in which the kernels meet each tree's tests and leaves."""

from dataclasses import dataclass

import numpy as np

from treecompile.ir import Forest, Ragged
from treecompile.ir.arrays import Bools, Ints

_DEEPEST_SYMMETRIC = 16


@dataclass(frozen=True)
class Tests:
    feature: Ints
    cuts: Ragged
    missing_right: Bools


@dataclass(frozen=True)
class Numbering:
    """Each tree numbers its leaves from zero, in the order in which its splits made them.

    Split k keeps its own number for its left child, and gives k + 1 to its right. A symmetric
    (oblivious) tree instead has one test for each level, which gives one bit of the leaf's number.
    """

    tests: Tests  # by tree, and then from the root down
    splits: Ints  # the node of each test, unless the trees are symmetric
    leaves: Ragged  # each tree's leaf nodes, in the order of their numbers
    leaf_number: Ints  # for each node; a split has that of its leftmost leaf
    symmetric_depth: int  # or 0

    @property
    def most_leaves(self) -> int:
        return int(self.leaves.lengths.max())

    @property
    def tests_per_tree(self) -> Ints:
        if self.symmetric_depth:
            return np.full(len(self.leaves), self.symmetric_depth)
        return self.leaves.lengths - 1


def number_trees(forest: Forest, as_symmetric: bool) -> Numbering:
    leaf_number = np.zeros(forest.n_nodes, np.int64)
    if as_symmetric:
        leaves = _by_tree(forest, forest.leaves)
        leaf_number[leaves.items] = leaves.places
        return Numbering(_level_tests(forest), np.arange(0), leaves, leaf_number, forest.depth)

    by_tree = _by_tree(forest, forest.splits)
    splits = by_tree.items
    tests = Tests(forest.feature[splits], forest.cuts.take(splits), forest.missing_right[splits])
    leaf_number[forest.left[splits] + 1] = by_tree.places + 1
    for level in forest.splits_by_level:
        leaf_number[forest.left[level]] = leaf_number[level]
    leaves = Ragged(by_tree.lengths + 1, np.empty_like(forest.leaves))
    places = leaves.starts[forest.tree[forest.leaves]] + leaf_number[forest.leaves]
    leaves.items[places] = forest.leaves
    return Numbering(tests, splits, leaves, leaf_number, symmetric_depth=0)


def is_symmetric(forest: Forest) -> bool:
    """Say whether, in every tree, all the nodes of a level are alike."""
    if not 1 < forest.depth <= _DEEPEST_SYMMETRIC:
        return False
    follows_own_tree = np.diff(forest.tree, prepend=-1) == 0
    follows_own_tree[[level.start for level in forest.levels]] = False
    nodes = np.flatnonzero(follows_own_tree)
    fields = forest.feature, forest.missing_right, forest.cuts.lengths
    return all(np.array_equal(field[nodes], field[nodes - 1]) for field in fields) and (
        np.array_equal(forest.cuts.take(nodes).items, forest.cuts.take(nodes - 1).items)
    )


def _by_tree(forest: Forest, nodes: Ints) -> Ragged:
    trees = forest.tree[nodes]
    counts = np.bincount(trees, minlength=forest.n_trees)
    return Ragged(counts, nodes[np.argsort(trees, kind="stable")])


def _level_tests(forest: Forest) -> Tests:
    """List the test of each level. A shallower tree begins with tests that send every row left."""
    depths = np.zeros(forest.n_trees, np.int64)
    for level in forest.splits_by_level:
        depths[forest.tree[level]] += 1
    nodes: Ints = np.full((forest.n_trees, forest.depth), forest.leaves[0])
    for depth, level in enumerate(forest.splits_by_level):
        trees = forest.tree[level]
        nodes[trees, forest.depth - depths[trees] + depth] = level
    nodes = nodes.ravel()
    feature = np.where(forest.feature[nodes] < 0, forest.used_features[0], forest.feature[nodes])
    return Tests(feature, forest.cuts.take(nodes), forest.missing_right[nodes])
