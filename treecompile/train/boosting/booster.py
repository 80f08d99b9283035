"""Gradient boosting on histograms: each round adds a tree to each raw score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from treecompile.errors import require
from treecompile.ir import Draft, Forest, Output, reference
from treecompile.ir.arrays import Bools, Floats
from treecompile.ir.limits import Limit
from treecompile.train.boosting.losses import LogLoss, Loss, Squared
from treecompile.train.boosting.newton import Newton
from treecompile.train.data.folds import inseparable, shuffled_places
from treecompile.train.data.labels import Labels
from treecompile.train.data.ranks import rank_table
from treecompile.train.data.repeats import copies_of
from treecompile.train.data.table import Table
from treecompile.train.data.weights import in_steps, with_class_weight
from treecompile.train.growing.assembly import assemble
from treecompile.train.growing.grower import grow
from treecompile.train.growing.importances import gain_by_feature, shares, split_gains
from treecompile.train.growing.pruning import pruned
from treecompile.train.progress import Progress
from treecompile.train.seeds import draw, fractions
from treecompile.train.settings import (
    Params,
    Settings,
    choice,
    count,
    flag,
    fraction,
    n_estimators,
    number,
)

_MOST_ROWS_WITHOUT_STOPPING = 10_000
_SCORES = Limit(250_000_000, "rows times classes", "Merge rare classes, or train a forest.")


@dataclass(frozen=True, eq=False)
class Boosted:
    forest: Forest
    output: Output
    importances: Floats
    validation_loss: Floats  # at the start and after each round tried; empty without stopping


class Booster:
    def __init__(self, params: Params, table: Table, labels: Labels) -> None:
        require(
            len(labels.targets) == 1,
            f"Boosting takes one target, but y has {len(labels.targets)}. Train a model for each.",
        )
        self._loss: Loss = (LogLoss if labels.are_classes else Squared)(labels.targets[0])
        choice("loss", params, (self._loss.name,))
        _SCORES.check(len(table) * self._loss.target.n_raw, "This boosting")
        self._table = table
        self._wanted = self._loss.ideal(labels.values[:, 0])
        self._weights = with_class_weight(labels, params.get("class_weight"))
        self._steps, self._weight_step = in_steps(self._weights)
        self._settings = Settings.of(
            params, len(table), len(table.features), int(self._steps.sum())
        )
        self._n_rounds = n_estimators(params)
        self._learning_rate = fraction("learning_rate", params)
        self._subsample = fraction("subsample", params)
        self._l2 = number("l2_regularization", params) + self._loss.l2
        self._patience = count("n_iter_no_change", params, 1)
        self._tolerance = number("tol", params)
        self._is_held = _held_out(params, table, labels, self._settings.seed) & (self._weights > 0)
        self._is_seen = ~self._is_held & (self._weights > 0)
        require(self._is_seen.any(), "validation_fraction must be small enough to leave a row.")
        self._ranks = rank_table(table, count("max_bins", params, 2))

    def run(self, on_progress: Progress | None) -> Boosted:
        seen = self._is_seen
        start = self._loss.start(np.average(self._wanted[:, seen], 1, self._weights[seen]))
        raw = np.repeat(start[:, None], len(self._table), axis=1)
        rounds: list[Forest] = []
        losses = [self._validation_loss(raw)] if self._is_held.any() else []
        for forest in self._rounds(raw):
            rounds.append(forest)
            if losses:
                losses.append(self._validation_loss(raw))
                if self._has_stalled(losses):
                    break
            if on_progress:
                on_progress(len(rounds) / self._n_rounds)
        if losses:
            del rounds[1 + int(np.argmin(losses[1:])) :]
        forest = Draft.join([Draft.of(each) for each in rounds]).finish()
        gains = gain_by_feature(forest, split_gains(forest), len(self._table.features))
        weight = forest.weight * self._weight_step
        return Boosted(
            replace(forest, weight=weight, impurity=None, criterion=None),
            Output((self._loss.target,), start=tuple(start)),
            shares(gains),
            np.array(losses),
        )

    def _rounds(self, raw: Floats) -> Iterator[Forest]:
        """The trees of each round, which have been added to `raw` by the time they are given."""
        trees = np.arange(len(raw))
        for seed in draw(self._settings.seed, self._n_rounds):
            gradients, hessians = self._loss.gradients_and_hessians(self._wanted, raw)
            criterion = Newton(gradients * self._weights, hessians * self._weights, self._l2)
            weights = np.tile(np.where(self._sample(seed), self._steps, 0), (len(trees), 1))
            layers = grow(self._ranks, criterion, self._settings, weights, draw(seed, len(trees)))
            draft = assemble(list(layers), self._ranks, self._table.features, 1, criterion.name)
            draft = replace(draft, first_score=trees, values=draft.values * self._learning_rate)
            forest = pruned(draft, self._settings).finish()
            leaves = reference.find_leaves(forest, self._table.encoded, trees)
            raw += forest.values[forest.value_row, 0].take(leaves)
            yield forest

    def _sample(self, seed: int) -> Bools:
        if self._subsample == 1:
            return self._is_seen
        draws = np.where(self._is_seen, fractions(draw(draw(seed, 1)[0], len(self._table))), np.inf)
        last = max(1, int(self._subsample * self._is_seen.sum())) - 1
        return draws <= np.partition(draws, last)[last]

    def _validation_loss(self, raw: Floats) -> float:
        held = self._is_held
        losses = self._loss.of_rows(self._wanted[:, held], raw[:, held])
        return float(np.average(losses, weights=self._weights[held]))

    def _has_stalled(self, losses: list[float]) -> bool:
        earlier, recent = losses[: -self._patience], losses[-self._patience :]
        return bool(earlier) and min(recent) >= min(earlier) * (1 - self._tolerance)


def _held_out(params: Params, table: Table, labels: Labels, seed: int) -> Bools:
    """The rows that decide when to stop."""
    share, n_rows = fraction("validation_fraction", params), len(labels.values)
    if isinstance(params["early_stopping"], str) and params["early_stopping"] == "auto":
        stops = n_rows > _MOST_ROWS_WITHOUT_STOPPING
    else:
        stops = flag("early_stopping", params, ", or 'auto'")
    if not stops:
        return np.zeros(n_rows, bool)
    places = shuffled_places(labels, seed, inseparable(labels.groups, copies_of(table, labels)))
    return np.floor((places + 1) * share) > np.floor(places * share)
