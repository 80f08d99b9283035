"""The class of each leaf of a lone tree, so that choosing a class needs no probabilities."""

import numpy as np

from treecompile.ir import Model
from treecompile.ir.arrays import Array, Ints
from treecompile.lowering.outline import is_lone_tree
from treecompile.targets.c.reals import Real


def leaf_winners(model: Model, real: Real) -> Ints | None:
    """Give the class for each row of leaf values, or None unless one leaf settles the class."""
    output = model.output
    if not (output.is_classifier and is_lone_tree(model)):
        return None
    sums: Array = np.array(output.start).astype(real.dtype) + model.forest.values.astype(real.dtype)
    return output.class_indices(output.raw_scores(sums).astype(np.float64))[:, 0]
