"""Each column as the ranks of its values, which is all that a split search needs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from treecompile.ir.arrays import Array, Bools, Floats, Ints
from treecompile.train.table import Table

NO_TWIN = -1

_LOWEST = np.finfo(np.float64).min


@dataclass(frozen=True, eq=False)
class Ranks:
    """Values rank from 1 up, and missing ranks after them all.

    The first columns are the features'. One that splits by order and has gaps also has a twin, in
    which missing ranks 0. Searching both is how missing values learn their side.
    """

    columns: Array  # one row of this for each column
    feature: Ints
    twin: Ints
    missing_rank: Ints  # in the feature's own column
    splits_by_set: Bools
    levels: Floats  # the value of each rank, feature after feature
    first_level: Ints

    @property
    def n_features(self) -> int:
        return len(self.first_level)

    @property
    def n_rows(self) -> int:
        return self.columns.shape[1]

    def value(self, features: Ints, ranks: Ints) -> Floats:
        """The number or category code that has each rank, or NaN."""
        return self.levels[self.first_level[features] + ranks]


def rank_table(table: Table) -> Ranks:
    columns, levels = map(list, zip(*map(_rank_column, table.encoded.T), strict=True))
    n_levels = np.array([len(values) for values in levels])
    missing_rank = n_levels - 1
    by_set = np.array([feature.is_category and not feature.ordered for feature in table.features])
    twinned = np.flatnonzero(np.isnan(table.encoded).any(axis=0) & ~by_set)
    twins = [np.where(columns[f] == missing_rank[f], 0, columns[f]) for f in twinned]
    feature = np.concatenate([np.arange(len(columns)), twinned])
    twin = np.full(len(feature), NO_TWIN)
    twin[twinned] = np.arange(len(columns), len(feature))
    return Ranks(
        columns=np.stack(columns + twins),
        feature=feature,
        twin=twin,
        missing_rank=missing_rank[feature],
        splits_by_set=by_set[feature],
        levels=np.concatenate(levels),
        first_level=np.cumsum(n_levels) - n_levels,
    )


def _rank_column(column: Floats) -> tuple[Array, Floats]:
    # No finite cut parts minus infinity from the lowest float, and none parts the two zeros.
    codes, distinct = pd.factorize(np.maximum(column, _LOWEST) + 0.0)
    order = np.argsort(distinct)
    missing_rank = len(distinct) + 1
    rank_of_code = np.full(missing_rank, missing_rank, np.min_scalar_type(missing_rank))
    rank_of_code[order] = np.arange(1, missing_rank)
    return rank_of_code[codes], np.concatenate([[np.nan], distinct[order], [np.nan]])
