"""Choosing a class by its probability, folded into a cut on its raw score."""

from dataclasses import replace
from numbers import Real

import numpy as np

from treecompile.errors import listing, require
from treecompile.ir.arrays import Bools, Floats
from treecompile.ir.doubles import LARGEST, last_failing
from treecompile.ir.feature import Label
from treecompile.ir.model import Model
from treecompile.ir.output import Decision, Target


def with_threshold(model: Model, threshold: float, positive_class: Label | None) -> Model:
    """The model in which `positive_class` wins when its probability is at least `threshold`."""
    targets = model.output.targets
    require(
        len(targets) == 1 and len(targets[0].classes) > 1,
        "--threshold is for a classifier with one target.",
    )
    require(
        isinstance(threshold, Real) and 0 <= threshold <= 1,
        f"--threshold is a probability, from 0 to 1, not {threshold!r}.",
    )
    (target,) = targets
    require(
        target.link != "softmax",
        "--threshold cannot be kept exactly for this model: under softmax, a probability depends "
        "on every score. Compare the probability with the threshold in your own code.",
    )
    index = _class_index(target, positive_class)
    # The first of two classes that share a score wins below the cut.
    wins_below = target.shares_score and index == 0

    def is_above(scores: Floats) -> Bools:
        probabilities = target.outputs(np.tile(scores[:, None], target.n_raw))
        return (probabilities[:, index] >= threshold) != wins_below

    cut = last_failing(is_above, np.array([-LARGEST]), np.array([np.inf])).item()
    note = f"{target.classes[index]} wins at a probability of {threshold} or more"
    decision = Decision(1 if target.shares_score else index, cut, note)
    return replace(
        model, output=replace(model.output, targets=(replace(target, decision=decision),))
    )


def _class_index(target: Target, given: Label | None) -> int:
    """The command line gives every class as text."""
    spelled = [str(label) for label in target.classes]
    require(
        given in target.classes or given in spelled,
        f"--threshold needs --positive-class, naming one of {listing(target.classes)}.",
    )
    return target.classes.index(given) if given in target.classes else spelled.index(str(given))
