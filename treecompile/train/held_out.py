"""An honest score: on rows that the scored models did not train on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from treecompile.ir import Model, reference
from treecompile.ir.arrays import Array, Ints
from treecompile.train.estimators import Estimator
from treecompile.train.grow import Progress
from treecompile.train.labels import Labels
from treecompile.train.seeds import draw
from treecompile.train.table import Table, read_table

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

    def __str__(self) -> str:
        value, baseline = self._shown(self.value), self._shown(self.baseline)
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
    estimator: Estimator, X: Any, y: Any, on_progress: Progress | None = None
) -> Score | None:
    """Cross-validation on a small table, one hold-out on a large one, and None on a tiny one."""
    table = read_table(X)
    labels = estimator.read_labels(y, len(table))
    if len(table) < _FEWEST_ROWS:
        return None
    copy = type(estimator)(**estimator.get_params())
    if not isinstance(copy.random_state, int | np.integer):
        copy.random_state = 0
    is_classifier = bool(labels.target.classes)
    n_folds = _N_FOLDS if len(table) <= _MOST_ROWS_TO_CROSS_VALIDATE else 1
    fold_of_row = _deal(labels)
    outcomes = []
    for fold in range(n_folds):
        seen, unseen = np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)
        model = copy.train(table.take(seen), labels.take(seen), _part(on_progress, fold, n_folds))
        known = labels.values[seen]
        guess = np.bincount(known).argmax() if is_classifier else known.mean()
        predicted = _predict(model, table.take(unseen))
        outcomes.append([labels.values[unseen], predicted, np.full(len(unseen), guess)])
    actual, predicted, guessed = np.concatenate(outcomes, axis=1)
    metric, measure = ("accuracy", _accuracy) if is_classifier else ("RMSE", _rmse)
    return Score(metric, measure(actual, predicted), measure(actual, guessed), n_folds, len(actual))


def _deal(labels: Labels) -> Ints:
    """Each row's fold: shuffled, and with each class shared out evenly."""
    shuffle = draw(0, len(labels.values))
    order = np.lexsort((shuffle, labels.values) if labels.target.classes else (shuffle,))
    return np.argsort(order) % _N_FOLDS


def _part(on_progress: Progress | None, part: int, n_parts: int) -> Progress | None:
    return None if on_progress is None else lambda done: on_progress((part + done) / n_parts)


def _predict(model: Model, table: Table) -> Array:
    raw = reference.raw_scores(model.forest, model.output, table.encoded)
    return (model.output.class_indices(raw) if model.output.is_classifier else raw)[:, 0]


def _accuracy(actual: Array, predicted: Array) -> float:
    return float(np.mean(actual == predicted))


def _rmse(actual: Array, predicted: Array) -> float:
    return float(np.sqrt(np.mean((actual - predicted) ** 2)))
