"""From the number that stands for a category in a row to its code."""

import numpy as np

from treecompile.ir import Feature
from treecompile.ir.arrays import Floats, Ints
from treecompile.ir.inputs import known_numbers


def category_search(feature: Feature) -> tuple[Floats, Ints]:
    """Give ascending cuts, and the code of a number for each count of them that lie below it.

    There is a cut just below each known number and one at it, so only that number lies between.
    """
    known = known_numbers(feature)
    order = np.argsort(known)
    cuts = np.stack([np.nextafter(known[order], -np.inf), known[order]], axis=1).ravel()
    codes = np.full(len(cuts) + 1, feature.unknown_code)
    codes[1::2] = order
    return cuts, codes
