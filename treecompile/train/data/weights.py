"""How much each row counts in each tree, always as a whole number."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from treecompile.errors import listing, require
from treecompile.ir import Target
from treecompile.ir.arrays import Floats, Ints
from treecompile.train.data.labels import Labels
from treecompile.train.seeds import Seeds, draw, fractions
from treecompile.train.settings import refusal

WEIGHT_BITS = 30  # the square of a tree's weight must fit in an integer, even after rounding up


def step_for(total: float, bits: int) -> float:
    """The least power of two in which `total` is under `2**bits` steps."""
    return math.ldexp(1, max(math.frexp(total)[1] - bits, -1022))


def in_steps(weights: Floats, bits: int = WEIGHT_BITS) -> tuple[Ints, float]:
    """Whole numbers in proportion to the weights, and what 1 stands for. Only 0 becomes 0."""
    step = step_for(weights.sum(), bits)
    if step <= 1 and (weights == np.floor(weights)).all():
        return weights.astype(np.int64), 1.0
    steps = np.maximum(np.rint(weights / step), 1)
    return np.where(weights > 0, steps, 0).astype(np.int64), step


@dataclass(frozen=True, eq=False)
class Sampling:
    """The rows of each tree: all with the same weights, or a bootstrap in proportion to them."""

    weights: Ints
    n_draws: int | None = None

    @property
    def total(self) -> int:
        return self.n_draws or int(self.weights.sum())

    def row_weights(self, seeds: Seeds) -> Ints:
        """Weigh the table's rows for each tree. The result has one row for each seed."""
        if self.n_draws is None:
            return np.tile(self.weights, (len(seeds), 1))
        n_rows, words = len(self.weights), draw(seeds, self.n_draws)
        if (self.weights == self.weights[0]).all():
            # A fraction of 32 bits times the number of rows, rounded down.
            scaled = (words >> np.uint64(32)) * np.uint64(n_rows)
            picks = (scaled >> np.uint64(32)).view(np.int64)
        else:
            ends = self.weights.cumsum()
            picks = ends.searchsorted((fractions(words) * ends[-1]).astype(np.int64), side="right")
        cells = picks + n_rows * np.arange(len(seeds))[:, None]
        return np.bincount(cells.ravel(), minlength=len(seeds) * n_rows).reshape(-1, n_rows)


def with_class_weight(labels: Labels, class_weight: Any) -> Floats:
    """Each row's own weight, times that of its class in each target."""
    weights = labels.weights
    if class_weight is not None:
        n_targets = len(labels.targets)
        each = class_weight if isinstance(class_weight, list) else [class_weight] * n_targets
        require(
            len(each) == n_targets, f"class_weight must be a list of {n_targets}, one a target."
        )
        for target, classes, given in zip(labels.targets, labels.values.T, each, strict=True):
            totals = np.bincount(classes, labels.weights, len(target.classes)).astype(np.float64)
            weights = weights * _weight_of_classes(target, totals, given)[classes]
    require(weights.any(), "Every row to train on has a weight of zero.")
    return weights


def _weight_of_classes(target: Target, totals: Floats, given: Any) -> Floats:
    if isinstance(given, str) and given == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    if not isinstance(given, Mapping) or not all(
        isinstance(weight, Real) and 0 <= float(weight) < math.inf for weight in given.values()
    ):
        raise refusal("class_weight", given, "'balanced', a weight of 0 or more by class, or None")
    # A fold of a cross-validation may lack a class, so strays alone are no mistake.
    strays = [label for label in given if label not in target.classes]
    require(
        not strays or all(label in given for label in target.classes),
        f"A class weight is given for {listing(strays)}, "
        f"but the classes are {listing(target.classes)}.",
    )
    return np.array([given.get(label, 1) for label in target.classes], np.float64)
