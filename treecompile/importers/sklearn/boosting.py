"""Gradient boosting and AdaBoost: scores that add up over the trees."""

import math
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from treecompile.errors import require
from treecompile.importers.hints import Hints
from treecompile.importers.sklearn.features import tree_features
from treecompile.importers.sklearn.library import make_source
from treecompile.importers.sklearn.trees import forest_of, members, predictions, tree_draft
from treecompile.importers.source import Source
from treecompile.ir import Decision, Label, Output, Target
from treecompile.ir.arrays import Floats


def class_target(classes: tuple[Label, ...], link_scale: float = 1.0, cut: float = 0.0) -> Target:
    """Make a classifier's target. Two classes share a score, and the second wins above `cut`."""
    if len(classes) == 2:
        return Target.linked("target", classes, 1, "logistic", link_scale, Decision(1, cut))
    return Target.linked("target", classes, len(classes), "softmax", link_scale)


def from_gradient_boosting(estimator: Any, hints: Hints) -> Source:
    start = _constant_start(estimator)
    forest = forest_of(
        [
            tree_draft(tree, estimator.learning_rate * predictions(tree), index % len(start))
            for index, tree in enumerate(members(estimator))
        ]
    )
    target = Target("target")
    if hasattr(estimator, "classes_"):
        target = class_target(
            hints.labels(estimator.classes_),
            link_scale=2.0 if estimator.loss == "exponential" else 1.0,
            cut=math.nextafter(0, -1),  # a score of exactly zero gives the second class
        )
    output = Output((target,), start)
    return make_source(estimator, hints, tree_features(estimator, hints), forest, output)


def _constant_start(estimator: Any) -> tuple[float, ...]:
    init = estimator.init_
    is_dummy = type(init) in (DummyClassifier, DummyRegressor)
    require(
        init.strategy != "stratified" if is_dummy else init == "zero",
        f"This {type(estimator).__name__} has init={init!r}, which starts each row at a different "
        'score. Only the default init, "zero" or a constant dummy can be compiled.',
    )
    return tuple(estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_)))[0])


def from_adaboost(estimator: Any, hints: Hints) -> Source:
    classes, weights = hints.labels(estimator.classes_), estimator.estimator_weights_
    trees, n_rivals = members(estimator), max(len(classes) - 1, 1)
    target, scale = Target.linked("target", classes, len(classes), "softmax", 1 / n_rivals), 1
    if getattr(estimator, "algorithm", None) == "SAMME.R":  # the default before 1.6
        values = [n_rivals * _centred_logs(predictions(tree)) for tree in trees]
    else:
        # Boosting that ended early leaves more weights than trees.
        values = [_votes(tree, w, n_rivals) for tree, w in zip(trees, weights, strict=False)]
        if len(classes) == 2:  # the scores are opposites, so their difference is twice the second
            target, scale, values = class_target(classes), 2, [votes[:, 1:] for votes in values]
    forest = forest_of(list(map(tree_draft, trees, values)))
    output = Output((target,), divisor=weights.sum(), scale=scale)
    return make_source(estimator, hints, tree_features(estimator, hints), forest, output)


def _votes(tree: Any, weight: float, n_rivals: int) -> Floats:
    """Compute each node's votes: the weight for its class, and as much against the others."""
    shares = predictions(tree)
    wins = shares.argmax(axis=1, keepdims=True) == np.arange(shares.shape[1])
    return np.where(wins, weight, -1 / n_rivals * weight)


def _centred_logs(shares: Floats) -> Floats:
    logs = np.log(shares.clip(np.finfo(np.float64).eps))
    return logs - 1 / logs.shape[1] * logs.sum(axis=1, keepdims=True)
