"""Scores of predictions, over weighted rows and any number of targets."""

import numpy as np

from treecompile.ir import Output
from treecompile.ir.arrays import Array, Floats
from treecompile.train.data.labels import Labels


def answers(output: Output, raw: Floats) -> Array:
    """Raw scores in the form of `Labels.values`."""
    return output.class_indices(raw) if output.is_classifier else raw


def accuracy(actual: Array, predicted: Array, weights: Floats) -> float:
    """The share of rows in which every target is right."""
    return float(np.average((actual == predicted).all(axis=1), weights=weights))


def brier(labels: Labels, probabilities: Floats) -> float:
    """The mean squared error of probabilities, summed over classes and averaged over targets."""
    pairs = zip(labels.targets, labels.values.T, strict=True)
    ideal = np.hstack([codes[:, None] == np.arange(target.n_outputs) for target, codes in pairs])
    return float(_mean_square(probabilities - ideal, labels.weights).sum() / len(labels.targets))


def rmse(actual: Array, predicted: Array, weights: Floats) -> float:
    return float(np.sqrt(_mean_square(actual - predicted, weights).mean()))


def r_squared(actual: Array, predicted: Array, weights: Floats) -> float:
    """R squared, averaged over targets. A constant target earns 1 if it is always right, else 0."""
    offsets = actual - actual[0]
    errors = _mean_square(actual - predicted, weights)
    variances = _mean_square(offsets - np.average(offsets, 0, weights), weights)
    unexplained = np.where(errors == 0, 0.0, 1.0)
    np.divide(errors, variances, out=unexplained, where=variances > 0)
    return float(np.mean(1 - unexplained))


def _mean_square(values: Floats, weights: Floats) -> Floats:
    return np.average(np.square(values), 0, weights)
