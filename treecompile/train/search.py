"""The best cut for each of many candidates, a candidate being a node and a column."""

import numpy as np

from treecompile.ir import Ragged
from treecompile.ir.arrays import Bools, Ints
from treecompile.train.criteria import Criterion, Summary
from treecompile.train.histogram import Histogram
from treecompile.train.level import Level
from treecompile.train.ranks import NO_TWIN, Ranks
from treecompile.train.runs import batches
from treecompile.train.splits import Splits
from treecompile.train.tally import suits_table

_SAMPLES_AT_ONCE = 1 << 16  # few enough for the working arrays to stay in cache


class Search:
    def __init__(
        self,
        ranks: Ranks,
        criterion: Criterion,
        level: Level,
        summary: Summary,
        min_samples_leaf: int,
    ) -> None:
        self._ranks = ranks
        self._criterion = criterion
        self._level = level
        self._classes = summary.classes
        self._min_samples_leaf = min_samples_leaf
        # The limit counts rows, whatever their weight.
        counts = [np.ones_like(level.rows)] if min_samples_leaf > 1 else []
        self._amounts = summary.amounts + counts

    def best_cuts(self, nodes: Ints, features: Ints) -> Splits:
        """A split for each candidate, and a second where missing values could go left instead."""
        found = self._search(nodes, features)
        twins = self._ranks.twin[found.column]
        again = found.ends_with_missing & (found.n_ranks > 2) & (twins != NO_TWIN)
        if not again.any():
            return found
        return Splits.join([found, self._search(found.node[again], twins[again])])

    def varies(self, nodes: Ints, features: Ints) -> Bools:
        """Whether each feature takes more than one value in its node, missing included."""
        varies = np.empty(len(nodes), bool)
        for batch in batches(self._level.nodes.lengths[nodes], _SAMPLES_AT_ONCE):
            reading = self._level.read(self._ranks, nodes[batch], features[batch])
            runs, ranks = reading.runs, reading.ranks
            differs = ranks != runs.spread(ranks[runs.starts])
            varies[batch] = np.logical_or.reduceat(differs, runs.starts)
        return varies

    def _search(self, nodes: Ints, columns: Ints) -> Splits:
        """Candidates that are best treated alike go together."""
        sizes = self._level.nodes.lengths[nodes]
        n_keys = (self._ranks.missing_rank[columns] + 1) << self._criterion.class_bits
        method = 2 * self._ranks.splits_by_set[columns] + suits_table(sizes, n_keys)
        found = []
        for each in np.flatnonzero(np.bincount(method)):
            alike = np.flatnonzero(method == each)
            for batch in batches(sizes[alike], _SAMPLES_AT_ONCE):
                found.append(self._search_alike(nodes[alike[batch]], columns[alike[batch]]))
        return Splits.join(found)

    def _search_alike(self, nodes: Ints, columns: Ints) -> Splits:
        criterion, missing_rank = self._criterion, self._ranks.missing_rank[columns]
        by_set = self._ranks.splits_by_set[columns[0]]
        reading = self._level.read(self._ranks, nodes, columns)
        histogram = Histogram.of(
            reading, missing_rank + 1, self._amounts, self._classes, criterion.class_bits
        )
        if by_set:
            histogram = histogram.sorted_by(criterion.category_scores(histogram))
        histogram = criterion.additive(histogram)

        lines, bins, first_bin = histogram.candidates, histogram.bins, histogram.first_bin
        left, right = map(list, zip(*map(lines.sums_either_side, histogram.sums), strict=True))
        with np.errstate(divide="ignore", invalid="ignore"):  # a cut at the end of a line
            scores = criterion.score(left, right)
        scores[lines.ends - 1] = -np.inf
        if self._min_samples_leaf > 1:
            scores[np.minimum(left[-1], right[-1]) < self._min_samples_leaf] = -np.inf
        best = lines.first_highest(scores)
        return Splits(
            node=nodes,
            column=columns,
            score=scores[best],
            n_ranks=lines.lengths,
            n_left=best + 1 - lines.starts,
            last_left=bins[best] - first_bin,
            first_right=bins.take(best + 1, mode="clip") - first_bin,
            ends_with_missing=bins[lines.ends - 1] - first_bin == missing_rank,
            categories=Ragged(lines.lengths * by_set, histogram.ranks() if by_set else nodes[:0]),
        )
