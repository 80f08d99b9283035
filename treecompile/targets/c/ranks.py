"""Ranks: each value is replaced by how many of its feature's cuts lie below it.

Every test is then an exact comparison of small integers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treecompile.ir import Feature, Ragged
from treecompile.ir.arrays import Array, Bools, Floats, Ints
from treecompile.ir.doubles import ordinals
from treecompile.ir.inputs import known_numbers
from treecompile.lowering.layouts.linked import never_empty
from treecompile.targets.c.layout import Tests


@dataclass(frozen=True)
class Input:
    """One feature that some split tests. Its ranks are 0 to `n_steps`, and one more for missing."""

    feature: int
    n_steps: int
    first_step: int
    height: int  # of its search tree
    first_key: int
    first_remap: int  # or -1; a category's place among the keys is not yet its rank


@dataclass(frozen=True)
class Ranking:
    """A step is a distinct test `x > cut`, together with whether missing values pass it.

    A row goes right at a split when it passes an odd number of the split's steps.
    """

    inputs: list[Input]
    step_input: Ints
    step_takes_missing: Bools
    steps: Ragged  # for each test, its steps in ascending order
    keys: Array  # doubles as unsigned integers in the same order
    remap: Ints

    @property
    def most_ranks(self) -> int:
        return max(entry.n_steps for entry in self.inputs) + 2

    @cached_property
    def first_steps(self) -> Ints:
        return self.steps.items[self.steps.starts[:-1]]

    @cached_property
    def step_place(self) -> Ints:
        """Each step's position within its input. A rank above it passes."""
        starts = np.array([entry.first_step for entry in self.inputs])
        return np.arange(len(self.step_input)) - starts[self.step_input]

    def n_ranks(self, tests: Ragged) -> Ints:
        """For tests given as their steps: how many ranks the input of each has, with missing."""
        n_steps = np.array([entry.n_steps for entry in self.inputs])
        return n_steps[self.step_input[tests.items[tests.starts[:-1]]]] + 2

    def sides(self, tests: Ragged) -> Ragged:
        """For tests given as their steps: whether each rank goes right."""
        lengths = self.n_ranks(tests)
        lasts = np.cumsum(lengths) - 1
        flips = np.zeros(lengths.sum(), bool)
        flips[(lasts - lengths + 2)[tests.owners] + self.step_place[tests.items]] = True
        flips[lasts] = tests.lengths % 2 == 1  # so that the next test starts on the left again
        sides = np.logical_xor.accumulate(flips, out=flips)
        sides[lasts] = self.step_takes_missing[tests.items[tests.starts[:-1]]]
        return Ragged(lengths, sides)


def rank_tests(tests: Tests, features: Sequence[Feature]) -> Ranking:
    cuts = never_empty(tests.cuts)
    takes_missing = tests.missing_right[cuts.owners] & (cuts.places == 0)

    values, value_rank = np.unique(cuts.items, return_inverse=True)
    packed = (tests.feature[cuts.owners] * len(values) + value_rank) * 2 + takes_missing
    distinct, step_of_cut = np.unique(packed, return_inverse=True)
    step_feature, step_value = np.divmod(distinct // 2, len(values))
    tested, first_steps, step_input, counts = np.unique(
        step_feature, return_index=True, return_inverse=True, return_counts=True
    )

    inputs: list[Input] = []
    keys: list[Array] = []
    remaps: list[Ints] = []
    n_keys = n_remaps = 0
    for index, first, count in zip(tested.tolist(), first_steps, counts.tolist(), strict=True):
        feature, own_cuts = features[index], values[step_value[first : first + count]]
        first_remap = -1
        if feature.is_category:
            own_cuts, remap = _category_keys(feature, own_cuts)
            first_remap, n_remaps = n_remaps, n_remaps + len(remap)
            remaps.append(remap)
        keys.append(_search_tree(own_cuts))
        inputs.append(
            Input(index, count, first, len(keys[-1]).bit_length() - 1, n_keys, first_remap)
        )
        n_keys += len(keys[-1])
    return Ranking(
        inputs=inputs,
        step_input=step_input,
        step_takes_missing=distinct % 2 == 1,
        steps=Ragged(cuts.lengths, step_of_cut),
        keys=np.concatenate(keys),
        remap=np.concatenate([np.empty(0, np.int64), *remaps]),
    )


def _category_keys(feature: Feature, cuts: Floats) -> tuple[Floats, Ints]:
    """Keys that fence in each known value, and the rank of what lies between each pair of keys."""
    known = known_numbers(feature)
    order = np.argsort(known)
    keys = np.stack([np.nextafter(known[order], -np.inf), known[order]], axis=1).ravel()
    codes = np.full(len(keys) + 1, feature.unknown_code)
    codes[1::2] = order
    return keys, np.append(np.searchsorted(cuts, codes), len(cuts) + 1)


def _search_tree(ascending: Floats) -> Array:
    """A complete binary tree in level order from index 1: the children of k are 2k and 2k + 1.

    A missing value is searched for as the largest key, and alone passes the infinity added here.
    """
    keys = ordinals(np.append(ascending, np.inf)).view(np.uint64) ^ np.uint64(2**63)
    height = len(keys).bit_length()
    padded = np.full(2**height - 1, 2**64 - 1, np.uint64)
    padded[: len(keys)] = keys
    strides = [2 ** (height - depth) for depth in range(height)]
    return np.concatenate([padded[:1], *(padded[stride // 2 - 1 :: stride] for stride in strides)])
