"""Arrays as base64 text, which Python reads far faster than lists of numbers."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from treecompile.ir import Forest
from treecompile.ir.arrays import Array
from treecompile.lowering.layouts.arrays import narrowest
from treecompile.lowering.layouts.linked import nonzero_cells

_TYPE_CODES = {"uint8": "B", "uint16": "H", "uint32": "I", "float64": "d"}
_FEWEST_SPARSE_SCORES = 8


@dataclass(frozen=True)
class Packed:
    name: str
    type_code: str
    text: str


def pack(arrays: Mapping[str, Array], prefix: str = "") -> list[Packed]:
    """Encode each array, under the name of its constant in the file."""
    return [_packed(f"_{prefix}{name}".upper(), narrowest(items)) for name, items in arrays.items()]


def has_sparse_leaves(forest: Forest) -> bool:
    """Tell whether the leaves are wide and mostly zero, so that only the rest is worth storing."""
    is_wide = forest.width >= _FEWEST_SPARSE_SCORES
    return is_wide and bool(np.count_nonzero(forest.values) <= forest.values.size / 3)


def with_leaf_cells(arrays: Mapping[str, Array], forest: Forest) -> dict[str, Array]:
    """Replace the array `values` by its cells that are not zero, if the leaves are sparse."""
    if not has_sparse_leaves(forest):
        return dict(arrays)
    others = {name: items for name, items in arrays.items() if name != "values"}
    return others | nonzero_cells(forest.values)


def _packed(name: str, items: Array) -> Packed:
    text = base64.encodebytes(items.astype(items.dtype.newbyteorder("<")).tobytes()).decode()
    return Packed(name, _TYPE_CODES[items.dtype.name], text)
