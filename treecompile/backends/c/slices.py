"""Tables for the batch kernel, which holds one bit for each of 512 rows.

Each distinct condition gets a bitmap of the rows that go right. A tree is the list of splits that
grew it: the k-th moves some rows out of an earlier leaf into the new leaf k + 1. That is an AND
and an XOR for the whole block, with no branch, whatever kind of split it is.
"""

from dataclasses import dataclass

import numpy as np

from treecompile.backends.c.ranks import Ranking
from treecompile.ir import Forest, Ragged
from treecompile.ir.arrays import Bools, Ints

BLOCK_ROWS = 512
MOST_LEAVES = 2**16


@dataclass(frozen=True)
class Slices:
    """Input i owns one bitmap for each of its ranks, and step s ends up in bitmap s + 2i + 1.

    After those come the conditions of several steps, each the XOR of its `terms`.
    """

    takes_missing: Bools  # for each bitmap of an input
    terms: Ragged
    n_splits: Ints  # for each tree
    source_leaf: Ints  # for each split
    condition: Ints  # for each split
    leaves: Ints  # the nodes that are leaves, by tree and then by the kernel's number for them

    @property
    def n_bitmaps(self) -> int:
        return len(self.takes_missing) + len(self.terms)

    @property
    def most_leaves(self) -> int:
        return int(self.n_splits.max()) + 1

    @property
    def leaf_bits(self) -> int:
        return (self.most_leaves - 1).bit_length()


def lower_slices(forest: Forest, ranking: Ranking, trees: Ints) -> Slices:
    """`trees` is the order to lay the trees out in."""
    tree_place = np.argsort(trees)[forest.tree]
    splits = forest.splits[np.argsort(tree_place[forest.splits], kind="stable")]
    by_tree = Ragged(np.bincount(tree_place[splits], minlength=forest.n_trees), splits)
    leaf_number = np.zeros(forest.n_nodes, np.int64)
    leaf_number[forest.left[splits] + 1] = by_tree.places + 1
    for level in forest.splits_by_level:
        leaf_number[forest.left[level]] = leaf_number[level]
    leaves = forest.leaves[np.lexsort((leaf_number[forest.leaves], tree_place[forest.leaves]))]

    bitmap = np.arange(len(ranking.step_input)) + 2 * ranking.step_input + 1
    takes_missing = np.zeros(bitmap[-1] + 2, bool)
    takes_missing[bitmap] = ranking.step_takes_missing
    steps = ranking.steps
    condition = bitmap[steps.items[steps.starts[splits]]]
    several = np.flatnonzero(steps.lengths[splits] > 1)
    # Shortest first, so that the loop over a condition's terms is predictable.
    several = several[np.argsort(steps.lengths[splits[several]], kind="stable")]
    sets, set_of_split = steps.take(splits[several]).distinct()
    condition[several] = len(takes_missing) + set_of_split
    terms = Ragged(sets.lengths, bitmap[sets.items])
    return Slices(takes_missing, terms, by_tree.lengths, leaf_number[splits], condition, leaves)
