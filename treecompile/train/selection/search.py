"""Trying several estimators on the same held-out rows, and scoring the choice itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.ir import Draft, Model
from treecompile.ir.arrays import Ints
from treecompile.train.data.labels import Labels
from treecompile.train.estimators import metrics
from treecompile.train.estimators.base import Estimator
from treecompile.train.growing.pruning import first_trees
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
        rows = np.arange(len(self._labels.values))
        self._parts = [rows[part::N_FOLDS] for part in range(N_FOLDS)]  # the file may be sorted
        self._leaders: dict[int, tuple[float, Predictions]] = {}  # by part, with their merit

    def attempt(self, estimator: Estimator, on_progress: Progress | None) -> int:
        """Score one more estimator, and count the leaves of the largest tree that it grew."""
        models = list(self.validation.models(estimator, on_progress))
        self._record(estimator, self.validation.predict_with(models, self._finish))
        forests = (model.forest for model in models)
        return max(int(np.bincount(forest.tree[forest.leaves]).max()) for forest in forests)

    def attempt_in_stages(
        self, estimator: Estimator, sizes: Sequence[int], on_progress: Progress | None
    ) -> None:
        """Score an ensemble at each of several `n_estimators`, for the price of the largest."""
        largest = estimator.untrained_copy().set_params(n_estimators=max(sizes))
        models, n_nodes = list(self.validation.models(largest, on_progress)), 0
        for size in sorted(sizes):
            stages = (_first_stages(model, size) for model in models)
            predictions = self.validation.predict_with(stages, self._finish)
            if predictions.n_nodes > n_nodes:  # or else it had stopped early
                self._record(estimator.untrained_copy().set_params(n_estimators=size), predictions)
            n_nodes = predictions.n_nodes

    def _record(self, estimator: Estimator, predictions: Predictions) -> None:
        for part, rows in enumerate(self._parts):
            others = np.delete(np.arange(len(predictions.answers)), rows)
            merit = _merit(self._labels, predictions, others) if others.size else 0.0
            if part not in self._leaders or merit > self._leaders[part][0]:
                self._leaders[part] = merit, predictions
        self.trials.append(
            Trial(estimator, predictions.n_nodes, self.validation.score(predictions))
        )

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
        _, first = self._leaders[0]
        mixed = Predictions(first.answers.copy(), first.outputs.copy(), first.n_nodes)
        for part, rows in enumerate(self._parts):
            _, leader = self._leaders[part]
            mixed.answers[rows], mixed.outputs[rows] = leader.answers[rows], leader.outputs[rows]
        return replace(self.validation.score(mixed), n_trials=len(self.trials))


def _first_stages(model: Model, n_stages: int) -> Model:
    """Keep the first trees of a forest, or the first rounds of boosting."""
    forest, output = model.forest, model.output
    n_trees = n_stages * output.n_raw // forest.width
    if n_trees >= forest.n_trees:
        return model
    if output.divisor > 1:
        output = replace(output, divisor=n_trees)
    return replace(model, forest=first_trees(Draft.of(forest), n_trees), output=output)


def _merit(labels: Labels, predictions: Predictions, rows: Ints) -> float:
    """Compute `Score.merit` on some of the held-out rows."""
    labels, answers = labels.take(rows), predictions.answers[rows]
    if not labels.are_classes:
        return -metrics.rmse(labels.values, answers, labels.weights)
    accuracy = metrics.accuracy(labels.values, answers, labels.weights)
    return accuracy - metrics.brier(labels, predictions.outputs[rows])
