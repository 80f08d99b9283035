"""Gini impurity and entropy, both written as a sum of one whole number for each class."""

from typing import Protocol

import numpy as np

from treecompile.ir.arrays import Array, Floats, Ints

_LN_2 = 0.6931471805599453
_LONGEST_TABLE = 1 << 22


class Impurity(Protocol):
    name: str

    def term(self, counts: Ints) -> Ints:
        """What a class of this weight adds to a node's sum of terms."""

    def changes(self, left: Ints, right: Ints, moved: Ints) -> tuple[Ints, Ints]:
        """What a class's term gained on the left and lost on the right, when `moved` crossed."""
        term = self.term
        return term(left) - term(left - moved), term(right + moved) - term(right)

    def purity(self, weight: Ints, terms: Ints) -> Array:
        """Score one side of a split. The best split has the highest sum over its two sides."""

    def of_node(self, weight: Ints, terms: Ints) -> Floats:
        """The impurity of each node, as users see it."""

    def largest_gain(self, impurity: Floats) -> Floats:
        """About the most purity that one split can gain, for each unit of a node's weight."""


class Gini(Impurity):
    name = "gini"

    def term(self, counts: Ints) -> Ints:
        return counts * counts

    def changes(self, left: Ints, right: Ints, moved: Ints) -> tuple[Ints, Ints]:
        return (left + left - moved) * moved, (right + right + moved) * moved

    def purity(self, weight: Ints, terms: Ints) -> Array:
        return terms / weight

    def of_node(self, weight: Ints, terms: Ints) -> Floats:
        return (weight * weight - terms) / (weight * weight)

    def largest_gain(self, impurity: Floats) -> Floats:
        return np.minimum(impurity, 1 - impurity)


class Entropy(Impurity):
    """Entropy in bits. The terms `n log n` are in fixed point, so that equal splits tie exactly."""

    name = "entropy"

    def __init__(self, total_weight: int) -> None:
        self._unit = 2.0 ** (52 - (total_weight * total_weight.bit_length()).bit_length())
        fits_table = total_weight <= _LONGEST_TABLE
        self._terms = self._computed(np.arange(total_weight + 1)) if fits_table else None

    def term(self, counts: Ints) -> Ints:
        return self._computed(counts) if self._terms is None else self._terms.take(counts)

    def purity(self, weight: Ints, terms: Ints) -> Array:
        return (terms - self.term(weight)).astype(np.float64)

    def of_node(self, weight: Ints, terms: Ints) -> Floats:
        return (self.term(weight) - terms) / self._unit / weight

    def largest_gain(self, impurity: Floats) -> Floats:
        return np.minimum(impurity, 1) * self._unit

    def _computed(self, counts: Ints) -> Ints:
        return np.rint(counts * _log2(np.maximum(counts, 1.0)) * self._unit).astype(np.int64)


def _log2(values: Floats) -> Floats:
    """Compute logarithms by the series for atanh. The last bit of numpy's depends on the CPU."""
    halves, exponents = np.frexp(values)
    ratio = (2 * halves - 1) / (2 * halves + 1)
    series = np.zeros(len(values))
    for odd in range(35, 0, -2):
        series = series * ratio * ratio + 1 / odd
    return exponents - 1 + 2 * ratio * series / _LN_2
