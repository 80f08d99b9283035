"""Scores of predictions, over weighted rows and any number of targets."""

import numpy as np

from treecompile.ir import Label, Output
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


def log_loss(labels: Labels, probabilities: Floats) -> float:
    """Minus the mean logarithm of the probability given to the right class, for one target."""
    given = probabilities[np.arange(len(probabilities)), labels.values[:, 0]]
    losses = -np.log(np.maximum(given, np.finfo(np.float64).eps))
    return float(np.average(losses, weights=labels.weights))


def auc(labels: Labels, probabilities: Floats) -> float | None:
    """The area under the ROC curve, averaged over each class against the rest, for one target."""
    actual, areas = labels.values[:, 0], []
    present = np.unique(actual)
    if len(present) < 2:
        return None
    for index in present:
        _, rank = np.unique(probabilities[:, index], return_inverse=True)
        members = np.bincount(rank, np.where(actual == index, labels.weights, 0))
        others = np.bincount(rank, np.where(actual == index, 0, labels.weights))
        n_beaten = others.cumsum() - others / 2  # a tie counts half
        areas.append((members * n_beaten).sum() / (members.sum() * others.sum()))
    return float(np.mean(areas))


def recalls(labels: Labels, predicted: Array) -> dict[Label, float]:
    """For each class that occurs, the share of its rows that were found, for one target."""
    actual, classes = labels.values[:, 0], labels.targets[0].classes
    totals = np.bincount(actual, labels.weights)
    found = np.bincount(actual, np.where(predicted[:, 0] == actual, labels.weights, 0))
    return {classes[index]: float(found[index] / totals[index]) for index in np.flatnonzero(totals)}


def mae(actual: Array, predicted: Array, weights: Floats) -> float:
    """The mean absolute error."""
    return float(np.average(np.abs(actual - predicted), 0, weights).mean())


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
