"""The criterion of boosted trees: a leaf takes one Newton step on the loss of its rows."""

import numpy as np

from treecompile.ir.arrays import Floats
from treecompile.train.criteria.base import Summary, dense_values
from treecompile.train.criteria.regression import Means
from treecompile.train.data.weights import in_steps, step_for
from treecompile.train.histograms.level import Level

_BITS = 52


class Newton(Means):
    """A node's impurity is minus the loss that its step saves, so only differences mean much."""

    name = "newton"

    def __init__(self, gradients: Floats, hessians: Floats, l2: float) -> None:
        """Both have a row for each tree, and include the sample weights."""
        self._hessians, self._hessians_step = in_steps(hessians, _BITS)
        self._gradients_step = step_for(np.abs(gradients).sum(), _BITS)
        self._gradients = np.rint(gradients / self._gradients_step).astype(np.int64)
        self.l2 = l2 / self._hessians_step

    def summarise(self, level: Level) -> Summary:
        nodes = level.nodes
        cells = nodes.spread(level.trees * self._gradients.shape[1]) + level.rows
        hessians, gradients = self._hessians.take(cells), self._gradients.take(cells)
        gradient = nodes.sums(gradients) * self._gradients_step
        step = -gradient / ((nodes.sums(hessians) + self.l2) * self._hessians_step)
        weight = nodes.sums(level.weights)
        low, high = (each.reduceat(gradients, nodes.firsts) for each in (np.minimum, np.maximum))
        return Summary(
            weight,
            step * gradient / weight,
            low == high,
            *dense_values(step[None]),
            statistics=[hessians, -gradients],
        )
