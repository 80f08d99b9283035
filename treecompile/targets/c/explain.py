"""The tables behind `model_explain`."""

import numpy as np

from treecompile.ir import Model, Ragged
from treecompile.ir.inputs import known_numbers
from treecompile.lowering.layouts.linked import Explaining, linked_arrays
from treecompile.targets.c.constants import Constant, narrowed_constants


def explain_constants(model: Model, explaining: Explaining) -> list[Constant]:
    arrays = {**linked_arrays(model), "left_shares": explaining.left_shares}
    known = Ragged.of([known_numbers(f) if f.is_category else [] for f in model.features])
    if known.items.size:
        order = np.lexsort((known.items, known.owners))
        arrays["categories"], arrays["category_codes"] = known.items[order], known.places[order]
        arrays["category_starts"] = known.starts
    return narrowed_constants(arrays, "shap_")


def explain_stack_bytes(model: Model, explaining: Explaining) -> int:
    visit_bytes = 56 + 32 * len(explaining.points)
    return (model.forest.depth + 1) * visit_bytes
