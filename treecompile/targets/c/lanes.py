"""Tables for one row at a time through many small trees, with a byte lane for each tree.

The row becomes a few columns of one byte each. Every tree then takes its k-th split at once: a
byte shuffle fetches each lane's column, and lanes that are in the split's leaf and pass move on.
"""

from dataclasses import dataclass

import numpy as np

from treecompile.ir import Ragged
from treecompile.ir.arrays import Array, Ints
from treecompile.targets.c.layout import Layout
from treecompile.targets.c.ranks import Ranking

WIDEST_VECTOR = 64
_MOST_COLUMNS = _MOST_LEAVES = 256  # what a byte can number
_MOST_TREES = 16_384  # their leaf numbers are on the stack
_STEPS_PER_COLUMN = 255
_SETS_PER_COLUMN = 7  # comparisons are signed
_NEVER = 127


@dataclass(frozen=True)
class Lanes:
    """A lane passes when `(its column & mask) > limit`, as signed bytes.

    A column counts how many of up to 255 steps the row passes, or has a bit for each of 7 sets.
    """

    fields: tuple[str, ...]  # of a split: column, limit, and where needed mask and source
    splits: Array  # by the split's place in its tree, then field, then tree
    widths: Ints  # how many columns each input has
    column_bytes: Ragged  # for each input, its columns at each rank

    @property
    def n_columns(self) -> int:
        return int(self.widths.sum())


def lower_lanes(layout: Layout, ranking: Ranking) -> Lanes | None:
    """None if the model does not fit in bytes."""
    n_leaves = layout.leaves.lengths
    if n_leaves.max() > _MOST_LEAVES or len(n_leaves) > _MOST_TREES:
        return None
    n_tests = len(ranking.steps)
    column, limit, mask = (
        np.zeros(n_tests, np.int64),
        np.zeros(n_tests, np.int64),
        np.full(n_tests, -1),
    )
    test_input, is_set = ranking.step_input[ranking.first_steps], ranking.steps.lengths > 1
    tables: list[Array] = []
    n_columns = 0
    for index, entry in enumerate(ranking.inputs):
        own: list[Array] = []
        for takes_missing in (False, True):
            has_side = ranking.step_takes_missing[ranking.first_steps] == takes_missing
            tests = np.flatnonzero((test_input == index) & ~is_set & has_side)
            places, order = np.unique(
                ranking.step_place[ranking.first_steps[tests]], return_inverse=True
            )
            column[tests] = n_columns + len(own) + order // _STEPS_PER_COLUMN
            limit[tests] = order % _STEPS_PER_COLUMN - 128
            own += _counting_columns(places, entry.n_steps, takes_missing)
        tests = np.flatnonzero((test_input == index) & is_set)
        sets, order = ranking.steps.take(tests).distinct()
        column[tests] = n_columns + len(own) + order // _SETS_PER_COLUMN
        mask[tests] = 1 << order % _SETS_PER_COLUMN
        n_columns += len(own) + -(-len(sets) // _SETS_PER_COLUMN)
        if n_columns > _MOST_COLUMNS:
            return None
        own += _set_columns(ranking, sets, entry.n_steps)
        tables.append(np.stack(own, axis=1))

    fields = {"column": column, "limit": limit}
    fields |= {"mask": mask} if is_set.any() else {}
    fields |= {} if layout.symmetric_depth else {"source": layout.leaf_number[layout.splits]}
    counts = (
        np.full_like(n_leaves, layout.symmetric_depth) if layout.symmetric_depth else n_leaves - 1
    )
    by_tree = Ragged(counts, column)
    splits = np.zeros((counts.max(), len(fields), -(-len(counts) // 16) * 16), np.uint8)
    splits[:, 1] = _NEVER
    splits[by_tree.places, :, by_tree.owners] = np.stack(list(fields.values()), axis=1) % 256
    return Lanes(
        fields=tuple(fields),
        splits=splits,
        widths=np.array([table.shape[1] for table in tables]),
        column_bytes=Ragged.of([table.ravel() % 256 for table in tables], np.uint8),
    )


def _counting_columns(places: Ints, n_steps: int, takes_missing: bool) -> list[Ints]:
    passed = np.append(np.searchsorted(places, np.arange(n_steps + 1)), len(places) * takes_missing)
    firsts = range(0, len(places), _STEPS_PER_COLUMN)
    return [(passed - first).clip(0, _STEPS_PER_COLUMN) - 128 for first in firsts]


def _set_columns(ranking: Ranking, sets: Ragged, n_steps: int) -> list[Ints]:
    sides = ranking.sides(sets).items.reshape(len(sets), n_steps + 2)
    groups = (
        sides[first : first + _SETS_PER_COLUMN] for first in range(0, len(sets), _SETS_PER_COLUMN)
    )
    return [(1 << np.arange(len(group))) @ group for group in groups]
