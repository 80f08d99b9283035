"""From grown layers to linked trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from treecompile.ir import LEAF, Draft, Feature, Ragged, limits
from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.ir.runs import Runs
from treecompile.train.data.ranks import Ranks
from treecompile.train.growing.grower import Layer
from treecompile.train.growing.thresholds import missing_sides, raw_cuts
from treecompile.train.splitting.splits import Splits


@dataclass(frozen=True, eq=False)
class Grown:
    """Trees whose nodes are numbered in any order, and whose splits are still in terms of ranks."""

    roots: Ints
    splits: Splits
    left: Ints  # of each split
    right: Ints
    weight: Floats  # of each node
    impurity: Floats

    def draft(
        self,
        ranks: Ranks,
        features: Sequence[Feature],
        values: Floats,
        value_row: Ints,
        criterion: str,
    ) -> Draft:
        """Give the splits their cuts on raw values and their side for missing."""
        splits, weight = self.splits, self.weight
        missing_right = missing_sides(splits, ranks, weight[self.right] >= weight[self.left])
        cuts, lowest_right = raw_cuts(splits, ranks, features, missing_right)

        def per_node(per_split: Array, at_leaves: int = 0) -> Array:
            result = np.full(len(weight), at_leaves, per_split.dtype)
            result[splits.node] = per_split
            return result

        return Draft(
            roots=self.roots,
            first_score=np.zeros(len(self.roots), np.int64),
            left=per_node(self.left),
            right=per_node(self.right),
            feature=per_node(ranks.feature[splits.column], LEAF),
            cuts=Ragged(np.zeros(len(weight), np.int64), np.empty(0)).replaced(splits.node, cuts),
            lowest_right=per_node(lowest_right),
            missing_right=per_node(missing_right),
            value_row=value_row,
            values=values,
            weight=weight,
            impurity=self.impurity,
            criterion=criterion,
        )


def assemble(
    layers: Sequence[Layer], ranks: Ranks, features: Sequence[Feature], n_raw: int, criterion: str
) -> Draft:
    """Link the layers into trees, with cuts on raw values."""
    spans = Runs.of_lengths(np.array([len(layer.weight) for layer in layers]))
    weight = np.concatenate([layer.weight for layer in layers]).astype(np.float64)
    splits = Splits.join([layer.splits for layer in layers])
    n_splits = np.array([len(layer.splits) for layer in layers])
    nodes = splits.node + spans.firsts.repeat(n_splits)
    left = np.arange(len(splits)) + (spans.ends - n_splits.cumsum() + n_splits).repeat(n_splits)
    right = left + n_splits.repeat(n_splits)
    roots = np.flatnonzero(spans.spread(np.array([layer.depth == 0 for layer in layers])))
    values, value_row = _leaf_values(layers, n_raw)
    impurity = np.concatenate([layer.impurity for layer in layers])
    grown = Grown(roots, replace(splits, node=nodes), left, right, weight, impurity)
    return grown.draft(ranks, features, values, value_row, criterion)


def _leaf_values(layers: Sequence[Layer], n_raw: int) -> tuple[Floats, Ints]:
    """The table of values, and each node's row. Leaves that are all of one class share a row."""
    lists = Ragged.join([layer.values for layer in layers])
    columns = np.concatenate([layer.value_columns for layer in layers])
    is_whole = (lists.items == 1) & (lists.lengths[lists.owners] == 1)
    keys = np.where(is_whole, columns, n_raw + lists.owners)
    is_used = np.bincount(keys) > 0
    rows = (is_used.cumsum() - 1)[keys]
    n_rows = int(is_used.sum())
    limits.LEAF_VALUES.check(n_rows * n_raw)
    values = np.zeros((n_rows, n_raw))
    values[rows, columns] = lists.items
    value_row = np.full(len(lists), -1)
    value_row[lists.owners] = rows
    return values, value_row
