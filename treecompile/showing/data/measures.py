"""How well a model does on some rows, and which features it leans on."""

from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from treecompile.ir import Model, Target
from treecompile.ir.arrays import Floats, Ints
from treecompile.ir.predicting import reference
from treecompile.showing.data.observations import Observations
from treecompile.showing.words.tree import amount, node_values

_MOST_CLASSES = 30
_N_SAMPLED, _N_WORST = 2000, 50
_GRID = 100, 30  # cells across a plot of residuals, and from its middle to its top


class Confusion(NamedTuple):
    classes: list[int]  # all of them, or those that are commonest in the data
    counts: Floats  # a row for each actual class, and a column for each predicted one


class Residuals(NamedTuple):
    """The rows that a plot needs, scaled to 0..1 across and -1..1 up."""

    points: list[tuple[float, float]]
    lowest: float  # of the predictions
    highest: float
    reach: float  # the largest error


class Score(NamedTuple):
    target: Target
    error: float  # the share of wrong classes, or the RMSE
    figures: dict[str, str]
    confusion: Confusion | None = None
    residuals: Residuals | None = None


def scores(model: Model, seen: Observations) -> list[Score]:
    """Score each target on the rows."""
    output, weights = model.output, repeat(seen.weights)
    raw = reference.raw_scores(model.forest, output, seen.encoded)
    if output.is_classifier:
        actual, predicted = seen.actual.astype(np.int64), output.class_indices(raw)
        return list(map(_score_classes, output.targets, actual.T, predicted.T, weights))
    return list(map(_score_numbers, output.targets, seen.actual.T, output.outputs(raw).T, weights))


def importances(model: Model) -> Floats:
    """Find each column's share of the fall in impurity, or else in the leaf values' variance."""
    forest = model.forest
    splits, weight = forest.splits, forest.weight
    left, right = forest.left[splits], forest.left[splits] + 1
    if forest.impurity is None:
        values = node_values(forest)
        gains = sum(
            weight[side] * ((values[side] - values[splits]) ** 2).sum(axis=1)
            for side in (left, right)
        )
    else:
        total = weight * forest.impurity
        gains = total[splits] - total[left] - total[right]
    by_feature = np.bincount(forest.feature[splits], gains, len(model.columns)).clip(0)
    return by_feature / (by_feature.sum() or 1)


def _score_classes(target: Target, actual: Ints, predicted: Ints, weights: Floats) -> Score:
    sizes = np.bincount(actual, weights, len(target.classes))
    accuracy = np.average(actual == predicted, weights=weights)
    figures = {
        "accuracy": f"{accuracy:.3f}",
        "always guessing the commonest class": f"{sizes.max() / sizes.sum():.3f}",
    }
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    rows_of_shown = (actual == index for index in shown)
    counts = [np.bincount(predicted[r], weights[r], len(sizes))[shown] for r in rows_of_shown]
    confusion = Confusion(shown.tolist(), np.array(counts))
    return Score(target, 1 - accuracy, figures, confusion=confusion)


def _score_numbers(target: Target, actual: Floats, predicted: Floats, weights: Floats) -> Score:
    errors, mean = actual - predicted, partial(np.average, weights=weights)
    squared, variance = mean(errors**2), mean((actual - mean(actual)) ** 2)
    figures = {
        "RMSE": amount(np.sqrt(squared)),
        "RMSE of always guessing the mean": amount(np.sqrt(variance)),
        "mean absolute error": amount(mean(np.abs(errors))),
    }
    if variance > 0:
        figures["R²"] = f"{1 - squared / variance:.3f}"
    lowest, highest, reach = predicted.min(), predicted.max(), np.abs(errors).max()
    across, up = (predicted - lowest) / (highest - lowest or 1), errors / (reach or 1)
    rows = _rows_to_plot(across, up)
    points = list(zip(across[rows].tolist(), up[rows].tolist(), strict=True))
    residuals = Residuals(points, lowest, highest, reach)
    return Score(target, np.sqrt(squared), figures, residuals=residuals)


def _rows_to_plot(across: Floats, up: Floats) -> Ints:
    """Choose a sample, the worst errors, and the worst of each part that those would leave bare."""
    sample = np.random.default_rng(0).permutation(len(up))[:_N_SAMPLED]
    worst_first = np.argsort(-np.abs(up), kind="stable")
    n_across, n_up = _GRID
    cells = np.floor(up * n_up) * (n_across + 1) + np.floor(across * n_across)
    worst_in_cell = worst_first[np.unique(cells[worst_first], return_index=True)[1]]
    lone = worst_in_cell[~np.isin(cells[worst_in_cell], cells[sample])]
    return np.unique(np.concatenate([sample, worst_first[:_N_WORST], lone]))
