"""Every test that the trees can make, as cuts on features and derived columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.importers.catboost.columns import (
    CategoryColumn,
    Column,
    CombinedColumn,
    NumberColumn,
    borders_of,
)
from treecompile.importers.catboost.hashing import category_hash
from treecompile.ir import LEAF, Feature, Ragged, cuts_from_sides
from treecompile.ir.arrays import Bools, Ints
from treecompile.ir.doubles import float32_cuts
from treecompile.ir.storage import Json

NO_TEST = 0


@dataclass(frozen=True)
class Splits:
    """A row for leaves, NO_TEST, and then a row for each test. What passes a test goes right."""

    rows: dict[int, tuple[int, Json]]  # by a test's number: its row, and how a split spells it
    feature: Ints
    cuts: Ragged
    lowest_right: Bools
    missing_right: Bools

    @staticmethod
    def of(columns: Sequence[Column], features: Sequence[Feature]) -> Splits:
        tests = [test for column in columns for test in column.tests]
        counts = [1, *(len(column.tests) for column in columns)]
        missing_right = [isinstance(c, NumberColumn) and c.missing_passes for c in columns]
        cuts, lowest_right = zip(*map(_cuts, columns, features), strict=True)
        return Splits(
            rows={test["split_index"]: (row, test) for row, test in enumerate(tests, NO_TEST + 1)},
            feature=np.repeat([LEAF, *range(len(columns))], counts),
            cuts=Ragged.join([Ragged.of([[]]), *cuts]),
            lowest_right=np.concatenate([[False], *lowest_right]),
            missing_right=np.repeat([False, *missing_right], counts),
        )

    def row_of(self, split: Json) -> int:
        row, test = self.rows.get(split["split_index"], (NO_TEST, None))
        if split != test:
            raise TreecompileError(f"the split {split} is not among the tests on its features")
        return row


def _cuts(column: Column, feature: Feature) -> tuple[Ragged, Bools]:
    if isinstance(column, CategoryColumn):
        return cuts_from_sides(column.passes(list(map(category_hash, feature.categories))))
    if isinstance(column, CombinedColumn):
        cuts = np.arange(len(column.tests), dtype=np.float64)
    else:
        cuts = float32_cuts(borders_of(column.tests), inclusive=True)
    return Ragged(np.ones(len(cuts), np.int64), cuts), np.zeros(len(cuts), bool)
