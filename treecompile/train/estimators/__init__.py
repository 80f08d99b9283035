"""The estimators that users call, with scikit-learn's names and meanings.

Users' pickles name these classes by this module, so they must stay importable from it.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from treecompile.errors import require
from treecompile.ir import Model, Output
from treecompile.ir.arrays import Floats
from treecompile.ir.predicting import shapes
from treecompile.train.boosting.booster import Booster
from treecompile.train.data.labels import Labels
from treecompile.train.data.table import Table
from treecompile.train.estimators.base import Classifier, Estimator, Regressor
from treecompile.train.estimators.metrics import accuracy, answers, r_squared
from treecompile.train.growing.bagging import Bagging
from treecompile.train.growing.importances import mean_importances
from treecompile.train.progress import Progress
from treecompile.train.settings import choice, flag, parameter


@dataclass(kw_only=True, eq=False, repr=False)
class _Tree(Estimator):
    criterion: str
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0

    origin = "decision tree"
    _cuts_at_random: ClassVar[bool] = False

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the decrease in impurity."""
        return mean_importances(self.model_)

    def _train(self, table: Table, labels: Labels, on_progress: Progress | None) -> Model:
        return self._grow(self._bagging(table, labels), table, labels, on_progress)

    def _bagging(self, table: Table, labels: Labels) -> Bagging:
        params = self.get_params()
        criteria = ("gini", "entropy", "log_loss") if self.is_classifier else ("squared_error",)
        criterion = choice("criterion", params, criteria)
        return Bagging.of(params, table, labels, criterion, cuts_at_random=self._cuts_at_random)

    def _grow(
        self, bagging: Bagging, table: Table, labels: Labels, on_progress: Progress | None
    ) -> Model:
        output = Output(labels.targets, divisor=len(bagging.seeds))
        forest = bagging.with_exact_leaves(bagging.forest(on_progress), table, labels)
        return self._model_of(table, forest, output)


@dataclass(kw_only=True, eq=False, repr=False)
class _Forest(_Tree):
    n_estimators: int = field(default=100, kw_only=False)
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: bool = False
    n_jobs: int | None = None

    origin = "random forest"

    def _train(self, table: Table, labels: Labels, on_progress: Progress | None) -> Model:
        bagging, scores_itself = self._bagging(table, labels), flag("oob_score", self.get_params())
        require(
            self.bootstrap or not scores_itself,
            f"{parameter('oob_score')} needs {parameter('bootstrap')}.",
        )
        model = self._grow(bagging, table, labels, on_progress)
        if scores_itself:
            self._score_out_of_bag(
                bagging.out_of_bag(model.forest, table, labels), model.output, labels
            )
        return model

    def _score_out_of_bag(self, raw: Floats, output: Output, labels: Labels) -> None:
        rows = np.flatnonzero(~np.isnan(raw[:, 0]) & (labels.weights > 0))
        require(
            rows.size,
            f"Every tree drew every row, so {parameter('oob_score')} needs more trees or rows.",
        )
        scored, measure = labels.take(rows), accuracy if self.is_classifier else r_squared
        self.oob_score_ = measure(scored.values, answers(output, raw[rows]), scored.weights)
        if self.is_classifier:
            self.oob_decision_function_ = shapes.probabilities(output, raw)
        else:
            self.oob_prediction_ = shapes.squeezed(raw)


@dataclass(kw_only=True, eq=False, repr=False)
class _ExtraTrees(_Forest):
    bootstrap: bool = False

    origin = "extra trees"
    _cuts_at_random = True


@dataclass(kw_only=True, eq=False, repr=False)
class _Boosting(Estimator):
    loss: str
    n_estimators: int = 100
    learning_rate: float = 0.1
    max_leaf_nodes: int | None = 31
    min_samples_leaf: int | float = 20
    subsample: float = 1.0
    l2_regularization: float = 0.0
    max_bins: int = 255
    early_stopping: bool | str = "auto"
    validation_fraction: float = 0.1
    n_iter_no_change: int = 10
    tol: float = 1e-7

    origin = "gradient boosting"
    _takes_several_targets = False

    def _train(self, table: Table, labels: Labels, on_progress: Progress | None) -> Model:
        boosted = Booster(self.get_params(), table, labels).run(on_progress)
        self.n_estimators_ = boosted.forest.n_trees // boosted.output.n_raw
        self.feature_importances_ = boosted.importances
        self.validation_loss_ = boosted.validation_loss
        return self._model_of(table, boosted.forest, boosted.output)


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(_Tree, Classifier):
    """One tree, whose leaves hold the share of each class."""

    criterion: str = "gini"


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressor(_Tree, Regressor):
    """One tree, whose leaves hold the mean label."""

    criterion: str = "squared_error"


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestClassifier(_Forest, Classifier):
    """The mean of the class shares of many trees."""

    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestRegressor(_Forest, Regressor):
    """The mean of many trees."""

    criterion: str = "squared_error"
    max_features: int | float | str | None = 1.0


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesClassifier(_ExtraTrees, Classifier):
    """A forest of classification trees that try one random cut for each feature."""

    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesRegressor(_ExtraTrees, Regressor):
    """A forest of regression trees that try one random cut for each feature."""

    criterion: str = "squared_error"
    max_features: int | float | str | None = 1.0


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(_Boosting, Classifier):
    """Trees that add up to log-odds: one score for two classes, and else one for each."""

    loss: str = field(default="log_loss", kw_only=False)

    def decision_function(self, X: Any) -> Floats:
        """Predict the log-odds, in a column for each class if there are more than two."""
        return shapes.squeezed(self._raw_scores(X))


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(_Boosting, Regressor):
    """Trees that each correct the sum of those before."""

    loss: str = field(default="squared_error", kw_only=False)
