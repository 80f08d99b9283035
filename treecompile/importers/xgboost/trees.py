"""XGBoost's trees. A value is rounded to float32, and goes left if it is below the threshold."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from treecompile.errors import require
from treecompile.importers.boosters import check_consistent, check_known, checked_items
from treecompile.importers.category_codes import check_named, set_cuts
from treecompile.importers.xgboost.document import Document
from treecompile.ir import LEAF, Draft, Feature, Ragged
from treecompile.ir.arrays import Array, Bools, Floats, Ints
from treecompile.ir.doubles import float32_cuts
from treecompile.ir.edits.sentinels import treat_as_missing

_TREE_FIELDS = (
    "base_weights categories categories_nodes categories_segments categories_sizes default_left id "
    "leaf_child_counts leaf_weights left_children loss_changes parents right_children "
    "split_conditions split_indices split_type sum_hessian tree_param"
)
_TREE_PARAMETERS = "num_deleted num_feature num_nodes size_leaf_vector"
_CODE_LIMIT = 2**24


class _Nodes:
    """The nodes of all the trees, end to end."""

    def __init__(self, trees: Sequence[dict[str, Any]]) -> None:
        check_known((key for tree in trees for key in tree), _TREE_FIELDS)
        check_known((key for tree in trees for key in tree["tree_param"]), _TREE_PARAMETERS)
        self.trees = trees
        declared = [int(tree["tree_param"]["num_nodes"]) for tree in trees]
        self.left = self.lists("left_children", np.int64)
        check_consistent(self.left.lengths.tolist() == declared and all(declared), "node counts")

    def lists(self, field: str, dtype: type) -> Ragged:
        """Read a list from each tree. Older versions leave out the fields that they do not use."""
        return Ragged.of([tree.get(field, ()) for tree in self.trees], dtype)

    def each(self, field: str, dtype: type, default: float | None = None) -> Array:
        """Read a value for each node."""
        if default is not None and not any(field in tree for tree in self.trees):
            return np.full(len(self.left.items), default, dtype)
        return checked_items(self.lists(field, dtype), self.left.lengths, field)

    def position(self, indices: Ints, counts: Ints) -> Ints:
        """Turn each node's index into its tree's list into one into all lists, or -1 if outside."""
        tree = self.left.owners
        is_inside = (indices >= 0) & (indices < counts[tree])
        return np.where(is_inside, indices + (np.cumsum(counts) - counts)[tree], -1)


def draft_of(document: Document, n_trees: int, features: Sequence[Feature]) -> Draft:
    """Read the first `n_trees`, with every column as a number."""
    nodes = _Nodes(document.trees[:n_trees])
    is_split = nodes.left.items != -1
    column, right = nodes.each("split_indices", np.int64), nodes.each("right_children", np.int64)
    check_consistent(((column >= 0) & (column < len(features)))[is_split].all(), "split_indices")
    kind = nodes.each("split_type", np.int64, default=0)
    require(
        np.isin(kind, (0, 1)).all(), "The model has a split_type that treecompile does not know."
    )

    thresholds = nodes.each("split_conditions", np.float32)
    is_numeric = is_split & (kind == 0)
    check_consistent(not np.isnan(thresholds[is_numeric]).any(), "split_conditions")
    none_below = is_numeric & (thresholds == -np.inf)
    cuts = Ragged.where(is_numeric & ~none_below, _last_below(thresholds))
    by_set = np.flatnonzero(kind == 1)
    members = _members(nodes, kind == 1)
    members = members.filtered(is_split[by_set][members.owners])
    check_named(features, column[by_set][members.owners], members.items)

    values = _values(nodes, thresholds, right, is_split)
    return Draft(
        roots=nodes.left.starts[:-1],
        first_score=document.tree_scores[:n_trees],
        left=nodes.position(nodes.left.items, nodes.left.lengths),
        right=nodes.position(right, nodes.left.lengths),
        feature=np.where(is_split, column, LEAF),
        cuts=cuts.replaced(by_set, set_cuts(members, _last_below)),
        lowest_right=none_below,
        missing_right=nodes.each("default_left", np.int64) == 0,
        value_row=np.arange(len(values)),
        values=(values * document.tree_weights[nodes.left.owners, None]).astype(np.float64),
        weight=nodes.each("sum_hessian", np.float32, default=1).astype(np.float64),
    )


def with_missing(draft: Draft, sentinel: float, sparse: bool) -> Draft:
    """Treat as missing whatever rounds to the sentinel, and the zeros of sparse rows."""
    splits = np.flatnonzero(draft.feature != LEAF)
    if not math.isnan(sentinel):
        single = np.array([sentinel], np.float32)
        require(np.isfinite(single), f"missing={sentinel} is not a finite float32, nor NaN.")
        lowest = math.nextafter(_last_below(single).item(), math.inf)
        draft = treat_as_missing(draft, splits, lowest, float32_cuts(single, inclusive=True).item())
    return treat_as_missing(draft, splits, 0.0, 0.0) if sparse else draft


def _last_below(thresholds: Array) -> Floats:
    return float32_cuts(thresholds, inclusive=False)


def _members(nodes: _Nodes, is_by_set: Bools) -> Ragged:
    """List the codes that each category split sends right."""
    owners = Ragged(nodes.left.lengths, nodes.left.places).filtered(is_by_set)
    listed, sizes, segments = (
        checked_items(nodes.lists(field, np.int64), owners.lengths, field)
        for field in ("categories_nodes", "categories_sizes", "categories_segments")
    )
    codes = nodes.lists("categories", np.int64)
    members = Ragged(sizes, codes.items)
    ascends = (np.diff(members.items) > 0) | (np.diff(members.owners) > 0)
    check_consistent(
        np.array_equal(listed, owners.items)
        and np.array_equal(segments + codes.starts[owners.owners], members.starts[:-1])
        and ((members.items >= 0) & (members.items < _CODE_LIMIT)).all()
        and ascends.all(),
        "categories",
    )
    return members


def _values(nodes: _Nodes, thresholds: Array, right: Ints, is_split: Bools) -> Array:
    """Read a row of float32 for each node. Only those of leaves count."""
    widths = {max(int(tree["tree_param"]["size_leaf_vector"]), 1) for tree in nodes.trees}
    require(len(widths) == 1, "The model mixes trees for one target with trees for several.")
    (width,) = widths
    if width == 1:
        return thresholds[:, None]
    if "leaf_weights" not in nodes.trees[0]:  # before XGBoost 3.2
        weights = nodes.lists("base_weights", np.float32)
        return checked_items(weights, nodes.left.lengths * width, "base_weights").reshape(-1, width)
    n_leaves = nodes.left.filtered(~is_split).lengths
    table = checked_items(nodes.lists("leaf_weights", np.float32), n_leaves * width, "leaf_weights")
    rows = nodes.position(right, n_leaves)
    check_consistent((rows[~is_split] >= 0).all(), "leaf_weights")
    return table.reshape(-1, width)[rows]
