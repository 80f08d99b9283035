"""scikit-learn's tree models."""

from typing import Any

import numpy as np
import sklearn

from treecompile.importers.hints import Hints
from treecompile.importers.sklearn.trees import FLOAT32_LIMITS, tree_draft
from treecompile.importers.source import Source
from treecompile.ir import Draft, Feature, Model, Output, Target


def from_object(estimator: Any, hints: Hints) -> Source:
    trees = [each.tree_ for each in getattr(estimator, "estimators_", [estimator])]
    own_names = getattr(estimator, "feature_names_in_", None)
    names, positional = hints.names(own_names, estimator.n_features_in_)
    classes = hints.labels(getattr(estimator, "classes_", ()))
    model = Model(
        features=tuple(Feature(name, limits=FLOAT32_LIMITS) for name in names),
        forest=Draft.join([tree_draft(tree, tree.value[:, 0]) for tree in trees]).finish(),
        output=Output((Target("target", classes, len(classes) or 1),), divisor=len(trees)),
        origin=f"scikit-learn {type(estimator).__name__}",
        positional=positional,
    )
    return Source(
        model,
        f"scikit-learn {sklearn.__version__}",
        to_input=lambda frame: frame.to_numpy(),
        outputs=estimator.predict_proba if classes else estimator.predict,
        class_indices=(lambda X: np.searchsorted(estimator.classes_, estimator.predict(X)))
        if classes
        else None,
    )
