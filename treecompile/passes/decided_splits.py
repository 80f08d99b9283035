"""Drop the cuts that no value can reach, and the splits that send every row the same way."""

from dataclasses import dataclass, replace

import numpy as np

from treecompile.ir import LEAF, Draft, Feature, Model
from treecompile.ir.arrays import Bools, Floats


@dataclass(frozen=True)
class _Reach:
    """For each split, bounds on its own feature: `lowest <= x <= highest`, or perhaps missing."""

    lowest: Floats
    highest: Floats
    missing: Bools


def drop_decided_splits(model: Model) -> Model:
    forest, cuts = model.forest, model.forest.cuts
    reach = _reach(model)
    passed = cuts.items < reach.lowest[cuts.owners]
    is_live = ~passed & (cuts.items < reach.highest[cuts.owners])
    lowest_right = cuts.filtered(passed).lengths % 2 == 1

    # Where only missing values arrive, the other values may as well follow them.
    lowest_right = np.where(reach.lowest > reach.highest, forest.missing_right, lowest_right)
    one_way = ~reach.missing | (forest.missing_right == lowest_right)
    decided = (forest.feature != LEAF) & (cuts.filtered(is_live).lengths == 0) & one_way

    # Without its dead cuts, a set would come to list categories that never arrive.
    stays_whole = model.is_category[forest.feature] & ~decided
    is_live |= stays_whole[cuts.owners]
    lowest_right &= ~stays_whole
    if not decided.any() and is_live.all():
        return model

    stand_in = np.arange(forest.n_nodes)
    for splits in reversed(forest.splits_by_level):
        dropped = splits[decided[splits]]
        stand_in[dropped] = stand_in[forest.left[dropped] + lowest_right[dropped]]
    draft = replace(
        Draft.of(forest),
        roots=stand_in[: forest.n_trees],
        left=stand_in[forest.left],
        right=stand_in.take(forest.left + 1, mode="clip"),
        cuts=cuts.filtered(is_live),
        lowest_right=lowest_right,
    )
    return replace(model, forest=draft.finish())


def _reach(model: Model) -> _Reach:
    forest, cuts = model.forest, model.forest.cuts
    ends = np.array([_accepted_range(feature) for feature in model.columns])
    takes_missing = np.array([not feature.refuses_missing for feature in model.columns])
    step = model.is_category.astype(np.float64)
    reach = _Reach(ends[forest.feature, 0], ends[forest.feature, 1], takes_missing[forest.feature])
    branch_taken = forest.last_test_branch
    padded_cuts = np.append(cuts.items, np.inf)
    for level in forest.splits_by_level:
        splits = level[branch_taken[level] >= 0]
        went_right = forest.is_right_child(branch_taken[splits])
        above = forest.parent[branch_taken[splits]]
        n_cuts = cuts.lengths[above]
        first, last = padded_cuts[cuts.starts[above]], padded_cuts[cuts.starts[above + 1] - 1]
        with np.errstate(over="ignore"):
            past_first = np.maximum(
                np.nextafter(first, np.inf), first + step[forest.feature[above]]
            )
        # Values above the last cut go one way, so the other side ends at it.
        is_capped = went_right != (n_cuts % 2 == 1)
        lowest = np.where(went_right, np.where(n_cuts > 0, past_first, np.inf), -np.inf)
        highest = np.where(is_capped, np.where(n_cuts > 0, last, -np.inf), np.inf)
        reach.lowest[splits] = np.maximum(reach.lowest[above], lowest)
        reach.highest[splits] = np.minimum(reach.highest[above], highest)
        reach.missing[splits] = reach.missing[above] & (forest.missing_right[above] == went_right)
    return reach


def _accepted_range(feature: Feature) -> tuple[float, float]:
    if feature.is_category:
        return 0.0, float(feature.unknown_code - feature.refuses_unknown)
    return feature.limits
