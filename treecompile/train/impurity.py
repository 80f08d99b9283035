"""Gini impurity and entropy, both written as a sum of one whole number for each class."""

from typing import Protocol

import numpy as np

from treecompile.ir.arrays import Array, Floats, Ints

_LN_2 = 0.6931471805599453


class Impurity(Protocol):
    name: str

    def term(self, counts: Ints) -> Ints:
        """What a class of this weight adds to a node's sum of terms."""

    def purity(self, weight: Ints, terms: Ints) -> Array:
        """The split whose two sides have the most of this, together, is the best."""

    def of_node(self, weight: Ints, terms: Ints) -> Floats: ...


class Gini:
    name = "gini"

    def term(self, counts: Ints) -> Ints:
        return counts * counts

    def purity(self, weight: Ints, terms: Ints) -> Array:
        return terms / weight

    def of_node(self, weight: Ints, terms: Ints) -> Floats:
        return (weight * weight - terms) / (weight * weight)


class Entropy:
    """In bits. The terms `n log n` are in fixed point, so that equal splits tie exactly."""

    name = "entropy"

    def __init__(self, total_weight: int) -> None:
        counts = np.arange(1.0, total_weight + 1)
        self._unit = 2.0 ** (52 - (total_weight * total_weight.bit_length()).bit_length())
        self._terms = np.rint(np.append(0, counts * _log2(counts)) * self._unit).astype(np.int64)

    def term(self, counts: Ints) -> Ints:
        return self._terms.take(counts)

    def purity(self, weight: Ints, terms: Ints) -> Array:
        return (terms - self.term(weight)).astype(np.float64)

    def of_node(self, weight: Ints, terms: Ints) -> Floats:
        return (self.term(weight) - terms) / self._unit / weight


def _log2(values: Floats) -> Floats:
    """By the series for atanh, since the last bit of numpy's logarithm depends on the CPU."""
    halves, exponents = np.frexp(values)
    ratio = (2 * halves - 1) / (2 * halves + 1)
    series = np.zeros(len(values))
    for odd in range(35, 0, -2):
        series = series * ratio * ratio + 1 / odd
    return exponents - 1 + 2 * ratio * series / _LN_2
