"""From splits over ranks to the IR's cuts over raw values."""

from collections.abc import Sequence

import numpy as np

from treecompile.ir import Feature, Ragged
from treecompile.ir.arrays import Bools
from treecompile.train.ranks import Ranks
from treecompile.train.splits import Splits
from treecompile.train.thresholds import thresholds_between


def missing_sides(splits: Splits, ranks: Ranks, right_is_heavier: Bools) -> Bools:
    """Missing values go right if that was learned or, where a node saw none, if it is heavier."""
    is_twin = splits.column >= ranks.n_features
    right = (right_is_heavier | splits.ends_with_missing) & ~is_twin
    owners = splits.categories.owners
    is_missing = splits.categories.items == ranks.missing_rank[splits.column[owners]]
    right[owners[is_missing]] = splits.category_goes_right()[is_missing]
    return right


def raw_cuts(
    splits: Splits, ranks: Ranks, features: Sequence[Feature], missing_right: Bools
) -> tuple[Ragged, Bools]:
    """Each split's cuts, and whether its lowest values go right."""
    by_set = ranks.splits_by_set[splits.column]
    of_sets, lowest_right = _cuts_around_sets(splits, ranks, missing_right)
    in_order = np.flatnonzero(~by_set)
    of_order = _cuts_in_order(splits.take(in_order), ranks, features, missing_right[in_order])
    return of_sets.replaced(in_order, of_order), lowest_right & by_set


def _cuts_in_order(
    splits: Splits, ranks: Ranks, features: Sequence[Feature], missing_right: Bools
) -> Ragged:
    feature = ranks.feature[splits.column]
    low, high = ranks.top_value(feature, splits.last_left), ranks.value(feature, splits.first_right)
    parts_values = ~np.isnan(high)  # and not just the missing from the present
    last_code = np.array([len(each.categories) - 1 for each in features])[feature]
    is_category = last_code >= 0
    middle = thresholds_between(low, high)
    # The unknown code comes after the last, and needs a cut of its own to follow missing.
    turns_for_unknown = is_category & (parts_values != missing_right)
    return Ragged.where(
        np.stack([parts_values, turns_for_unknown], axis=1),
        np.stack([np.where(is_category, np.floor(middle), middle), last_code], axis=1),
    )


def _cuts_around_sets(splits: Splits, ranks: Ranks, missing_right: Bools) -> tuple[Ragged, Bools]:
    """Only the categories that were sent away from missing are cut out; all others follow it."""
    lines = splits.categories
    is_away = splits.category_goes_right() != missing_right[lines.owners]
    owners = lines.owners[is_away]
    codes = ranks.value(splits.column[owners], lines.items[is_away]).astype(np.int64)
    # Each code has an edge on either side, and an edge between two such codes is no cut.
    n_edges = int(codes.max(initial=0)) + 2
    below = owners * n_edges + codes
    owners, edges = np.divmod(np.setxor1d(below, below + 1, assume_unique=True), n_edges)
    lowest_right = missing_right.copy()
    lowest_right[owners[edges == 0]] ^= True
    lengths = np.bincount(owners[edges > 0], minlength=len(splits))
    return Ragged(lengths, edges[edges > 0] - 1.0), lowest_right
