"""The rules for splits that every way of searching shares."""

import numpy as np

from treecompile.ir.arrays import Array, Floats, Ints

FREE_CATEGORIES = 10  # a choice among this many gains by chance about what one of thresholds does


def forbid_small_sides(scores: Floats, left: Array, total: Array, least: float) -> None:
    """Score minus infinity for each cut that leaves either side fewer rows, or less weight."""
    is_small = left < least
    is_small |= left > total - least
    np.copyto(scores, -np.inf, where=is_small)


def cost_of_choice(n_categories: Ints, chance_gain: Floats) -> Floats:
    """What to take off the score of a set of categories, since many fit a label by chance."""
    return np.maximum(n_categories - FREE_CATEGORIES, 0) * chance_gain
