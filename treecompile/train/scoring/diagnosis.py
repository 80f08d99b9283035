"""Signs that a held-out score has more to tell: overfitting, or rows that drift or repeat."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from treecompile.ir import Model
from treecompile.ir.predicting import reference
from treecompile.train.data.labels import Labels
from treecompile.train.data.near_copies import near_copies_of
from treecompile.train.data.table import Table
from treecompile.train.estimators import metrics
from treecompile.train.estimators.base import Estimator
from treecompile.train.scoring.held_out import N_FOLDS, Validation
from treecompile.train.scoring.score import Score

_MOST_ROWS = 20_000  # on which a model's training score is measured
_OVERFITTING_GAP = 0.03  # of accuracy or R squared
_DRIFTING_RATIO = 1.25  # of the error on later rows to that on shuffled ones
_MOST_DATES = 3  # each costs a fit
_FEWEST_LATE_ROWS = 10


def overfitted_score(model: Model, table: Table, labels: Labels, score: Score) -> float | None:
    """Give the accuracy or R squared on the training rows, if it is well above the held-out one."""
    rows = np.flatnonzero(labels.weights)
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    raw = reference.raw_scores(model.forest, model.output, table.encoded[rows])
    measure = metrics.accuracy if labels.are_classes else metrics.r_squared
    own = measure(labels.values[rows], metrics.answers(model.output, raw), labels.weights[rows])
    return own if own - score.fit > _OVERFITTING_GAP + 2 * _standard_error(score) else None


def score_on_later_rows(
    estimator: Estimator,
    table: Table,
    labels: Labels,
    shuffled: Score,
    finish: Callable[[Model], Model],
) -> Score | None:
    """Score on the latest rows by each date, and give the worst if it is well below `shuffled`."""
    dates = [index for index, feature in enumerate(table.features) if feature.is_date]
    scores = []
    for index in dates[:_MOST_DATES]:
        time = pd.Series(table.encoded[:, index], name=table.features[index].name)
        is_long = time[labels.weights > 0].nunique() >= N_FOLDS
        # With groups too, there might be no late rows left to score.
        if is_long and (later := Validation.of(table, replace(labels, groups=None), time)):
            scores.append(later.score(later.predict(estimator, None, finish)))
    worse = [
        score
        for score in scores
        if score.n_rows >= _FEWEST_LATE_ROWS
        and _least_error(score) > _DRIFTING_RATIO * shuffled.error
    ]
    return max(worse, key=lambda score: score.error, default=None)


def score_on_new_rows(
    estimator: Estimator, validation: Validation, usual: Score, finish: Callable[[Model], Model]
) -> tuple[Score | None, list[str]]:
    """Score with all possible copies on one side, and give that if it is well below `usual`.

    Also name the columns in which those rows differ, if they do.
    """
    table, labels = validation.table, validation.labels
    numbers, differing = validation.lookalikes, list[str]()
    if numbers is None and validation.group is None and (near := near_copies_of(table, labels)):
        numbers, differing = near
    apart = None if numbers is None else Validation.of(table, labels, group=pd.Series(numbers))
    if apart is None:
        return None, []
    score = replace(apart.score(apart.predict(estimator, None, finish)), group=None)
    is_worse = usual.fit - score.fit > _OVERFITTING_GAP + 2 * _standard_error(score)
    return (score, differing) if is_worse else (None, [])


def _least_error(score: Score) -> float:
    """The error, less what the luck of the scored rows could have added to it."""
    if score.metric == "accuracy":
        return score.error - 2 * _standard_error(score)
    return score.error * (1 - 2 / math.sqrt(2 * score.n_rows))


def _standard_error(score: Score) -> float:
    """Of an accuracy, or roughly of an R squared."""
    share = min(max(score.fit, 0), 1)
    return math.sqrt(share * (1 - share) / score.n_rows)
