"""Ranks: each value is replaced by how many of its feature's cuts lie below it.

Every test is then an exact comparison of small integers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treecompile.ir import Feature, Ragged
from treecompile.ir.arrays import Bools, Floats, Ints
from treecompile.lowering.layouts.categories import category_search
from treecompile.lowering.layouts.linked import never_empty
from treecompile.lowering.layouts.ranked.numbering import Tests
from treecompile.lowering.layouts.ranked.search import Search, plan_search

_FREE_TABLE_BYTES = 2**20
_TABLE_BYTES_PER_CUT = 8


@dataclass(frozen=True)
class RankedFeature:
    """A feature that some split tests. Its ranks are 0 to `n_steps`, and one more for missing."""

    feature: int
    n_steps: int
    search: Search
    remap: Ints  # for categories, the rank of each place at which the search can end

    @property
    def n_ranks(self) -> int:
        return self.n_steps + 2


class Sets(NamedTuple):
    """The distinct tests of several steps."""

    steps: Ragged
    n_ranks: Ints  # of each one's feature
    of_test: Ints  # for each test that is a set, which of these it is


@dataclass(frozen=True)
class Ranking:
    """A step is a distinct test `x > cut`, together with whether missing values pass it.

    A row goes right at a split when it passes an odd number of the split's steps. A test of several
    steps is called a set, since most are sets of categories.
    """

    features: list[RankedFeature]
    step_owner: Ints  # a position in `features`
    step_takes_missing: Bools
    steps: Ragged  # for each test, its steps in ascending order

    @cached_property
    def n_ranks(self) -> Ints:
        return np.array([feature.n_ranks for feature in self.features])

    @property
    def most_ranks(self) -> int:
        return int(self.n_ranks.max())

    @cached_property
    def step_place(self) -> Ints:
        """Each step's position within its feature. A rank above it passes."""
        return Ragged(self.n_ranks - 2, self.step_owner).places

    @cached_property
    def first_steps(self) -> Ints:
        return self.steps.items[self.steps.starts[:-1]]

    @cached_property
    def test_owner(self) -> Ints:
        """For each test, the position of its feature in `features`."""
        return self.step_owner[self.first_steps]

    @cached_property
    def is_set(self) -> Bools:
        return self.steps.lengths > 1

    @cached_property
    def sets(self) -> Sets:
        steps, of_test = self.steps.take(np.flatnonzero(self.is_set)).distinct()
        return Sets(steps, self.n_ranks[self.step_owner[steps.items[steps.starts[:-1]]]], of_test)

    @property
    def most_table_bytes(self) -> int:
        """What a table with an entry for each rank and test may take, so size follows the model."""
        return _FREE_TABLE_BYTES + _TABLE_BYTES_PER_CUT * len(self.steps.items)

    @property
    def has_room_for_all_sets(self) -> bool:
        """Whether every set can have a bit for each rank."""
        return bool(self.sets.n_ranks.sum() <= 8 * self.most_table_bytes)

    def sides(self, tests: Ragged) -> Ragged:
        """Tabulate whether each rank goes right, for tests that are given as their steps."""
        first_steps = tests.items[tests.starts[:-1]]
        lengths = self.n_ranks[self.step_owner[first_steps]]
        ends = np.cumsum(lengths)
        flips = np.zeros(lengths.sum(), bool)
        flips[(ends - lengths)[tests.owners] + self.step_place[tests.items] + 1] = True
        flips[ends - 1] = tests.lengths % 2 == 1  # so that the next test starts on the left again
        sides = np.logical_xor.accumulate(flips, out=flips)
        sides[ends - 1] = self.step_takes_missing[first_steps]
        return Ragged(lengths, sides)


def rank_tests(tests: Tests, features: Sequence[Feature]) -> Ranking:
    cuts = never_empty(tests.cuts)
    takes_missing = tests.missing_right[cuts.owners] & (cuts.places == 0)

    # One integer for each cut sorts the steps by feature, then by value, then by side for missing.
    values, value_rank = np.unique(cuts.items, return_inverse=True)
    packed = (tests.feature[cuts.owners] * len(values) + value_rank) * 2 + takes_missing
    distinct, step_of_cut = np.unique(packed, return_inverse=True)
    step_feature, step_value = np.divmod(distinct // 2, len(values))
    tested, step_owner, counts = np.unique(step_feature, return_inverse=True, return_counts=True)

    step_cuts = Ragged(counts, values[step_value])
    ranked = [_ranked(index, features[index], step_cuts[k]) for k, index in enumerate(tested)]
    return Ranking(ranked, step_owner, distinct % 2 == 1, Ragged(cuts.lengths, step_of_cut))


def _ranked(index: int, feature: Feature, cuts: Floats) -> RankedFeature:
    if not feature.is_category:
        return RankedFeature(int(index), len(cuts), plan_search(cuts), np.arange(0))
    pairs, codes = category_search(feature)
    remap = np.append(np.searchsorted(cuts, codes), len(cuts) + 1)
    return RankedFeature(int(index), len(cuts), plan_search(pairs), remap)
