"""The values that get an answer, as a table."""

from dataclasses import dataclass, replace

import numpy as np

from treecompile.ir import Model
from treecompile.ir.inputs import known_numbers
from treecompile.targets.c.constants import Constant
from treecompile.targets.c.reals import Real


@dataclass(frozen=True)
class Rule:
    """For a run of features."""

    first: int
    count: int
    low: float
    high: float
    takes_missing: bool
    first_known: int
    n_known: int  # if not zero, only these values


def lower_rules(model: Model, real: Real) -> tuple[list[Rule], list[Constant]]:
    rules: list[Rule] = []
    known: list[float] = []
    for index, feature in enumerate(model.features):
        if not feature.refuses_any:
            continue
        own = sorted(known_numbers(feature).tolist()) if feature.refuses_unknown else []
        low, high = (real.floor(np.array(feature.limits) * [-1, 1]) * [-1, 1]).tolist()
        rule = Rule(index, 1, low, high, not feature.refuses_missing, len(known), len(own))
        known += own
        if rules and rule == replace(rules[-1], first=rules[-1].first + rules[-1].count, count=1):
            rules[-1] = replace(rules[-1], count=rules[-1].count + 1)
        else:
            rules.append(rule)
    return rules, [Constant("known_values", np.array(known, real.dtype))] if known else []
