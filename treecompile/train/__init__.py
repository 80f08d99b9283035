"""Decision trees, forests and boosting, trained in numpy a whole level at a time."""

from treecompile.train.base import Estimator
from treecompile.train.budget import SizeSearch, Trial, best_within
from treecompile.train.estimators import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from treecompile.train.held_out import Score, held_out_score

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "Estimator",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Score",
    "SizeSearch",
    "Trial",
    "best_within",
    "held_out_score",
]
