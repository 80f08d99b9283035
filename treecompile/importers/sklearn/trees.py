"""The `Tree` that every scikit-learn model but histogram boosting is made of."""

from typing import Any

import numpy as np

from treecompile.ir import LEAF, Draft, Ragged
from treecompile.ir.arrays import Floats
from treecompile.ir.doubles import float32_cuts, last_rounding_to

# These trees round their input to float32, and refuse what that makes infinite.
_LARGEST_INPUT = last_rounding_to(np.array([np.finfo(np.float32).max])).item()
FLOAT32_LIMITS = (-_LARGEST_INPUT, _LARGEST_INPUT)


def tree_draft(tree: Any, values: Floats, first_score: int = 0) -> Draft:
    """`values` has a row for each node."""
    is_split = tree.children_left >= 0
    cuts = float32_cuts(tree.threshold, inclusive=True)
    return Draft(
        roots=np.array([0]),
        first_score=np.array([first_score]),
        left=tree.children_left,
        right=tree.children_right,
        feature=np.where(is_split, tree.feature, LEAF),
        cuts=Ragged.where(is_split & np.isfinite(cuts), cuts),
        lowest_right=np.zeros(tree.node_count, bool),
        missing_right=tree.missing_go_to_left == 0,
        value_row=np.arange(tree.node_count),
        values=values,
        weight=tree.weighted_n_node_samples,
    )
