"""The estimators that users call, with scikit-learn's names, meanings and defaults."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, TypeVar

import numpy as np

from treecompile.errors import TreecompileError, require, suggestion
from treecompile.ir import Model, Output
from treecompile.ir.arrays import Array, Floats
from treecompile.train.assemble import assemble
from treecompile.train.criteria import criterion_for
from treecompile.train.grow import Progress, grow
from treecompile.train.labels import Labels, read_classes, read_numbers
from treecompile.train.ranks import rank_table
from treecompile.train.settings import Settings
from treecompile.train.table import Table, read_table

Self = TypeVar("Self", bound="Estimator")


@dataclass(kw_only=True, eq=False)
class Estimator(ABC):
    """Hyperparameters are stored as given, and checked by `fit`."""

    criterion: str
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    max_features: int | float | str | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = None

    _origin: ClassVar[str] = "decision tree"
    _criteria: ClassVar[tuple[str, ...]]

    def fit(self: Self, X: Any, y: Any, *, on_progress: Progress | None = None) -> Self:
        """Train on raw columns, and set `model_`. `on_progress` is given the fraction done."""
        table = read_table(X)
        self.model_ = self.train(table, self.read_labels(y, len(table)), on_progress)
        self.n_features_in_ = len(table.features)
        self.feature_names_in_ = np.array(self.model_.feature_names, object)
        return self

    def train(self, table: Table, labels: Labels, on_progress: Progress | None = None) -> Model:
        """A model of data that is already read. The estimator itself is left as it was."""
        settings = Settings.of(self.get_params(), self._criteria, len(table), len(table.features))
        ranks, criterion = rank_table(table), criterion_for(labels, settings.criterion)
        layers = list(grow(ranks, criterion, settings, on_progress or (lambda done: None)))
        forest = assemble(layers, ranks, table.features, labels.target.n_raw, criterion.name)
        output = Output((labels.target,), divisor=settings.n_trees)
        return Model(table.features, forest, output, self._origin, table.positional)

    @staticmethod
    @abstractmethod
    def read_labels(data: Any, n_rows: int) -> Labels: ...

    def predict(self, X: Any) -> Array:
        return self.fitted_model().predict(X)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """`deep` is scikit-learn's, and changes nothing: no parameter is an estimator."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self: Self, **params: Any) -> Self:
        known = self.get_params()
        for name in params:
            require(
                name in known,
                f"{type(self).__name__} has no parameter {name!r}. {suggestion(name, known)}",
            )
        vars(self).update(params)
        return self

    def fitted_model(self) -> Model:
        if not hasattr(self, "model_"):
            raise TreecompileError(f"This {type(self).__name__} is not trained. Call fit first.")
        return self.model_


@dataclass(kw_only=True, eq=False)
class _Classifier(Estimator):
    criterion: str = "gini"

    _criteria = ("gini", "entropy", "log_loss")
    read_labels = staticmethod(read_classes)

    @property
    def classes_(self) -> Array:
        return self.model_.output.targets[0].labels

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        return np.asarray(self.fitted_model().predict_proba(X))

    def score(self, X: Any, y: Any) -> float:
        """The share of the rows that are predicted right."""
        predicted = self.predict(X)
        actual = self.read_labels(y, len(predicted))
        return float(np.mean(predicted == actual.target.labels[actual.values]))


@dataclass(kw_only=True, eq=False)
class _Regressor(Estimator):
    criterion: str = "squared_error"

    _criteria = ("squared_error",)
    read_labels = staticmethod(read_numbers)

    def score(self, X: Any, y: Any) -> float:
        """R squared. For a constant `y`, 1 if every prediction is right and else 0."""
        predicted = self.predict(X)
        actual = self.read_labels(y, len(predicted)).values
        error, variance = np.mean((actual - predicted) ** 2), np.var(actual - actual[0])
        return float(1 - error / variance if variance else error == 0)


@dataclass(kw_only=True, eq=False)
class _Forest(Estimator):
    n_estimators: int = 100
    bootstrap: bool = True

    _origin = "random forest"


@dataclass(kw_only=True, eq=False)
class DecisionTreeClassifier(_Classifier):
    """One tree, whose leaves hold the share of each class."""


@dataclass(kw_only=True, eq=False)
class DecisionTreeRegressor(_Regressor):
    """One tree, whose leaves hold the mean label."""


@dataclass(kw_only=True, eq=False)
class RandomForestClassifier(_Classifier, _Forest):
    """The mean of the class shares of many trees."""

    max_features: int | float | str | None = "sqrt"


@dataclass(kw_only=True, eq=False)
class RandomForestRegressor(_Regressor, _Forest):
    """The mean of many trees."""

    max_features: int | float | str | None = 1.0
