"""The arrays from which code that takes rows of numbers computes SHAP values."""

import numpy as np

from treecompile.ir import Model, Ragged
from treecompile.ir.arrays import Array
from treecompile.ir.predicting.inputs import known_numbers
from treecompile.lowering.layouts.linked import Explaining, linked_arrays


def shap_arrays(model: Model, explaining: Explaining) -> dict[str, Array]:
    """Gather the linked trees, the constants of the method, and any categories to search."""
    arrays = {
        **linked_arrays(model),
        "left_shares": explaining.left_shares,
        "points": np.array(explaining.points),
        "weights": np.array(explaining.weights),
        "base_values": np.array(explaining.base_values),
    }
    known = Ragged.of([known_numbers(c) if c.is_category else [] for c in model.columns])
    if known.items.size:
        order = np.lexsort((known.items, known.owners))
        arrays["categories"], arrays["category_codes"] = known.items[order], known.places[order]
        arrays["category_starts"] = known.starts
    return arrays
