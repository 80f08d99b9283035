"""Scoring copies of an estimator on rows that they did not train on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, option, require, suggestion
from treecompile.ir import Model
from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.ir.predicting import reference
from treecompile.train.data.folds import in_share, inseparable, shuffled_places
from treecompile.train.data.labels import Labels, read_labels
from treecompile.train.data.repeats import repeats_in
from treecompile.train.data.table import Table, read_table
from treecompile.train.estimators import metrics
from treecompile.train.estimators.base import Estimator
from treecompile.train.progress import Progress, part_of
from treecompile.train.scoring.score import Score

N_FOLDS = 5
FEWEST_ROWS = 10
_MOST_ROWS_TO_CROSS_VALIDATE = 2000


class Fold(NamedTuple):
    seen: Ints
    unseen: Ints


@dataclass(frozen=True, eq=False)
class Predictions:
    """What models said of the held-out rows, fold after fold."""

    answers: Array  # in the form of `Labels.values`
    outputs: Floats  # probabilities or numbers
    n_nodes: int  # of the largest of the models


@dataclass(frozen=True, eq=False)
class Validation:
    """A table with its rows dealt into folds, on which any number of estimators can be scored."""

    table: Table
    labels: Labels
    folds: list[Fold]
    time: str | None
    group: str | None
    n_copies: int
    lookalikes: Ints | None  # as `Repeats` has them, unless groups say which rows belong together

    @staticmethod
    def of(
        table: Table,
        labels: Labels,
        time: pd.Series[Any] | None = None,
        group: pd.Series[Any] | None = None,
    ) -> Validation | None:
        """Choose the rows to hold out, or give None if there are too few."""
        rows = np.flatnonzero(labels.weights)
        if len(rows) < FEWEST_ROWS:
            return None
        if group is not None:
            labels = with_groups(labels, group)
        if len(rows) < len(table):
            table, labels = table.take(rows), labels.take(rows)
        copies, lookalikes = repeats_in(table, labels)
        units = inseparable(labels.groups, copies)
        if time is None:
            folds = _shuffled_folds(labels, units)
        else:
            folds = [_latest_fold(time.iloc[rows], labels, units)]
        if group is not None:
            require(
                len(folds[0].seen),
                f"All rows are in one group of {group.name!r}, or are linked by repeated rows, so "
                f"none can be held out. Leave out {option('group')}.",
            )
        if not len(folds[0].seen):
            return None
        return Validation(
            table,
            labels,
            folds,
            time=None if time is None else str(time.name),
            group=None if group is None else str(group.name),
            n_copies=0 if copies is None else len(table) - int(copies.max()) - 1,
            lookalikes=lookalikes if group is None else None,
        )

    def thinned(self, most_seen: int) -> Validation:
        """Hold out the same rows, but train on a sample of at most so many of the others."""
        folds = []
        for seen, unseen in self.folds:
            places = shuffled_places(self.labels.take(seen), 0, None)
            folds.append(Fold(seen[in_share(places, min(most_seen / len(seen), 1))], unseen))
        return replace(self, folds=folds)

    @cached_property
    def _seen(self) -> list[tuple[Table, Labels]]:
        return [(self.table.take(fold.seen), self.labels.take(fold.seen)) for fold in self.folds]

    @cached_property
    def scored(self) -> Labels:
        """The labels of the held-out rows, in the order of `Predictions`."""
        return self.labels.take(np.concatenate([fold.unseen for fold in self.folds]))

    def models(self, estimator: Estimator, on_progress: Progress | None) -> Iterator[Model]:
        """Train a copy of the estimator for each fold."""
        copy = estimator.untrained_copy()
        if not isinstance(copy.random_state, int | np.integer):
            copy.random_state = 0
        for index, (table, labels) in enumerate(self._seen):
            progress = part_of(on_progress, index, len(self.folds))
            yield copy.fit_table(table, labels, progress).model_

    def predict(
        self,
        estimator: Estimator,
        on_progress: Progress | None = None,
        finish: Callable[[Model], Model] | None = None,
    ) -> Predictions:
        """Predict each fold by a model of the other rows, once `finish` has set its threshold."""
        return self.predict_with(self.models(estimator, on_progress), finish)

    def predict_with(
        self, models: Iterable[Model], finish: Callable[[Model], Model] | None = None
    ) -> Predictions:
        """Do the same with models that are already trained, one for each fold."""
        answers, outputs, n_nodes = [], [], 0
        for fold, trained in zip(self.folds, models, strict=True):
            model = finish(trained) if finish else trained
            raw = reference.raw_scores(model.forest, model.output, self.table.encoded[fold.unseen])
            answers.append(metrics.answers(model.output, raw))
            outputs.append(model.output.outputs(raw))
            n_nodes = max(n_nodes, model.n_nodes)
        return Predictions(np.concatenate(answers), np.concatenate(outputs), n_nodes)

    def score(self, predictions: Predictions) -> Score:
        """Measure the predictions in each way that suits the task."""
        labels, answers, outputs = self.scored, predictions.answers, predictions.outputs
        actual, weights = labels.values, labels.weights
        guesses = np.repeat(
            [_guess(seen) for _, seen in self._seen],
            [len(fold.unseen) for fold in self.folds],
            axis=0,
        )
        measure = metrics.accuracy if labels.are_classes else metrics.rmse
        score = Score(
            metric="accuracy" if labels.are_classes else "RMSE",
            value=measure(actual, answers, weights),
            baseline=measure(actual, guesses, weights),
            n_folds=len(self.folds),
            n_rows=len(actual),
            time=self.time,
            group=self.group,
            n_copies=self.n_copies,
            n_distinct=None if self.lookalikes is None else int(self.lookalikes.max()) + 1,
        )
        if not labels.are_classes:
            return replace(
                score,
                mae=metrics.mae(actual, answers, weights),
                r_squared=metrics.r_squared(actual, answers, weights),
            )
        score = replace(score, brier=metrics.brier(labels, outputs))
        if len(labels.targets) > 1:
            return score
        return replace(
            score,
            auc=metrics.auc(labels, outputs),
            log_loss=metrics.log_loss(labels, outputs),
            recalls=metrics.recalls(labels, answers),
        )


def held_out_score(
    estimator: Estimator,
    X: Any,
    y: Any,
    on_progress: Progress | None = None,
    *,
    sample_weight: Any = None,
    time: Any = None,
    group: Any = None,
) -> Score | None:
    """Score an estimator by cross-validation, or on one fifth of a large table.

    With `time`, the latest fifth is scored. With `group`, each group stays on one side. Either is
    the name of a column of `X`, or a value for each row. A tiny table has no score.
    """
    table = read_table(X)
    labels = read_labels(y, len(table), sample_weight, as_classes=estimator.is_classifier)
    validation = Validation.of(
        table, labels, row_values("time", time, table), row_values("group", group, table)
    )
    if validation is None:
        return None
    return validation.score(validation.predict(estimator, on_progress))


def row_values(keyword: str, given: Any, table: Table) -> pd.Series[Any] | None:
    """Read an option that is the name of a column, or a value for each row."""
    if given is None:
        return None
    if isinstance(given, str):
        features = {feature.name: feature for feature in table.features}
        require(given in features, f"There is no column {given!r}. {suggestion(given, features)}")
        values = pd.Series(table.encoded[:, list(features).index(given)], name=given)
        is_unordered = features[given].is_category and not features[given].ordered
        return values.astype("category") if is_unordered else values
    require(
        np.shape(given) == (len(table),),
        f"{option(keyword)} takes a column's name, or a value for each of {len(table):,} rows.",
    )
    return pd.Series(given, name=getattr(given, "name", None) or keyword)


def with_groups(labels: Labels, group: pd.Series[Any]) -> Labels:
    """Give the labels their groups. A row whose group is missing is a group of its own."""
    codes, distinct = pd.factorize(group)
    return replace(labels, groups=np.where(codes < 0, len(distinct) + np.arange(len(codes)), codes))


def _shuffled_folds(labels: Labels, units: Ints | None) -> list[Fold]:
    fold_of_row = shuffled_places(labels, 0, units) % N_FOLDS
    n_folds = int(fold_of_row.max()) + 1 if len(fold_of_row) <= _MOST_ROWS_TO_CROSS_VALIDATE else 1
    return [
        Fold(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in range(n_folds)
    ]


def _latest_fold(time: pd.Series[Any], labels: Labels, units: Ints | None) -> Fold:
    """Hold out about the latest fifth, without parting the rows of one moment or of one unit."""
    if time.dtype.kind not in "iufM" and pd.api.types.infer_dtype(time) not in ("date", "datetime"):
        raise TreecompileError(f"{option('time')} needs dates or numbers, unlike {time.name!r}.")
    moments, _ = pd.factorize(time, sort=True)  # a row without a time counts as the earliest
    known = np.sort(moments[moments >= 0])
    require(
        len(known) and known[-1] > 0,
        f"{time.name!r} has fewer than two different times. Leave out {option('time')}.",
    )
    is_late = moments >= max(known[len(known) * (N_FOLDS - 1) // N_FOLDS], 1)
    if units is None:
        return Fold(np.flatnonzero(~is_late), np.flatnonzero(is_late))
    is_seen = ~is_late
    if labels.groups is not None:  # groups may last throughout, so a fifth of them is set aside
        is_seen &= shuffled_places(labels, 0, units) % N_FOLDS > 0
    is_scored = is_late & ~np.isin(units, units[is_seen])
    require(
        is_scored.any(),
        f"Each of the latest rows by {time.name!r} shares its group with an earlier row, or "
        f"repeats one. Leave out {option('time')}.",
    )
    return Fold(np.flatnonzero(is_seen), np.flatnonzero(is_scored))


def _guess(labels: Labels) -> Array:
    """The commonest class, or the mean, of each target."""
    if labels.are_classes:
        return np.array([np.bincount(each, labels.weights).argmax() for each in labels.values.T])
    return np.average(labels.values, 0, labels.weights)
