"""Lists of numbers of differing lengths, held in two flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from treecompile.errors import require
from treecompile.ir.arrays import Array, Bools, Ints
from treecompile.ir.runs import Runs


@dataclass(frozen=True, eq=False)
class Ragged:
    """List `i` is the `lengths[i]` items that follow those of the lists before it."""

    lengths: Ints
    items: Array

    def __post_init__(self) -> None:
        require(
            self.lengths.ndim == self.items.ndim == 1
            and ((self.lengths >= 0) & (self.lengths <= len(self.items))).all()
            and self.lengths.sum() == len(self.items),
            "the lengths of some lists do not add up to their items",
        )

    @staticmethod
    def of(lists: Sequence[ArrayLike], dtype: type = np.float64) -> Ragged:
        arrays: list[Array] = [np.asarray(items, dtype) for items in lists]
        lengths = np.array([len(items) for items in arrays], np.int64)
        return Ragged(lengths, np.concatenate([np.empty(0, dtype), *arrays]))

    @staticmethod
    def where(present: Bools, items: Array) -> Ragged:
        """One list for each row of `items`, holding the entries that are present."""
        lengths = present.sum(axis=1) if present.ndim == 2 else present.astype(np.int64)
        return Ragged(lengths, items[present])

    @staticmethod
    def join(parts: Sequence[Ragged]) -> Ragged:
        return Ragged(
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.items for part in parts]),
        )

    @staticmethod
    def chain(parts: Sequence[Ragged]) -> Ragged:
        """List `i` of the result is list `i` of every part, one after another."""
        order = np.argsort(np.concatenate([part.owners for part in parts]), kind="stable")
        lengths = np.sum([part.lengths for part in parts], axis=0)
        return Ragged(lengths, Ragged.join(parts).items[order])

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> Array:
        return self.items[self.starts[index] : self.starts[index + 1]]

    @cached_property
    def runs(self) -> Runs:
        """The stretch of `items` that each list takes."""
        return Runs.of_lengths(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        """Where each list begins in `items`, and then where the last one ends."""
        return np.concatenate([[0], self.runs.ends])

    @cached_property
    def owners(self) -> Ints:
        """For each item, the list that holds it."""
        return self.runs.owners()

    @cached_property
    def places(self) -> Ints:
        """For each item, its position in its list."""
        return np.arange(len(self.items)) - self.starts[self.owners]

    def take(self, lists: Ints) -> Ragged:
        runs, places = self.runs.select(lists)
        return Ragged(runs.lengths, self.items[places])

    def replaced(self, lists: Ints, others: Ragged) -> Ragged:
        """A copy in which `others` stand in place of the given lists."""
        source = np.arange(len(self))
        source[lists] = len(self) + np.arange(len(others))
        return Ragged.join([self, others]).take(source)

    def filtered(self, keep: Bools) -> Ragged:
        """The same lists, with only the items marked to keep."""
        return Ragged(np.bincount(self.owners[keep], minlength=len(self)), self.items[keep])

    def distinct(self) -> tuple[Ragged, Ints]:
        """The distinct lists in order of first use, and each list's position among them."""
        data = self.items.tobytes()
        ends = (self.starts * self.items.itemsize).tolist()
        first_use: dict[bytes, int] = {}
        firsts = [first_use.setdefault(data[a:b], i) for i, (a, b) in enumerate(pairwise(ends))]
        lists, position = np.unique(np.array(firsts, np.int64), return_inverse=True)
        return self.take(lists), position

    def count_below(self, lists: Ints, values: Array) -> Ints:
        """How many items of each sorted list are less than the value that goes with it."""
        first, length = self.starts[lists], self.lengths[lists]
        count = np.zeros(len(lists), np.int64)
        for power in reversed(range(int(length.max(initial=0)).bit_length())):
            trial = count + (1 << power)
            below = self.items.take(first + trial - 1, mode="clip") < values
            count = np.where(below & (trial <= length), trial, count)
        return count
