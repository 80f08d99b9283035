"""The estimators by the names that the command line gives them."""

from dataclasses import fields

from treecompile.train import estimators
from treecompile.train.estimators.base import Estimator
from treecompile.train.settings import Params

FAMILIES: dict[str, tuple[type[Estimator], type[Estimator]]] = {
    "tree": (estimators.DecisionTreeClassifier, estimators.DecisionTreeRegressor),
    "forest": (estimators.RandomForestClassifier, estimators.RandomForestRegressor),
    "extra-trees": (estimators.ExtraTreesClassifier, estimators.ExtraTreesRegressor),
    "boosting": (estimators.GradientBoostingClassifier, estimators.GradientBoostingRegressor),
}


def estimator_of(model: str, task: str, params: Params) -> Estimator:
    return _kind(model, task)(**params)


def estimator_with(model: str, task: str, shape: Params, fixed: Params) -> Estimator:
    """Make a candidate of a search. Those of the user's `fixed` values that it has come first."""
    known = parameters_of(model, task)
    given = {name: value for name, value in fixed.items() if name in known}
    return estimator_of(model, task, {"random_state": 0, **shape, **given})


def parameters_of(model: str, task: str) -> set[str]:
    return {field.name for field in fields(_kind(model, task))}


def _kind(model: str, task: str) -> type[Estimator]:
    classifier, regressor = FAMILIES[model]
    return classifier if task == "classification" else regressor
