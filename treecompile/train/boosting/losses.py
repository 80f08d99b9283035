"""What boosting minimises. Raw scores have a row for each score and a column for each table row."""

from abc import ABC, abstractmethod

import numpy as np

from treecompile.ir import Decision, Target
from treecompile.ir.arrays import Array, Floats
from treecompile.ir.program.composites import logistic, softmax

_LEAST_SHARE = 1e-12  # keeps the logarithms of probabilities finite


class Loss(ABC):
    name: str
    l2 = 0.0  # added to `l2_regularization`
    largest_step = np.inf  # of a leaf, before the learning rate

    def __init__(self, target: Target) -> None:
        self.target = target

    @abstractmethod
    def ideal(self, labels: Array) -> Floats:
        """The ideal prediction from each raw score."""

    @abstractmethod
    def start(self, mean: Floats) -> Floats:
        """The best constant raw scores, given the mean of the ideal predictions."""

    @abstractmethod
    def gradients_and_hessians(self, ideal: Floats, raw: Floats) -> tuple[Floats, Floats | None]:
        """The first and second derivatives of each row's loss. None is 1 for every row."""

    @abstractmethod
    def of_rows(self, ideal: Floats, raw: Floats) -> Floats:
        """The loss of each row."""


class Squared(Loss):
    name = "squared_error"

    def ideal(self, labels: Array) -> Floats:
        return labels[None]

    def start(self, mean: Floats) -> Floats:
        return mean

    def gradients_and_hessians(self, ideal: Floats, raw: Floats) -> tuple[Floats, Floats | None]:
        return raw - ideal, None

    def of_rows(self, ideal: Floats, raw: Floats) -> Floats:
        return np.square(ideal - raw)[0] / 2


class LogLoss(Loss):
    """Logistic, with the second class's score alone, for two classes. Otherwise softmax."""

    name = "log_loss"
    l2 = 1e-3  # where rows are all but certain, the hessians vanish and steps would explode
    largest_step = 10.0  # a rare class overshoots otherwise, and each round then swings further

    def __init__(self, target: Target) -> None:
        if len(target.classes) == 2:
            super().__init__(
                Target.linked(target.name, target.classes, 1, "logistic", decision=Decision(1, 0.0))
            )
        else:
            super().__init__(Target.linked(target.name, target.classes, target.n_raw, "softmax"))

    def ideal(self, labels: Array) -> Floats:
        classes = np.arange(len(self.target.classes))[-self.target.n_raw :]
        return (labels == classes[:, None]).astype(np.float64)

    def start(self, mean: Floats) -> Floats:
        return _log(mean) - _log(1 - mean) if self.target.shares_score else _log(mean)

    def gradients_and_hessians(self, ideal: Floats, raw: Floats) -> tuple[Floats, Floats | None]:
        shares = self._shares(raw)
        return shares - ideal, np.maximum(shares * (1 - shares), _LEAST_SHARE)

    def of_rows(self, ideal: Floats, raw: Floats) -> Floats:
        shares = self._shares(raw)
        if self.target.shares_score:
            return -_log(np.where(ideal, shares, 1 - shares))[0]
        return -_log((ideal * shares).sum(axis=0))

    def _shares(self, raw: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return logistic(raw) if self.target.shares_score else softmax(raw.T).T


def _log(shares: Floats) -> Floats:
    return np.log(np.maximum(shares, _LEAST_SHARE))
