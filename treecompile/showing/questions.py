"""A split as a yes-or-no question in plain words."""

from treecompile.formatting import number, plain
from treecompile.ir import Forest, Model
from treecompile.ir.arrays import Bools
from treecompile.lowering.conditions import side_condition
from treecompile.lowering.rules import alternatives
from treecompile.showing.rounding import readable

MOST_MEMBERS = 12


def yes_is_right(forest: Forest) -> Bools:
    """Yes is the side that the highest values and unknown categories do not take."""
    return (forest.cuts.lengths % 2 == 0) & (forest.cuts.lengths > 0)


def question(model: Model, split: int) -> str:
    feature = model.features[model.forest.feature[split]]
    name, n_cuts = plain(feature.name), model.forest.cuts.lengths[split]
    if n_cuts == 0:
        return f"{name} is present?"
    condition = side_condition(model, split, right=bool(n_cuts % 2 == 0))
    if not feature.is_category:
        spans = [readable(span).comparisons(name, number) for span in condition.intervals]
        return " or ".join(map(" and ".join, spans)) + "?"
    members = [plain(str(feature.categories[code])) or "''" for code in condition.codes]
    if len(members) > MOST_MEMBERS:
        members[MOST_MEMBERS:] = [f"{len(members) - MOST_MEMBERS:,} others"]
    return f"{name} is {alternatives(members)}?"
