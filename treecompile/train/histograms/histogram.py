"""What the samples of many nodes add up to, rank by rank."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treecompile.ir.arrays import Floats, Ints
from treecompile.ir.runs import Runs, gather, where_true
from treecompile.train.data.ranks import Ranks
from treecompile.train.histograms.level import Level
from treecompile.train.histograms.tally import Statistics, add_at, sums_up_to, tally


@dataclass(frozen=True, eq=False)
class Histogram:
    """The sums of the samples at each rank, for many candidates: nodes and columns to split by.

    Each candidate has a run of entries. An entry is a rank that occurs in the node or, with many
    classes, one class at such a rank.
    """

    candidates: Runs
    first_bin: Ints  # of each candidate
    bins: Ints  # of each entry: its candidate's first bin plus its rank
    classes: Ints | None
    sums: Statistics
    counts: Ints | None  # of rows, whatever their weight, where that is needed

    def ranks(self) -> Ints:
        return self.bins - self.candidates.spread(self.first_bin)

    def sorted_by(self, scores: Floats) -> Histogram:
        """Each candidate's entries in ascending order of score. Equals keep their order."""
        # Complex numbers sort by their real part first, and the runs are in order already.
        keys = np.empty(len(scores), np.complex128)
        keys.real, keys.imag = self.candidates.owners(), scores
        order = keys.argsort(kind="stable")
        return replace(
            self,
            bins=gather(self.bins, order),
            classes=None if self.classes is None else gather(self.classes, order),
            sums=[gather(column, order) for column in self.sums],
            counts=None if self.counts is None else gather(self.counts, order),
        )

    def without_classes(self, statistics: Statistics) -> Histogram:
        """One entry for each rank, holding the sums of the given statistics."""
        ranks = Runs.of_equal(self.bins)
        if len(ranks) == len(self.bins):
            return replace(self, classes=None, sums=statistics)
        return Histogram(
            Runs(ranks.firsts.searchsorted(self.candidates.ends)),
            self.first_bin,
            gather(self.bins, ranks.firsts),
            None,
            [sums_up_to(ranks.lasts, column) for column in statistics],
            None if self.counts is None else sums_up_to(ranks.lasts, self.counts),
        )


@dataclass(frozen=True, eq=False)
class Samples:
    """The samples of a level, with what each adds to a histogram."""

    level: Level
    ranks: Ranks
    statistics: Statistics
    classes: Ints | None
    class_bits: int
    are_counted: bool

    def n_keys(self, columns: Ints) -> Ints:
        return (self.ranks.missing_rank[columns] + 1) << self.class_bits

    def tally_together(self, nodes: Ints, columns: Ints) -> Histogram:
        """Build the histograms of small nodes in one pass, to share numpy's cost per call."""
        n_keys = self.n_keys(columns)
        end_key = n_keys.cumsum()
        ranked = self.level.read(self.ranks, nodes, columns)
        keys = ranked.runs.spread((end_key - n_keys) >> self.class_bits)
        keys += ranked.ranks
        if self.classes is not None:
            keys <<= self.class_bits
            keys |= gather(self.classes, ranked.samples)
        keys, sums = tally(keys, int(end_key[-1]), self._addends, ranked.samples)
        none_merged = len(keys) == len(ranked.samples)
        candidates = ranked.runs if none_merged else Runs(keys.searchsorted(end_key))
        return self._histogram(candidates, end_key - n_keys, keys, sums)

    def tally_singly(self, nodes: Ints, columns: Ints) -> Histogram:
        """Build the histograms of large nodes one by one, reading their statistics in place."""
        n_keys = self.n_keys(columns)
        end_key = n_keys.cumsum()
        first_key = end_key - n_keys
        tables = np.zeros((len(self._addends), end_key[-1]), np.int64)
        runs = self.level.nodes
        spans = np.stack([runs.firsts[nodes], runs.ends[nodes], columns, first_key], axis=1)
        pairs = list(zip(tables, self._addends, strict=True))
        for start, end, column, first in spans.tolist():
            keys = gather(self.ranks.columns[column], self.level.rows[start:end]).astype(np.int64)
            if self.classes is not None:
                keys <<= self.class_bits
                keys |= self.classes[start:end]
            for table, addend in pairs:
                add_at(table[first:], keys, None if addend is None else addend[start:end])
        keys = where_true(tables[0] != 0)
        sums = list(tables.take(keys, axis=1))
        return self._histogram(Runs(keys.searchsorted(end_key)), first_key, keys, sums)

    @cached_property
    def _addends(self) -> list[Ints | None]:
        """The statistics, with None for ones. Ones are added if rows need a count of their own."""
        if (self.statistics[0] == 1).all():
            return [None, *self.statistics[1:]]
        return [*self.statistics, None] if self.are_counted else [*self.statistics]

    def _histogram(
        self, candidates: Runs, first_key: Ints, keys: Ints, sums: Statistics
    ) -> Histogram:
        bits, classes, counts = self.class_bits, None, None
        if self.classes is not None:
            keys, classes = keys >> bits, keys & ((1 << bits) - 1)
        if self.are_counted:
            counts = sums.pop() if len(sums) > len(self.statistics) else sums[0]
        return Histogram(candidates, first_key >> bits, keys, classes, sums, counts)
