"""A split as a yes-or-no question in plain words."""

from treecompile.formatting import legible
from treecompile.ir import Forest, Model
from treecompile.ir.arrays import Bools
from treecompile.lowering.conditions import bounded_side_is_right, side_condition
from treecompile.lowering.rules import Rounding, category_list, value_words

MOST_MEMBERS = 12


def yes_is_right(forest: Forest) -> Bools:
    """Find the side of each split that answers yes: the bounded one, or left for "is present?"."""
    return bounded_side_is_right(forest) & (forest.cuts.lengths > 0)


def members(model: Model, split: int) -> list[int]:
    """List the codes of the categories that answer yes. A split on a number has none."""
    forest = model.forest
    if not (model.is_category[forest.feature[split]] and forest.cuts.lengths[split]):
        return []
    return list(side_condition(model, split, bool(bounded_side_is_right(forest, split))).codes)


def question(model: Model, split: int, rounded: Rounding, most_members: int) -> str:
    """Word a split, such as `Age <= 50.5?`."""
    forest = model.forest
    feature = model.features[forest.feature[split]]
    name = legible(feature.name)
    if forest.cuts.lengths[split] == 0:
        return f"{name} is present?"
    condition = side_condition(model, split, right=bool(bounded_side_is_right(forest, split)))
    if feature.is_category:
        return f"{name} is {category_list(feature, condition.codes, most_members)}?"
    spans = [rounded(span).comparisons(name, value_words(feature)) for span in condition.intervals]
    return " or ".join(map(" and ".join, spans)) + "?"
