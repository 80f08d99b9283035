"""Bit slices: a block of rows through all the trees, with one bit for each row.

Each distinct condition gets a bitmap of the rows that go right. A tree is the list of splits that
grew it: the k-th moves some rows out of an earlier leaf into the new leaf k + 1. That is an AND
and an XOR for the whole block, with no branch, whatever kind of split it is.
"""

from dataclasses import dataclass

import numpy as np

from treecompile.ir import Ragged
from treecompile.ir.arrays import Array, Bools, Ints
from treecompile.lowering.layouts.ranked.trees import RankedTrees

BLOCK_ROWS = 512
MOST_LEAVES = 2**16


@dataclass(frozen=True)
class Slices:
    """Ranked feature i owns one bitmap for each of its ranks, and step s ends up in s + 2i + 1.

    After those come the bitmaps of the sets, each the XOR of its `terms`.
    """

    takes_missing: Bools  # for each bitmap of a feature
    terms: Ragged
    condition: Ints  # the bitmap of each test
    source_leaf: Ints  # for each test, unless the trees are symmetric

    @property
    def n_bitmaps(self) -> int:
        return len(self.takes_missing) + len(self.terms)

    def arrays(self) -> dict[str, Array]:
        return {
            "takes_missing": self.takes_missing,
            "conditions": self.condition,
            "source_leaves": self.source_leaf,
            "term_counts": self.terms.lengths,
            "terms": self.terms.items,
        }


def lower_slices(trees: RankedTrees) -> Slices:
    numbering, ranking = trees.numbering, trees.ranking
    bitmap = np.arange(len(ranking.step_owner)) + 2 * ranking.step_owner + 1
    takes_missing = np.zeros(ranking.n_ranks.sum(), bool)
    takes_missing[bitmap] = ranking.step_takes_missing
    condition = bitmap[ranking.first_steps]
    tests = np.flatnonzero(ranking.is_set)
    # Shortest first, so that the loop over a set's terms is predictable.
    tests = tests[np.argsort(ranking.steps.lengths[tests], kind="stable")]
    sets, set_of_test = ranking.steps.take(tests).distinct()
    condition[tests] = len(takes_missing) + set_of_test
    terms = Ragged(sets.lengths, bitmap[sets.items])
    return Slices(takes_missing, terms, condition, numbering.leaf_number[numbering.splits])
