"""What makes a SHAP value a reason: the raw score behind each outcome, and its direction."""

from typing import Any, NamedTuple

import numpy as np

from treecompile.errors import TreecompileError, listing, option
from treecompile.ir.arrays import Floats
from treecompile.ir.feature import Label
from treecompile.ir.labels import class_named
from treecompile.ir.model import Model
from treecompile.ir.output import Target
from treecompile.ir.predicting.shapley import base_values

# A SHAP value below this share of the row's largest, or of the base value, is rounding error.
NEGLIGIBLE = 1e-12

_DIRECTIONS = ("lower", "higher")
_NUDGES = np.logspace(-6, 3, 10)


class Push(NamedTuple):
    """A SHAP value of the raw score `score`, times `sign`, is positive if it favours an outcome."""

    score: int
    sign: int


def outcomes_of(target: Target) -> tuple[Label, ...]:
    """List what a reason can push toward: each class, or else a lower or a higher number."""
    return target.classes or _DIRECTIONS


def find_outcome(target: Target, toward: Any) -> int:
    """Find the position of an outcome that the user named."""
    outcomes = outcomes_of(target)
    position = class_named(outcomes, toward)
    if position is None:
        raise TreecompileError(
            f"{option('toward', toward)} is not an outcome of {target.name!r}. "
            f"Choose one of {listing(outcomes)}."
        )
    return position


def pushes_of(model: Model) -> list[list[Push]]:
    """Give, for each target, the push toward each of its outcomes."""
    output, base = model.output, base_values(model)
    by_target = []
    for target, span in zip(output.targets, output.raw_spans, strict=True):
        if target.n_raw == len(target.classes):
            by_target.append([Push(score, 1) for score in range(span.start, span.stop)])
        else:
            sign = _direction(target, base[span])
            by_target.append([Push(span.start, -sign), Push(span.start, sign)])
    return by_target


def _direction(target: Target, base: Floats) -> int:
    """Give 1 if the last output rises with the one raw score, around its mean, and else -1.

    It falls where a label was learnt as its reciprocal, say, and may be level close to the mean.
    """
    nudges = _NUDGES[:, None] * max(abs(base[0]), _NUDGES[0])
    with np.errstate(all="ignore"):
        changes = (target.outputs(base + nudges) - target.outputs(base - nudges))[:, -1]
    telling = changes[np.abs(changes) > 0]
    return -1 if len(telling) and telling[0] < 0 else 1
