"""An honest score: on rows that the scored models did not train on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from treecompile.errors import require
from treecompile.ir import reference
from treecompile.ir.arrays import Array
from treecompile.train.data.folds import shuffled_places
from treecompile.train.data.labels import Labels, read_labels
from treecompile.train.data.table import Table, read_table
from treecompile.train.estimators.base import Estimator
from treecompile.train.estimators.metrics import accuracy, answers, brier, rmse
from treecompile.train.progress import Progress, part_of

_N_FOLDS = 5
_FEWEST_ROWS = 10
_MOST_ROWS_TO_CROSS_VALIDATE = 2000


@dataclass(frozen=True)
class Score:
    metric: str  # "accuracy" or "RMSE"
    value: float
    baseline: float  # of always guessing the commonest class, or the mean, of the training rows
    n_folds: int  # 1 for a single hold-out
    n_rows: int  # that were scored
    brier: float | None = None  # of a classifier: the mean squared error of its probabilities

    @property
    def merit(self) -> float:
        """Higher is better. Accuracy alone is too noisy to choose between models."""
        return -self.value if self.brier is None else self.value - self.brier

    @property
    def figure(self) -> str:
        return self._shown(self.value)

    def __str__(self) -> str:
        value, baseline = self.figure, self._shown(self.baseline)
        guess = "the commonest class" if self.metric == "accuracy" else "the mean"
        where = f"in {self.n_folds}-fold cross-validation"
        if self.n_folds == 1:
            where = f"on {self.n_rows:,} held-out rows"
        return f"{self.metric} {value} {where} (always guessing {guess}: {baseline})"

    def _shown(self, number: float) -> str:
        if self.metric == "accuracy":
            return f"{number:.3f}"
        return f"{number:,.0f}" if 1e3 <= number < 1e15 else f"{number:.4g}"


def held_out_score(
    estimator: Estimator,
    X: Any,
    y: Any,
    on_progress: Progress | None = None,
    *,
    sample_weight: Any = None,
) -> Score | None:
    """Cross-validation on a small table, one hold-out on a large one, and None on a tiny one."""
    table = read_table(X)
    labels = read_labels(y, len(table), sample_weight, as_classes=estimator.is_classifier)
    if np.count_nonzero(labels.weights) < _FEWEST_ROWS:
        return None
    return validate(estimator, table, labels, on_progress)[0]


def validate(
    estimator: Estimator, table: Table, labels: Labels, on_progress: Progress | None
) -> tuple[Score, int]:
    """The score, and the most nodes that any of the scored models had."""
    if not labels.weights.all():
        rows = np.flatnonzero(labels.weights)
        table, labels = table.take(rows), labels.take(rows)
    require(len(table) >= _FEWEST_ROWS, f"Validation needs at least {_FEWEST_ROWS} rows.")
    copy = type(estimator)(**estimator.get_params())
    if not isinstance(copy.random_state, int | np.integer):
        copy.random_state = 0
    n_folds = _N_FOLDS if len(table) <= _MOST_ROWS_TO_CROSS_VALIDATE else 1
    fold_of_row = shuffled_places(labels, 0) % _N_FOLDS
    predicted, guessed, n_nodes = np.zeros_like(labels.values), np.zeros_like(labels.values), 0
    outputs = np.zeros((len(table), sum(target.n_outputs for target in labels.targets)))
    for fold in range(n_folds):
        seen, unseen = np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)
        known = labels.take(seen)
        model = copy.fit_table(table.take(seen), known, part_of(on_progress, fold, n_folds)).model_
        raw = reference.raw_scores(model.forest, model.output, table.encoded[unseen])
        predicted[unseen], guessed[unseen] = answers(model.output, raw), _guess(known)
        outputs[unseen] = model.output.outputs(raw)
        n_nodes = max(n_nodes, model.n_nodes)
    rows = np.flatnonzero(fold_of_row < n_folds)
    metric, measure = ("accuracy", accuracy) if labels.are_classes else ("RMSE", rmse)
    value, baseline = (
        measure(labels.values[rows], each[rows], labels.weights[rows])
        for each in (predicted, guessed)
    )
    error = brier(labels.take(rows), outputs[rows]) if labels.are_classes else None
    return Score(metric, value, baseline, n_folds, len(rows), error), n_nodes


def _guess(labels: Labels) -> Array:
    if labels.are_classes:
        return np.array([np.bincount(each, labels.weights).argmax() for each in labels.values.T])
    return np.average(labels.values, 0, labels.weights)
