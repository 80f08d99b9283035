"""Arrays that the tables of every layout and language share."""

import numpy as np

from treecompile.ir import LinearLeaves
from treecompile.ir.arrays import Array


def narrowest(numbers: Array) -> Array:
    """Store integers or booleans in the smallest type that holds them all. Floats stay as is."""
    if numbers.dtype.kind == "f":
        return numbers
    lowest, highest = int(numbers.min(initial=0)), int(numbers.max(initial=0))
    if lowest >= 0:
        return numbers.astype(np.min_scalar_type(highest))
    # A signed type that holds -n - 1 also holds n.
    return numbers.astype(np.min_scalar_type(min(lowest, -highest - 1)))


def linear_arrays(linear: LinearLeaves) -> dict[str, Array]:
    """Flatten linear leaves. The terms of leaf k are those from its start up to that of k + 1."""
    return {
        "linear_constants": linear.constant,
        "linear_starts": linear.features.starts,
        "linear_features": linear.features.items,
        "linear_coefficients": linear.coefficients.items,
    }
