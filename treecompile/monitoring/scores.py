"""How good a model's answers are on labelled rows, row by row so that two models can be paired."""

from typing import NamedTuple

import numpy as np

from treecompile.ir import Output
from treecompile.ir.arrays import Bools, Floats
from treecompile.monitoring.findings import figure


class Losses(NamedTuple):
    """For each row: 1 if a class is wrong, or the squared error of its numbers."""

    are_classes: bool
    by_row: Floats

    @staticmethod
    def of(output: Output, raw: Floats, actual: Floats) -> "Losses":
        if output.is_classifier:
            return Losses(True, (output.class_indices(raw) != actual).any(axis=1).astype(float))
        return Losses(False, ((output.outputs(raw) - actual) ** 2).mean(axis=1))

    @property
    def metric(self) -> str:
        return "accuracy" if self.are_classes else "RMSE"

    @property
    def figure(self) -> str:
        mean = self.by_row.mean()
        return f"{1 - mean:.3f}" if self.are_classes else figure(np.sqrt(mean))


def labelled_rows(actual: Floats) -> Bools:
    return np.asarray(np.isfinite(actual).all(axis=1))
