"""A split as a yes-or-no question in plain words."""

from treecompile.formatting import plain
from treecompile.ir import Forest, Model
from treecompile.ir.arrays import Bools
from treecompile.lowering.conditions import bounded_side_is_right, side_condition
from treecompile.lowering.rules import category_list, value_words
from treecompile.showing.words.rounding import readable

MOST_MEMBERS = 12


def yes_is_right(forest: Forest) -> Bools:
    """Find the side of each split that answers yes: the bounded one, or left for "is present?"."""
    return bounded_side_is_right(forest) & (forest.cuts.lengths > 0)


def question(model: Model, split: int) -> str:
    """Word a split, such as `Age <= 50.5?`."""
    forest = model.forest
    feature = model.features[forest.feature[split]]
    name = plain(feature.name)
    if forest.cuts.lengths[split] == 0:
        return f"{name} is present?"
    condition = side_condition(model, split, right=bool(bounded_side_is_right(forest, split)))
    if feature.is_category:
        return f"{name} is {category_list(feature, condition.codes, MOST_MEMBERS)}?"
    spans = [readable(span).comparisons(name, value_words(feature)) for span in condition.intervals]
    return " or ".join(map(" and ".join, spans)) + "?"
