"""Work on many consecutive stretches of one array at once."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from treecompile.ir.arrays import Array, Ints


class Runs:
    """Stretches that cover an array from end to end. None is empty."""

    def __init__(self, ends: Ints) -> None:
        self.ends = ends
        self.starts = np.zeros(len(ends), np.int64)
        self.starts[1:] = ends[:-1]
        self.lengths = ends - self.starts

    @staticmethod
    def of_lengths(lengths: Ints) -> Runs:
        return Runs(lengths.cumsum())

    @staticmethod
    def of_equal(keys: Array) -> Runs:
        is_end = np.ones(len(keys) + 1, bool)
        is_end[0] = False
        np.not_equal(keys[1:], keys[:-1], out=is_end[1:-1])
        return Runs(np.flatnonzero(is_end))

    def __len__(self) -> int:
        return len(self.ends)

    def owners(self) -> Ints:
        """For each item, the run that holds it."""
        return self.spread(np.arange(len(self)))

    def spread(self, per_run: Array) -> Array:
        return per_run.repeat(self.lengths, axis=-1)

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, axis=-1)

    def sums_either_side(self, values: Ints) -> tuple[Ints, Ints]:
        """For each item, the sum of its run up to and including it, and the sum of the rest."""
        running = values.cumsum()  # exact, since overflow cancels in the differences
        at_ends = running[self.ends - 1]
        rest = self.spread(at_ends)
        rest -= running
        if at_ends.any():
            running -= self.spread(np.concatenate([[0], at_ends[:-1]]))
        return running, rest

    def first_highest(self, values: Array) -> Ints:
        """Where each run first reaches its maximum."""
        highest = self.spread(np.maximum.reduceat(values, self.starts))
        places = np.flatnonzero(values == highest)
        return places if len(places) == len(self) else places[places.searchsorted(self.starts)]

    def select(self, chosen: Ints) -> tuple[Runs, Ints]:
        """The chosen runs laid end to end, and where each of their items came from."""
        runs = Runs.of_lengths(self.lengths[chosen])
        items = runs.spread(self.starts[chosen] - runs.starts)
        items += np.arange(len(items))
        return runs, items


def batches(sizes: Ints, size: int) -> Iterator[slice]:
    """Consecutive groups, each adding up to about `size` plus its first member."""
    running = sizes.cumsum()
    stops = running.searchsorted(np.arange(size, sizes.sum() + size, size), side="right")
    return (slice(a, b) for a, b in pairwise([0, *stops.tolist()]) if a < b)
