"""XGBoost's probabilities to the last bit, for a calibrator that would magnify the difference.

XGBoost rounds to float32 after each tree, and we add in float64. So here each tree gets a raw score
of its own, and an answer step adds those up as XGBoost does.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from treecompile.ir import Draft, Model, Output
from treecompile.ir.program import Builder
from treecompile.ir.program.steps import Complement, Formula, Step

_LARGEST_EXPONENT = float(np.float32(88.7))  # which XGBoost's sigmoid keeps to


def with_float32_sums(model: Model) -> Model:
    """Rewrite a classifier of XGBoost so that it rounds wherever the library does."""
    forest, (target,) = model.forest, model.output.targets
    if forest.width > 1 or target.link not in ("logistic", "softmax"):
        return model
    builder = Builder([forest.n_trees])
    sums: list[Any] = [builder.constant(start) for start in model.output.start]
    for tree, score in enumerate(forest.first_score.tolist()):
        sums[score] = _rounded(sums[score] + builder.inputs[0].pick(tree))
    if target.shares_score:
        power = _rounded(np.exp(np.minimum(-sums[0], _LARGEST_EXPONENT)))
        probabilities = _rounded(1 / _rounded(power + 1))
    else:
        scores = builder.join(sums)
        powers = _rounded(np.exp(_rounded(scores - scores.apply("max"))))
        probabilities = _rounded(powers / _rounded(powers.apply("sum")))
    steps: tuple[Step, ...] = (Formula(builder.finish([probabilities])),)
    if target.shares_score:
        steps += (Complement(),)
    target = replace(
        target, n_raw=forest.n_trees, steps=steps, decision=None, decided_after=len(steps)
    )
    draft = replace(Draft.of(forest), first_score=np.arange(forest.n_trees))
    return replace(model, forest=draft.finish(), output=Output((target,)))


def _rounded(value: Any) -> Any:
    return value.apply("float32")
