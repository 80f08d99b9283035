"""A split as a yes-or-no question in plain words."""

from typing import NamedTuple

from treecompile.backends.conditions import side_condition
from treecompile.backends.spelling import number, plain
from treecompile.ir import Model

_MOST_MEMBERS = 12


class Question(NamedTuple):
    text: str
    yes_is_right: bool


def question(model: Model, split: int) -> Question:
    feature = model.features[model.forest.feature[split]]
    name, n_cuts = plain(feature.name), model.forest.cuts.lengths[split]
    if n_cuts == 0:
        return Question(f"{name} is present", yes_is_right=False)
    right = bool(n_cuts % 2 == 0)  # the side that the highest values and unknown do not take
    condition = side_condition(model, split, right)
    if not feature.is_category:
        spans = [" and ".join(span.comparisons(name, number)) for span in condition.intervals]
        return Question(" or ".join(spans), right)
    members = [plain(str(feature.categories[code])) for code in condition.codes]
    if len(members) > _MOST_MEMBERS:
        members[_MOST_MEMBERS:] = [f"{len(members) - _MOST_MEMBERS:,} others"]
    listed = " or ".join(filter(None, [", ".join(members[:-1]), members[-1]]))
    return Question(f"{name} is {listed or repr('')}", right)
