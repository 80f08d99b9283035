"""What the samples of many nodes add up to, rank by rank."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from treecompile.ir.arrays import Floats, Ints
from treecompile.train.level import Reading
from treecompile.train.runs import Runs
from treecompile.train.tally import Amounts, merge_neighbours, stable_sort, tally


@dataclass(frozen=True, eq=False)
class Histogram:
    """A candidate is a node and a column to split it by. Each has a run of entries.

    An entry is a rank that occurs in the node or, with many classes, one class at such a rank.
    """

    candidates: Runs
    first_bin: Ints  # of each candidate
    bins: Ints  # of each entry: its candidate's first bin plus its rank
    classes: Ints | None
    sums: Amounts

    @staticmethod
    def of(
        reading: Reading, n_ranks: Ints, amounts: Amounts, classes: Ints | None, class_bits: int
    ) -> Histogram:
        """`amounts` and `classes` cover all the samples of the level."""
        end_bin = n_ranks.cumsum()
        first_bin = end_bin - n_ranks
        keys = reading.runs.spread(first_bin)
        keys += reading.ranks
        if classes is not None:
            keys <<= class_bits
            keys |= classes.take(reading.samples)
        amounts = [column.take(reading.samples) for column in amounts]
        keys, sums = tally(keys, int(end_bin[-1]) << class_bits, amounts)
        if classes is not None:
            keys, classes = keys >> class_bits, keys & ((1 << class_bits) - 1)
        none_merged = len(keys) == len(reading.samples)
        candidates = reading.runs if none_merged else Runs(keys.searchsorted(end_bin))
        return Histogram(candidates, first_bin, keys, classes, sums)

    def ranks(self) -> Ints:
        return self.bins - self.candidates.spread(self.first_bin)

    def sorted_by(self, scores: Floats) -> Histogram:
        """Each candidate's entries in ascending order of score. Equals keep their order."""
        distinct, places = np.unique(scores, return_inverse=True)
        keys = self.candidates.owners() * len(distinct) + places
        _, order = stable_sort(keys, len(self.candidates) * len(distinct))
        return replace(
            self,
            bins=self.bins.take(order),
            classes=None if self.classes is None else self.classes.take(order),
            sums=[column.take(order) for column in self.sums],
        )

    def without_classes(self, amounts: Amounts) -> Histogram:
        """One entry for each rank, holding the sums of the given amounts."""
        ranks = Runs.of_equal(self.bins)
        bins, sums = merge_neighbours(self.bins, amounts)
        candidates = Runs(ranks.starts.searchsorted(self.candidates.ends))
        return Histogram(candidates, self.first_bin, bins, None, sums)
