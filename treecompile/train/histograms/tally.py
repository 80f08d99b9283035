"""Sorting and adding up by integer key. All of it is exact, so no result depends on the CPU."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from treecompile.ir.arrays import Array, Bools, Ints
from treecompile.ir.runs import Runs, gather, where_true

# What a criterion adds up: columns of whole numbers, such as weights and residuals.
# No sum from the first column is zero.
Statistics: TypeAlias = list[Ints]

_CELLS_PER_KEY = 4  # beyond this, sorting keys is faster than walking a table of them all
_LARGEST_LOOK_UP = 1 << 24


def suits_table(n_keys: Ints | int, key_range: Ints | int) -> Bools:
    """Tell whether keys are dense enough to add up in a table, and not by sorting."""
    return np.less_equal(key_range, _CELLS_PER_KEY * n_keys)


def tally(
    keys: Ints, key_range: int, statistics: Sequence[Ints | None], places: Ints | None = None
) -> tuple[Ints, Statistics]:
    """The distinct keys in ascending order, and the sums of the statistics of each.

    `places` says where each key's statistics are, if they do not line up with the keys. A
    statistic of None is 1 for each key, which is quicker to count than to add.
    """
    if not suits_table(len(keys), key_range):
        keys, order = stable_sort(keys, key_range)
        places = order if places is None else gather(places, order)
        return _merge_neighbours(keys, statistics, places)
    tables = np.zeros((len(statistics), key_range), np.int64)
    for table, column in zip(tables, statistics, strict=True):
        if column is None or places is None:
            add_at(table, keys, column)
        else:
            add_at(table, keys, gather(column, places))
    present = where_true(tables[0] != 0)
    return present, list(tables.take(present, axis=1))


def add_at(table: Ints, keys: Ints, statistics: Ints | None) -> None:
    np.add.at(table, keys, 1 if statistics is None else statistics)


def _merge_neighbours(
    keys: Ints, statistics: Sequence[Ints | None], places: Ints
) -> tuple[Ints, Statistics]:
    if (keys[1:] != keys[:-1]).all():
        return keys, [np.ones_like(keys) if c is None else gather(c, places) for c in statistics]
    runs = Runs.of_equal(keys)
    sums = [
        runs.lengths if column is None else sums_up_to(runs.lasts, gather(column, places))
        for column in statistics
    ]
    return gather(keys, runs.lasts), sums


def sums_up_to(lasts: Ints, column: Ints) -> Ints:
    """The sum of each stretch, given the place of its last item."""
    return differences(gather(column.cumsum(), lasts))


def differences(running: Ints) -> Ints:
    """Undo a running sum along the last axis."""
    items = running.copy()
    items[..., 1:] -= running[..., :-1]
    return items


def stable_sort(keys: Ints, key_range: int) -> tuple[Ints, Ints]:
    """The keys in ascending order, and where each came from."""
    place_bits = len(keys).bit_length()
    n_bits = key_range.bit_length() + place_bits
    if n_bits > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    # numpy's plain sort is vectorised, and its stable one is not.
    packed: Array = keys.astype(np.int32 if n_bits < 32 else np.int64)
    packed <<= place_bits
    packed |= np.arange(len(keys), dtype=packed.dtype)
    packed.sort()
    wide = packed.astype(np.int64, copy=False)
    return wide >> place_bits, wide & ((1 << place_bits) - 1)


def group(keys: Ints, key_range: int) -> tuple[Runs, Ints]:
    """The order that brings equal keys together, and the runs that they then form."""
    keys, order = stable_sort(keys, key_range)
    return Runs.of_equal(keys), order


def is_among(keys: Ints, members: Ints, key_range: int) -> Bools:
    """Mark the keys that are members."""
    if key_range > _LARGEST_LOOK_UP:
        return np.isin(keys, members, kind="sort")
    table = np.zeros(key_range, bool)
    table[members] = True
    return gather(table, keys)
