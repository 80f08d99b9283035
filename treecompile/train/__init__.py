"""Decision trees and random forests, trained in numpy a whole level at a time."""

from treecompile.train.estimators import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    Estimator,
    RandomForestClassifier,
    RandomForestRegressor,
)
from treecompile.train.held_out import Score, held_out_score

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "Estimator",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Score",
    "held_out_score",
]
