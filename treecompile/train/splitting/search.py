"""The best cut for each of many candidates, a candidate being a node and a column."""

from functools import cached_property

import numpy as np

from treecompile.ir.arrays import Floats, Ints
from treecompile.ir.runs import batches
from treecompile.train.criteria.base import Criterion, Summary
from treecompile.train.data.ranks import Ranks
from treecompile.train.histograms.histogram import Histogram, Samples
from treecompile.train.histograms.level import Level
from treecompile.train.histograms.tally import suits_table
from treecompile.train.seeds import Seeds
from treecompile.train.settings import Settings
from treecompile.train.splitting.extra_trees import random_cuts, random_order
from treecompile.train.splitting.rules import FREE_CATEGORIES, cost_of_choice, forbid_small_sides
from treecompile.train.splitting.splits import Splits

_SAMPLES_AT_ONCE = 80_000  # few enough for the working arrays to stay in cache
_FEW_SAMPLES = 1 << 16  # too few to repay sorting the candidates by method
_LARGE_NODE = 1000  # samples that repay numpy calls of their own

_BY_SET, _IN_TABLE, _SINGLY = 1, 2, 4


class Search:
    """Finds the best cuts of one level's nodes, from histograms."""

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
            level, ranks, summary.statistics, summary.classes, criterion.class_bits, are_counted
        )
        self._best_yet = np.full(len(level.nodes), np.finfo(np.float64).min)

    def best_cuts(self, nodes: Ints, columns: Ints) -> Splits:
        """The best allowed split of each node, those that tie with it, and some lesser ones.

        Candidates that are best treated alike go together.
        """
        samples, sizes = self._samples, self._level.nodes.lengths[nodes]
        method, room = np.where(self._ranks.splits_by_set[columns], _BY_SET, 0), sizes
        if sizes.sum() > _FEW_SAMPLES:
            n_keys = samples.n_keys(columns)
            in_table = suits_table(sizes, n_keys)
            is_large = in_table & (sizes >= _LARGE_NODE)
            method[in_table] |= _IN_TABLE
            method[is_large] |= _SINGLY
            room = np.where(is_large, n_keys, sizes)
        found = []
        for each in np.bincount(method).nonzero()[0].tolist():
            (alike,) = (method == each).nonzero()
            tally = samples.tally_singly if each & _SINGLY else samples.tally_together
            for batch in batches(room[alike], _SAMPLES_AT_ONCE):
                candidates = nodes[alike[batch]], columns[alike[batch]]
                found.append(self._best_in(tally(*candidates), *candidates))
        return Splits.join(found)

    def _best_in(self, histogram: Histogram, nodes: Ints, columns: Ints) -> Splits:
        """The splits that are at least as good as any yet found for their node."""
        by_set = self._ranks.splits_by_set[columns[0]]
        if by_set:
            histogram = histogram.sorted_by(self._category_scores(histogram, nodes, columns))
        histogram = self._criterion.additive(histogram)
        runs, scores = histogram.candidates, self._scores(histogram)
        if self._settings.cuts_at_random:
            cuts = random_cuts(histogram, *self._seeds_and_features(nodes, columns), self._ranks)
            chosen = self._leaders(nodes, scores[cuts])
            cuts = cuts[chosen]
            score = scores[cuts]
        else:
            highest = score = runs.maxima(scores)
            if by_set and runs.lengths.max() > FREE_CATEGORIES:
                score = highest - cost_of_choice(runs.lengths, self._chance_gain[nodes])
            chosen = self._leaders(nodes, score)
            cuts, score = runs.first_equal(scores, chosen, highest[chosen]), score[chosen]

        bins, first_bin, columns = histogram.bins, histogram.first_bin[chosen], columns[chosen]
        n_categories, category_order = np.zeros(len(chosen), np.int64), chosen[:0]
        if by_set:
            sets, entries = runs.select(chosen)
            n_categories, category_order = sets.lengths, bins[entries] - sets.spread(first_bin)
        last_rank = bins[runs.lasts[chosen]] - first_bin
        return Splits(
            node=nodes[chosen],
            column=columns,
            score=score,
            n_left=cuts + 1 - runs.firsts[chosen],
            last_left=bins[cuts] - first_bin,
            first_right=bins[cuts + 1] - first_bin,
            ends_with_missing=last_rank == self._ranks.missing_rank[columns],
            n_categories=n_categories,
            category_order=category_order,
        )

    def _leaders(self, nodes: Ints, scores: Floats) -> Ints:
        """Record the scores, and find those that are the best yet for their node."""
        np.maximum.at(self._best_yet, nodes, scores)
        return (scores == self._best_yet[nodes]).nonzero()[0]

    def _category_scores(self, histogram: Histogram, nodes: Ints, columns: Ints) -> Floats:
        if self._settings.cuts_at_random:
            return random_order(histogram, *self._seeds_and_features(nodes, columns))
        return self._criterion.category_scores(histogram)

    def _seeds_and_features(self, nodes: Ints, columns: Ints) -> tuple[Seeds, Ints]:
        return self._level.seeds[nodes], self._ranks.feature[columns]

    def _scores(self, histogram: Histogram) -> Floats:
        """Score the cut after each entry, with minus infinity where none is allowed."""
        criterion, settings, runs = self._criterion, self._settings, histogram.candidates
        left, right = criterion.sides(histogram)
        with np.errstate(divide="ignore", invalid="ignore"):  # a cut at the end of a run
            scores = criterion.score(left, right)
        scores[runs.lasts] = -np.inf
        if histogram.counts is not None:
            n_left = runs.sums_so_far(histogram.counts)
            forbid_small_sides(
                scores, n_left, runs.spread(n_left[runs.lasts]), settings.min_samples_leaf
            )
        if settings.min_weight_leaf:
            weight = criterion.weight(left)
            forbid_small_sides(
                scores, weight, weight + criterion.weight(right), settings.min_weight_leaf
            )
        return scores

    @cached_property
    def _chance_gain(self) -> Floats:
        """For each node, what one more category adds to a score although it means nothing."""
        return self._criterion.largest_gain(self._level, self._summary) / self._level.nodes.lengths
