"""Arrays that the tables of every layout and language share."""

import numpy as np
from numpy.typing import ArrayLike

from treecompile.ir import LinearLeaves
from treecompile.ir.arrays import Array, Bools


def narrowest(numbers: Array) -> Array:
    """Store integers or booleans in the smallest type that holds them all. Floats stay as is."""
    if numbers.dtype.kind == "f":
        return numbers
    lowest, highest = int(numbers.min(initial=0)), int(numbers.max(initial=0))
    if lowest >= 0:
        return numbers.astype(np.min_scalar_type(highest))
    # A signed type that holds -n - 1 also holds n.
    return numbers.astype(np.min_scalar_type(min(lowest, -highest - 1)))


def as_words(bits: Bools) -> Array:
    """Pack bits 32 to a word, from its lowest bit up."""
    packed = np.packbits(bits, bitorder="little")
    return np.pad(packed, (0, -len(packed) % 4)).view("<u4").astype(np.uint32)


def rounded_down(numbers: ArrayLike, dtype: type) -> Array:
    """Round down to a floating-point type, so that its values pass the same tests `x <= cut`."""
    exact = np.asarray(numbers)
    with np.errstate(over="ignore"):
        nearest: Array = exact.astype(dtype)
        return np.where(nearest > exact, np.nextafter(nearest, dtype(-np.inf)), nearest)


def linear_arrays(linear: LinearLeaves) -> dict[str, Array]:
    """Flatten linear leaves. The terms of leaf k are those from its start up to that of k + 1."""
    return {
        "linear_constants": linear.constant,
        "linear_starts": linear.features.starts,
        "linear_features": linear.features.items,
        "linear_coefficients": linear.coefficients.items,
    }
