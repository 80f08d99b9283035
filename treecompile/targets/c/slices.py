"""Tables for the batch kernel, which holds one bit for each of 512 rows.

Each distinct condition gets a bitmap of the rows that go right. A tree is the list of splits that
grew it: the k-th moves some rows out of an earlier leaf into the new leaf k + 1. That is an AND
and an XOR for the whole block, with no branch, whatever kind of split it is.
"""

from dataclasses import dataclass

import numpy as np

from treecompile.ir import Ragged
from treecompile.ir.arrays import Bools, Ints
from treecompile.targets.c.layout import Layout
from treecompile.targets.c.ranks import Ranking

BLOCK_ROWS = 512
MOST_LEAVES = 2**16


@dataclass(frozen=True)
class Slices:
    """Input i owns one bitmap for each of its ranks, and step s ends up in bitmap s + 2i + 1.

    After those come the conditions of several steps, each the XOR of its `terms`.
    """

    takes_missing: Bools  # for each bitmap of an input
    terms: Ragged
    condition: Ints  # for each test
    source_leaf: Ints  # for each test, unless the trees are symmetric

    @property
    def n_bitmaps(self) -> int:
        return len(self.takes_missing) + len(self.terms)


def lower_slices(layout: Layout, ranking: Ranking) -> Slices:
    bitmap = np.arange(len(ranking.step_input)) + 2 * ranking.step_input + 1
    takes_missing = np.zeros(bitmap[-1] + 2, bool)
    takes_missing[bitmap] = ranking.step_takes_missing
    steps, condition = ranking.steps, bitmap[ranking.first_steps]
    several = np.flatnonzero(steps.lengths > 1)
    # Shortest first, so that the loop over a condition's terms is predictable.
    several = several[np.argsort(steps.lengths[several], kind="stable")]
    sets, set_of_test = steps.take(several).distinct()
    condition[several] = len(takes_missing) + set_of_test
    terms = Ragged(sets.lengths, bitmap[sets.items])
    return Slices(takes_missing, terms, condition, layout.leaf_number[layout.splits])
