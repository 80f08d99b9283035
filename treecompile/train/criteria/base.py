"""What every criterion provides.

A criterion gives each sample a few whole numbers, and scores a split from their sums on either
side. Whole numbers add up exactly in any order, so equal splits tie on every machine.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from treecompile.ir import Ragged
from treecompile.ir.arrays import Array, Bools, Floats, Ints
from treecompile.ir.runs import Runs
from treecompile.train.histograms.histogram import Histogram
from treecompile.train.histograms.level import Level
from treecompile.train.histograms.tally import Statistics


@dataclass(frozen=True, eq=False)
class Summary:
    """What a criterion knows of a level's nodes and, in the last two fields, of its samples."""

    weight: Array
    impurity: Floats
    is_pure: Bools
    values: Ragged  # what each node would predict; a class that is absent is left out
    value_columns: Ints  # the raw score that each of those values belongs to
    statistics: Statistics
    classes: Ints | None = None  # where histograms must keep them apart


class Criterion(ABC):
    name: str
    class_bits = 0

    @abstractmethod
    def summarise(self, level: Level) -> Summary:
        """Measure each node, and give each sample its statistics."""

    @abstractmethod
    def score(self, left: Statistics, right: Statistics) -> Floats:
        """Score splits by the sums on their two sides. Within one node, higher is better."""

    @abstractmethod
    def category_scores(self, histogram: Histogram) -> Floats:
        """Give each category a key to sort by. In order of mean label, one cut is the best set."""

    @abstractmethod
    def largest_gain(self, level: Level, summary: Summary) -> Floats:
        """For each node, about the score that a column of all different categories would gain."""

    def sides(self, histogram: Histogram) -> tuple[Statistics, Statistics]:
        """What `score` takes, for the cut after each entry."""
        pairs = [histogram.candidates.sums_either_side(column) for column in histogram.sums]
        left, right = zip(*pairs, strict=True)
        return self.unpacked(list(left)), self.unpacked(list(right))

    def unpacked(self, statistics: Statistics) -> Statistics:
        """Separate the statistics that share one integer."""
        return statistics

    def weight(self, statistics: Statistics) -> Ints:
        """Find the weight among unpacked statistics."""
        return statistics[0]

    def additive(self, histogram: Histogram) -> Histogram:
        """One entry for each rank, whose sums on either side of a cut are what `score` takes."""
        return histogram


def dense_values(values: Floats) -> tuple[Ragged, Ints]:
    """A summary's values and their columns, from a row for each raw score."""
    n_raw, n_nodes = values.shape
    return Ragged(np.full(n_nodes, n_raw), values.T.ravel()), np.arange(values.size) % n_raw


def most_varied_means(runs: Runs, weights: Ints, *columns: Ints) -> Floats:
    """Each category's mean, of the statistic whose means differ most within its candidate."""
    if len(columns) == 1:
        return columns[0] / weights
    sums = np.array(columns, np.float64)
    means = sums / weights
    variation = runs.sums(sums * means) - runs.sums(sums) ** 2 / runs.sums(weights)
    return means[runs.spread(variation.argmax(axis=0)), np.arange(len(weights))]


def bit_fields(packed: Ints, low_bits: int) -> Statistics:
    """Split each integer into its low bits and the rest."""
    return [packed & ((1 << low_bits) - 1), packed >> low_bits]
