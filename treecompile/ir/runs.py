"""Work on many consecutive stretches of one array at once."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from treecompile.ir.arrays import Array, Bools, Floats, Ints

_SHORT_RUN = 6  # below this, reduceat spends most of its time getting started


def gather(values: Array, places: Ints) -> Array:
    """Take `values[places]`, for places known to be in range. This mode has the quickest loop."""
    return values.take(places, mode="wrap")


def where_true(marks: Bools) -> Ints:
    """Find the true places, as `np.flatnonzero` does, at less cost per call."""
    return marks.nonzero()[0]


class Runs:
    """Stretches that cover an array from end to end: a segmented array, less its items.

    `owners`, `spread` and `select` allow empty runs. The sums and searches do not.
    """

    def __init__(self, ends: Ints, lengths: Ints | None = None) -> None:
        if lengths is None:
            lengths = ends.copy()
            lengths[1:] -= ends[:-1]
        self.ends = ends
        self.lengths = lengths
        self.firsts = ends - lengths
        self.lasts = ends - 1

    @staticmethod
    def of_lengths(lengths: Ints) -> Runs:
        return Runs(lengths.cumsum(), lengths)

    @staticmethod
    def of_equal(keys: Array) -> Runs:
        """Find the runs of equal neighbours."""
        is_end = np.empty(len(keys) + 1, bool)
        is_end[-1], is_end[0] = True, False
        np.not_equal(keys[1:], keys[:-1], out=is_end[1:-1])
        return Runs(where_true(is_end))

    def __len__(self) -> int:
        return len(self.ends)

    def owners(self) -> Ints:
        """For each item, the run that holds it."""
        return self.spread(np.arange(len(self)))

    def spread(self, per_run: Array) -> Array:
        """Repeat each run's value for each of its items."""
        return per_run.repeat(self.lengths, -1)

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.firsts, axis=-1)

    # Running sums are exact, since overflow cancels in their differences.

    def sums_so_far(self, values: Ints) -> Ints:
        """For each item, the sum of its run up to and including it."""
        running = values.cumsum()
        running -= self.spread(running[self.firsts] - values[self.firsts])
        return running

    def sums_to_come(self, values: Ints) -> Ints:
        """For each item, the sum of the rest of its run."""
        running = values.cumsum()
        return np.subtract(self.spread(running[self.lasts]), running, out=running)

    def sums_either_side(self, values: Ints) -> tuple[Ints, Ints]:
        """For each item, `sums_so_far` and `sums_to_come`, from one running sum."""
        running = values.cumsum()
        at_ends = gather(running, self.lasts)
        rest = self.spread(at_ends)
        rest -= running
        running[self.ends[0] :] -= at_ends[:-1].repeat(self.lengths[1:])
        return running, rest

    def maxima(self, values: Floats) -> Floats:
        if len(values) > _SHORT_RUN * len(self):
            return np.maximum.reduceat(values, self.firsts)
        maxima = np.full(len(self), -np.inf)
        np.maximum.at(maxima, self.owners(), values)
        return maxima

    def first_equal(self, values: Floats, chosen: Ints, wanted: Floats) -> Ints:
        """Where each chosen run first holds the value that goes with it."""
        runs, items = self.select(chosen)
        (places,) = (gather(values, items) == runs.spread(wanted)).nonzero()
        if len(places) > len(runs):
            places = places[places.searchsorted(runs.firsts)]
        return items[places]

    def select(self, chosen: Ints) -> tuple[Runs, Ints]:
        """The chosen runs laid end to end, and where each of their items came from."""
        runs = Runs.of_lengths(self.lengths[chosen])
        items = runs.spread(self.firsts[chosen] - runs.firsts)
        items += np.arange(len(items))
        return runs, items


def batches(sizes: Ints, size: int) -> list[slice]:
    """Cut a sequence into batches whose sizes add up to about `size`, plus their first member."""
    running = sizes.cumsum()
    if running[-1] <= size:
        return [slice(None)]
    stops = running.searchsorted(np.arange(size, running[-1] + size, size), side="right")
    return [slice(a, b) for a, b in pairwise([0, *stops.tolist()]) if a < b]
