"""Choosing a class by its probability. Where that follows from one raw score, it is a cut on it."""

import math
from dataclasses import replace
from numbers import Real

import numpy as np

from treecompile.errors import TreecompileError, listing, option, require
from treecompile.ir.arrays import Bools, Floats
from treecompile.ir.doubles import LARGEST, last_failing
from treecompile.ir.feature import Label
from treecompile.ir.labels import class_named
from treecompile.ir.model import Model
from treecompile.ir.output import Decision, Target


def with_threshold(model: Model, threshold: float, positive_class: Label | None) -> Model:
    """Make the model in which `positive_class` wins at a probability of `threshold` or more."""
    targets = model.output.targets
    require(
        len(targets) == 1 and len(targets[0].classes) > 1,
        f"{option('threshold')} is for a classifier with one target.",
    )
    require(
        isinstance(threshold, Real) and 0 <= threshold <= 1,
        f"{option('threshold')} is a probability, from 0 to 1, not {threshold!r}.",
    )
    (target,) = targets
    index = class_named(target.classes, positive_class)
    if index is None:
        raise TreecompileError(
            f"{option('threshold')} needs {option('positive_class')}, "
            f"naming one of {listing(target.classes)}."
        )
    note = f"{target.classes[index]} wins at a probability of {threshold} or more"
    if target.is_plain and target.link != "softmax":
        winner = 1 if target.shares_score else index
        decision = Decision(winner, _raw_cut(target, index, threshold), note)
        target = replace(target, decision=decision)
    else:
        decision = Decision(index, math.nextafter(threshold, -math.inf), note)
        target = replace(target, decision=decision, decided_after=len(target.steps))
    # A held-out score was that of the earlier rule.
    return replace(model, output=replace(model.output, targets=(target,)), score=None)


def _raw_cut(target: Target, index: int, threshold: float) -> float:
    """Find the raw score at which a class's probability crosses the threshold."""
    # The first of two classes that share a score wins below the cut.
    wins_below = target.shares_score and index == 0

    def is_above(scores: Floats) -> Bools:
        probabilities = target.outputs(np.tile(scores[:, None], target.n_raw))
        return (probabilities[:, index] >= threshold) != wins_below

    return float(last_failing(is_above, np.array([-LARGEST]), np.array([np.inf])).item())
