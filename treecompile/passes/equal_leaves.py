"""Replace each subtree whose leaves all agree by one leaf."""

from dataclasses import replace

import numpy as np

from treecompile.ir import LEAF, Draft, Model


def merge_equal_leaves(model: Model) -> Model:
    forest = model.forest
    value_row = forest.value_row.copy()
    for splits in reversed(forest.splits_by_level):
        left, right = value_row[forest.left[splits]], value_row[forest.left[splits] + 1]
        value_row[splits] = np.where(left == right, left, -1)
    if np.array_equal(value_row, forest.value_row):
        return model
    feature = np.where(value_row >= 0, LEAF, forest.feature)
    merged = replace(Draft.of(forest), feature=feature, value_row=value_row)
    return replace(model, forest=merged.finish())
