"""scikit-learn's models that are built around other models: calibration, voting, stacking...

`joining` makes one forest of the members' trees, each with raw scores of its own. The wrapper then
becomes answer steps on those scores, so wrappers nest, and members may have their own pipelines.
"""

from collections.abc import Callable
from typing import Any

from treecompile.importers.ensembles import bagging, calibration, combining, targets
from treecompile.importers.hints import Hints
from treecompile.importers.source import Importer, Source

EnsembleImporter = Callable[[Any, Hints, Importer], Source]

# By the name of a class or its base.
_IMPORTERS: dict[str, EnsembleImporter] = {
    "CalibratedClassifierCV": calibration.from_calibrated,
    "VotingClassifier": combining.from_voting_classifier,
    "VotingRegressor": combining.from_voting_regressor,
    "_BaseStacking": combining.from_stacking,
    "OneVsRestClassifier": combining.from_one_vs_rest,
    "BaseBagging": bagging.from_bagging,
    "_MultiOutputEstimator": targets.from_multi_output,
    "TransformedTargetRegressor": targets.from_transformed_target,
}


def importer_for(estimator: Any) -> EnsembleImporter | None:
    """Find the importer for an ensemble, or give None for any other object."""
    names = [b.__name__ for b in type(estimator).__mro__ if b.__module__.startswith("sklearn.")]
    if "BaseBagging" in names and all(
        hasattr(e, "tree_") for e in getattr(estimator, "estimators_", ())
    ):
        return None  # bagged trees are simply a forest
    return next((_IMPORTERS[name] for name in names if name in _IMPORTERS), None)
