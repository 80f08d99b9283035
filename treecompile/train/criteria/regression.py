"""The criteria for numbers: a good split sets the means of its sides apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treecompile.ir.arrays import Array, Floats
from treecompile.train.criteria.base import (
    Criterion,
    Summary,
    bit_fields,
    dense_values,
    most_varied_means,
)
from treecompile.train.histograms.histogram import Histogram
from treecompile.train.histograms.level import Level
from treecompile.train.histograms.tally import Statistics

_RESIDUAL_BITS = 52  # the residuals of a node are rounded to this many bits' worth of steps in all
_FEWEST_RESIDUAL_BITS = 40
_PACKED_BITS = 62


class Means(Criterion):
    """Scores a split by the variance it explains, from a weight and then weighted residuals."""

    l2 = 0.0  # added to the weight of each side

    def score(self, left: Sequence[Array], right: Sequence[Array]) -> Floats:
        scores = self.explained(left)
        scores += self.explained(right)
        return scores

    def category_scores(self, histogram: Histogram) -> Floats:
        return most_varied_means(histogram.candidates, *self.unpacked(histogram.sums))

    def largest_gain(self, level: Level, summary: Summary) -> Floats:
        nodes, (weights, *residuals) = level.nodes, self.unpacked(summary.statistics)
        return nodes.sums(_squares(residuals)) * nodes.lengths / nodes.sums(weights)

    def explained(self, side: Sequence[Array]) -> Floats:
        """The squared error that one side of a split saves by predicting its own mean."""
        squares = _squares(side[1:])
        squares /= side[0] + self.l2 if self.l2 else side[0]
        return squares


class SquaredError(Means):
    name = "squared_error"

    def __init__(self, targets: Floats, residual_bits: int = _RESIDUAL_BITS) -> None:
        self._targets = np.ascontiguousarray(targets.T)
        self._residual_steps = 2.0**residual_bits

    def summarise(self, level: Level) -> Summary:
        nodes, weights = level.nodes, level.weights.astype(np.float64)
        residuals = self._targets.take(level.rows, axis=1)
        # Measuring from one of the node's own targets removes any offset before it can round a sum.
        origin = residuals.take(nodes.firsts, axis=1)
        residuals -= nodes.spread(origin)
        weight = nodes.sums(weights)
        mean = nodes.sums(residuals * weights) / weight
        residuals -= nodes.spread(mean)
        weighted = residuals * weights
        spread = nodes.sums(np.abs(weighted)).sum(axis=0)
        is_pure = spread == 0
        shares = weighted / nodes.spread(np.where(is_pure, 1, spread))
        return Summary(
            weight,
            nodes.sums(weighted * residuals).mean(axis=0) / weight,
            is_pure,
            *dense_values(origin + mean),
            statistics=[level.weights, *(shares * self._residual_steps).astype(np.int64)],
        )


class PackedSquaredError(SquaredError):
    """Squared error for one target, with residual and weight in one integer to halve the adding."""

    def __init__(self, targets: Floats, weight_bits: int) -> None:
        super().__init__(targets, min(_PACKED_BITS - weight_bits, _RESIDUAL_BITS))
        self._weight_bits = weight_bits

    def summarise(self, level: Level) -> Summary:
        summary = super().summarise(level)
        weights, packed = summary.statistics
        packed <<= self._weight_bits
        packed |= weights
        return replace(summary, statistics=[packed])

    def unpacked(self, statistics: Statistics) -> Statistics:
        return bit_fields(statistics[0], self._weight_bits)


def _squares(columns: Sequence[Array]) -> Floats:
    total = np.square(columns[0], dtype=np.float64)
    for column in columns[1:]:
        total += np.square(column, dtype=np.float64)
    return total


def criterion_for_numbers(targets: Floats, total_weight: int) -> Criterion:
    weight_bits = total_weight.bit_length()
    if targets.shape[1] == 1 and _PACKED_BITS - weight_bits >= _FEWEST_RESIDUAL_BITS:
        return PackedSquaredError(targets, weight_bits)
    return SquaredError(targets)
