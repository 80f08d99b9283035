"""How well a model does on some rows, and which features it leans on."""

from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from treecompile.ir import Model, Target, reference
from treecompile.ir.arrays import Floats, Ints
from treecompile.showing.data.observations import Observations
from treecompile.showing.words.tree import amount, node_values

_MOST_CLASSES = 30
_MOST_POINTS = 2000


class Confusion(NamedTuple):
    classes: list[int]  # all of them, or those that are commonest in the data
    counts: Floats  # a row for each actual class, and a column for each predicted one


class Residuals(NamedTuple):
    """A sample of the rows, scaled to 0..1 across and -1..1 up."""

    points: list[tuple[float, float]]
    lowest: float  # of the predictions
    highest: float
    reach: float  # the largest error


class Score(NamedTuple):
    target: Target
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
    figures = {
        "accuracy": f"{np.average(actual == predicted, weights=weights):.3f}",
        "always guessing the commonest class": f"{sizes.max() / sizes.sum():.3f}",
    }
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    rows_of_shown = (actual == index for index in shown)
    counts = [np.bincount(predicted[r], weights[r], len(sizes))[shown] for r in rows_of_shown]
    return Score(target, figures, confusion=Confusion(shown.tolist(), np.array(counts)))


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
    sample = np.linspace(0, len(actual) - 1, min(len(actual), _MOST_POINTS)).astype(np.int64)
    across = (predicted[sample] - lowest) / (highest - lowest or 1)
    points = list(zip(across.tolist(), (errors[sample] / (reach or 1)).tolist(), strict=True))
    return Score(target, figures, residuals=Residuals(points, lowest, highest, reach))
