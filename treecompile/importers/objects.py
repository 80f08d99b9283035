"""Finds the importer for a live object, without importing any library."""

from importlib import import_module

from treecompile.errors import TreecompileError
from treecompile.importers.hints import Hints
from treecompile.importers.source import Source

# By the start of the module that defines a class or its base. The boosting libraries come before
# scikit-learn, whose base classes they borrow.
_IMPORTERS = {
    "xgboost": "xgboost",
    "lightgbm": "lightgbm",
    "catboost": "catboost",
    "sklearn.pipeline": "pipelines",
    "sklearn": "sklearn",
}


def source_of(estimator: object, hints: Hints) -> Source:
    homes = [f"{base.__module__}." for base in type(estimator).__mro__]
    for library, importer in _IMPORTERS.items():
        if any(home.startswith(f"{library}.") for home in homes):
            return import_module(f"treecompile.importers.{importer}").from_object(estimator, hints)
    raise TreecompileError(
        f"A {type(estimator).__name__} is not a model that treecompile can load. It takes its own "
        "estimators, and tree models of scikit-learn, XGBoost, LightGBM and CatBoost."
    )
