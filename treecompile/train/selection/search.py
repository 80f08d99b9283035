"""Trying several estimators on the same held-out rows, and scoring the choice itself."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.ir import Model
from treecompile.ir.arrays import Ints
from treecompile.train.data.labels import Labels
from treecompile.train.estimators import metrics
from treecompile.train.estimators.base import Estimator
from treecompile.train.progress import Progress
from treecompile.train.scoring.held_out import FEWEST_ROWS, N_FOLDS, Predictions, Validation
from treecompile.train.scoring.score import Score


@dataclass(frozen=True)
class Trial:
    estimator: Estimator  # untrained
    n_nodes: int  # of the largest model that it gave in validation
    score: Score


class Search:
    """Keeps the trials, and what is needed for a score that the choice among them does not flatter.

    The best of many scores is partly luck. So the held-out rows are cut into parts, and each part
    is answered by the estimator that did best on the other parts.
    """

    def __init__(
        self, validation: Validation | None, finish: Callable[[Model], Model] | None = None
    ) -> None:
        if validation is None:
            raise TreecompileError(f"Choosing a model needs at least {FEWEST_ROWS} different rows.")
        self.validation = validation
        self.trials: list[Trial] = []
        self._finish = finish
        self._labels = validation.scored
        self._parts = np.array_split(np.arange(len(self._labels.values)), N_FOLDS)
        self._leaders: dict[int, tuple[float, Predictions]] = {}  # by part, with their merit

    def attempt(self, estimator: Estimator, on_progress: Progress | None = None) -> Trial:
        """Score one more estimator."""
        return self.record(estimator, self.validation.predict(estimator, on_progress, self._finish))

    def record(self, estimator: Estimator, predictions: Predictions) -> Trial:
        """Add an estimator whose predictions are already made."""
        for part, rows in enumerate(self._parts):
            others = np.delete(np.arange(len(predictions.answers)), rows)
            merit = _merit(self._labels, predictions, others) if others.size else 0.0
            if part not in self._leaders or merit > self._leaders[part][0]:
                self._leaders[part] = merit, predictions
        self.trials.append(
            Trial(estimator, predictions.n_nodes, self.validation.score(predictions))
        )
        return self.trials[-1]

    @property
    def frontier(self) -> list[Trial]:
        """By size, the trials that beat all smaller ones. The last is the best."""
        frontier: list[Trial] = []
        for trial in sorted(self.trials, key=lambda trial: (trial.n_nodes, -trial.score.merit)):
            if not frontier or trial.score.merit > frontier[-1].score.merit:
                frontier.append(trial)
        return frontier

    @property
    def score(self) -> Score:
        """The score to expect of the best trial, on rows that had no part in choosing it."""
        chosen = [(self._leaders[part][1], rows) for part, rows in enumerate(self._parts)]
        answers = np.concatenate([predictions.answers[rows] for predictions, rows in chosen])
        outputs = np.concatenate([predictions.outputs[rows] for predictions, rows in chosen])
        return self.validation.score(Predictions(answers, outputs, self.frontier[-1].n_nodes))


def _merit(labels: Labels, predictions: Predictions, rows: Ints) -> float:
    """Compute `Score.merit` on some of the held-out rows."""
    labels, answers = labels.take(rows), predictions.answers[rows]
    if not labels.are_classes:
        return -metrics.rmse(labels.values, answers, labels.weights)
    accuracy = metrics.accuracy(labels.values, answers, labels.weights)
    return accuracy - metrics.brier(labels, predictions.outputs[rows])
