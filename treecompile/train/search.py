"""The best cut for each of many candidates, a candidate being a node and a column."""

from functools import cached_property

import numpy as np

from treecompile.ir import Ragged
from treecompile.ir.arrays import Bools, Floats, Ints
from treecompile.train.criteria import Criterion, Summary
from treecompile.train.histogram import Histogram, Samples
from treecompile.train.level import Level
from treecompile.train.random_cuts import random_cuts, random_order
from treecompile.train.ranks import NO_TWIN, Ranks
from treecompile.train.runs import batches
from treecompile.train.settings import Settings
from treecompile.train.splits import Splits
from treecompile.train.tally import suits_table

_SAMPLES_AT_ONCE = 1 << 15  # few enough for the working arrays to stay in cache
_LARGE_NODE = 1200  # samples that repay numpy calls of their own
_FREE_CATEGORIES = 10  # a choice among this many gains by chance about what one of thresholds does


class Search:
    def __init__(
        self, ranks: Ranks, criterion: Criterion, level: Level, summary: Summary, settings: Settings
    ) -> None:
        self._ranks = ranks
        self._criterion = criterion
        self._level = level
        self._summary = summary
        self._settings = settings
        are_counted = settings.min_samples_leaf > 1
        self._samples = Samples(
            level, ranks, summary.amounts, summary.classes, criterion.class_bits, are_counted
        )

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
        sizes, n_keys = self._level.nodes.lengths[nodes], self._samples.n_keys(columns)
        in_table = suits_table(sizes, n_keys)
        is_large = in_table & (sizes >= _LARGE_NODE)
        method = 3 * self._ranks.splits_by_set[columns] + in_table + is_large
        room = np.where(is_large, n_keys, sizes)
        found = []
        for each in np.flatnonzero(np.bincount(method)):
            alike = np.flatnonzero(method == each)
            samples = self._samples
            tally = samples.tally_singly if is_large[alike[0]] else samples.tally_together
            for batch in batches(room[alike], _SAMPLES_AT_ONCE):
                candidates = nodes[alike[batch]], columns[alike[batch]]
                found.append(self._best_in(tally(*candidates), *candidates))
        return Splits.join(found)

    def _best_in(self, histogram: Histogram, nodes: Ints, columns: Ints) -> Splits:
        criterion, missing_rank = self._criterion, self._ranks.missing_rank[columns]
        by_set, at_random = self._ranks.splits_by_set[columns[0]], self._settings.cuts_at_random
        seeds, features = self._level.seeds[nodes], self._ranks.feature[columns]
        if by_set:
            histogram = histogram.sorted_by(
                random_order(histogram, seeds, features)
                if at_random
                else criterion.category_scores(histogram)
            )
        histogram = criterion.additive(histogram)
        lines, bins, first_bin = histogram.candidates, histogram.bins, histogram.first_bin
        scores = self._scores(histogram)
        if at_random:
            best = random_cuts(histogram, seeds, features, self._ranks)
        else:
            best = lines.first_highest(scores)
        score = scores[best]
        if by_set and not at_random and lines.lengths.max() > _FREE_CATEGORIES:
            score -= self._chance_gain[nodes] * np.maximum(lines.lengths - _FREE_CATEGORIES, 0)
        return Splits(
            node=nodes,
            column=columns,
            score=score,
            n_ranks=lines.lengths,
            n_left=best + 1 - lines.starts,
            last_left=bins[best] - first_bin,
            first_right=bins.take(best + 1, mode="clip") - first_bin,
            ends_with_missing=bins[lines.ends - 1] - first_bin == missing_rank,
            categories=Ragged(lines.lengths * by_set, histogram.ranks() if by_set else nodes[:0]),
        )

    def _scores(self, histogram: Histogram) -> Floats:
        """Of the cut after each entry, with minus infinity where none is allowed."""
        criterion, settings, lines = self._criterion, self._settings, histogram.candidates
        left, right = map(list, zip(*map(lines.sums_either_side, histogram.sums), strict=True))
        with np.errstate(divide="ignore", invalid="ignore"):  # a cut at the end of a line
            scores = criterion.score(left, right)
        scores[lines.ends - 1] = -np.inf
        if histogram.counts is not None:
            fewer = np.minimum(*lines.sums_either_side(histogram.counts))
            scores[fewer < settings.min_samples_leaf] = -np.inf
        if settings.min_weight_leaf:
            lighter = np.minimum(criterion.weight(left), criterion.weight(right))
            scores[lighter < settings.min_weight_leaf] = -np.inf
        return scores

    @cached_property
    def _chance_gain(self) -> Floats:
        """For each node, what one more category adds to a score although it means nothing."""
        return self._criterion.reach(self._level, self._summary) / self._level.nodes.lengths
