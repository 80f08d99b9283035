"""From the number that stands for a category in a row to its code."""

import numpy as np

from treecompile.ir import Feature
from treecompile.ir.arrays import Floats, Ints
from treecompile.ir.predicting.inputs import known_numbers
from treecompile.ir.program import Value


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


def code_value(feature: Feature, number: Value) -> Value:
    """Add the operations from a feature's number in a row to what derived columns read of it."""
    if not feature.is_category:
        return number
    cuts, codes = category_search(feature)
    if not feature.is_text:
        return number.apply("search", cuts).apply("lookup", codes)
    is_code = number.apply("lookup", known_numbers(feature)) == number
    return number.builder.add("where", is_code | np.isnan(number), number, feature.unknown_code)
