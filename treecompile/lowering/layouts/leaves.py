"""The values of the leaves as flat arrays: dense rows, sparse rows, or linear models."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from treecompile.ir import Forest
from treecompile.ir.arrays import Array, Ints
from treecompile.lowering.layouts.arrays import linear_arrays
from treecompile.lowering.layouts.linked import sparse_leaves

_MOST_COPIES = 4  # of each distinct row of values, for every leaf to have its own


@dataclass(frozen=True)
class Leaves:
    """If `is_shared`, the array `row_of_leaf` gives each leaf's row. Otherwise it has its own."""

    kind: Literal["dense", "sparse", "linear"]
    is_shared: bool
    stride: int  # the numbers in a dense row, with any zeros that pad it
    arrays: dict[str, Array]


def distinct_leaves(forest: Forest, dtype: type = np.float64) -> Leaves:
    """Store each distinct row of values once, for code that knows the row of each leaf."""
    if forest.linear is not None:
        arrays = {"leaf_values": forest.values, **linear_arrays(forest.linear)}
        return Leaves("linear", False, 1, arrays)
    if cells := sparse_leaves(forest):
        cells["cell_values"] = cells["cell_values"].astype(dtype)
        return Leaves("sparse", False, forest.width, cells)
    return Leaves("dense", False, forest.width, {"leaf_values": forest.values.astype(dtype)})


def ordered_leaves(forest: Forest, rows: Ints, stride: int, favours_speed: bool) -> Leaves:
    """Store the values of some leaves, given as their rows of the forest's values.

    A row for each leaf saves a look-up. Dense rows get that unless many repeat, and single values
    always do if the code `favours_speed`.
    """
    distinct = distinct_leaves(forest)
    if distinct.kind != "dense":
        return Leaves(distinct.kind, True, distinct.stride, distinct.arrays | {"row_of_leaf": rows})
    padded = np.pad(forest.values, ((0, 0), (0, stride - forest.width)))
    if len(rows) < _MOST_COPIES * len(padded) or (favours_speed and forest.width == 1):
        return Leaves("dense", False, stride, {"leaf_values": padded[rows]})
    return Leaves("dense", True, stride, {"leaf_values": padded, "row_of_leaf": rows})
