"""scikit-learn's tree models, and its wrappers around any model."""

from collections.abc import Callable
from typing import Any

from treecompile.errors import TreecompileError, option, require
from treecompile.importers.hints import Hints
from treecompile.importers.sklearn import averaging, boosting, histogram, isolation, wrappers
from treecompile.importers.source import Importer, Source
from treecompile.importers.subclasses import check_predicts_as_its_base

_Reader = Callable[[Any, Hints], Source]

# By the name of a class or its base, since older releases lack some of the classes.
_MODELS: dict[str, _Reader] = {
    "BaseDecisionTree": averaging.from_forest,
    "ForestClassifier": averaging.from_forest,
    "ForestRegressor": averaging.from_forest,
    "BaggingClassifier": averaging.from_bagging,
    "BaggingRegressor": averaging.from_bagging,
    "BaseGradientBoosting": boosting.from_gradient_boosting,
    "AdaBoostClassifier": boosting.from_adaboost,
    "BaseHistGradientBoosting": histogram.from_histogram_boosting,
    "IsolationForest": isolation.from_isolation_forest,
}
_WRAPPERS: dict[str, Callable[[Any, Hints, Importer], Source]] = {
    "BaseSearchCV": wrappers.from_search,
    "FrozenEstimator": wrappers.from_frozen,
    "FixedThresholdClassifier": wrappers.from_fixed_threshold,
    "TunedThresholdClassifierCV": wrappers.from_tuned_threshold,
}
_REASONS = {
    "AdaBoostRegressor": "it takes a weighted median of its trees, which no sum can reproduce",
}
_OTHERWISE = (
    "treecompile takes scikit-learn's trees, forests, gradient boosting, AdaBoost classifiers, "
    "bagged trees and isolation forests, alone or in a pipeline, search or threshold wrapper"
)


def from_object(estimator: Any, hints: Hints, import_inner: Importer) -> Source:
    name = type(estimator).__name__
    check_predicts_as_its_base(estimator)
    for base in type(estimator).__mro__:
        if base.__name__ in _WRAPPERS:
            return _WRAPPERS[base.__name__](estimator, hints, import_inner)
        if base.__name__ in _MODELS:
            _check_loadable(estimator, hints)
            return _MODELS[base.__name__](estimator, hints)
    raise TreecompileError(f"{name} cannot be compiled: {_REASONS.get(name, _OTHERWISE)}.")


def _check_loadable(estimator: Any, hints: Hints) -> None:
    name = type(estimator).__name__
    require(
        any(hasattr(estimator, trees) for trees in ("tree_", "estimators_", "_predictors")),
        f"This {name} is not fitted. Call its fit method first.",
    )
    require(
        hints.missing is None,
        f"{option('missing')} does not apply to {name}, for which only NaN is missing.",
    )
    require(
        not hints.categories,
        f"{option('categories')} does not apply to {name}, which holds any categories that it "
        "has. If an encoder made its columns, load the two as a Pipeline.",
    )
