"""A forest's probabilities as the counts of rows that they came from, which take fewer bits."""

import numpy as np

from treecompile.ir.arrays import Floats, Ints

_MOST_ROWS = 2**20  # in a leaf; a float holds every count up to this exactly
_ROUNDING = 1e-14  # of a probability, and far less than the gap between two such fractions


def as_counts(values: Floats, dtype: type) -> Ints | None:
    """Find counts whose shares of each row, computed in `dtype`, are exactly these values."""
    if not ((values >= 0).all() and np.allclose(values.sum(axis=1), 1)):
        return None
    distinct, places = np.unique(values, return_inverse=True)
    totals = np.ones(len(values), np.int64)
    for denominators in _denominators(distinct)[places].reshape(values.shape).T:
        totals = np.lcm(totals, denominators)
        if totals.max() > _MOST_ROWS:
            return None
    counts = np.rint(values * totals[:, None]).astype(np.int64)
    shares = counts.astype(dtype) / counts.sum(axis=1, keepdims=True).astype(dtype)
    return counts if np.array_equal(shares, values.astype(dtype)) else None


def _denominators(values: Floats) -> Ints:
    """Find the denominator of each value as a continued fraction, or one that is too large."""
    earlier, denominators = np.zeros(len(values)), np.ones(len(values))
    remainders = values % 1
    while True:
        errors = np.abs(np.rint(values * denominators) / denominators - values)
        at = np.flatnonzero((errors > _ROUNDING) & (denominators <= _MOST_ROWS))
        if not at.size:
            return denominators.astype(np.int64)
        terms, remainders[at] = np.divmod(1 / np.maximum(remainders[at], 1 / (2 * _MOST_ROWS)), 1)
        earlier[at], denominators[at] = denominators[at], terms * denominators[at] + earlier[at]
