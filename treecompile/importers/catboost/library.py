"""Live objects, and how to ask them for their own answers."""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from treecompile.errors import TreecompileError, require
from treecompile.importers.catboost.columns import refuse_text_features
from treecompile.importers.catboost.document import model_of
from treecompile.importers.catboost.output import CLASS_NAMES
from treecompile.importers.hints import Hints
from treecompile.importers.source import Source
from treecompile.ir import Model
from treecompile.ir.arrays import Array
from treecompile.ir.storage import Json


def from_object(estimator: Any, hints: Hints) -> Source:
    import catboost

    kind, bases = type(estimator).__name__, [base.__name__ for base in type(estimator).__mro__]
    roles = [role for role, name in CLASS_NAMES.items() if name in bases]
    require(roles, f"A CatBoost {kind} is not a model.")
    require(estimator.is_fitted(), f"This {kind} is not fitted.")
    model = model_of(exported(estimator), hints, roles[0])
    is_multilabel = model.output.is_classifier and len(model.output.targets) > 1
    return Source(
        model,
        f"CatBoost {catboost.__version__}",
        to_input=partial(_as_input, model),
        class_indices=_predicted_flags if is_multilabel else None,
        integer_columns=[
            place for place, f in enumerate(model.features) if f.is_category and not f.is_text
        ],
        takes_rounds=True,
    )


def _predicted_flags(estimator: Any, data: Any) -> Array:
    return estimator.predict(data)


def exported(estimator: Any) -> Json:
    import catboost

    refuse_text_features(
        estimator.get_text_feature_indices() or estimator.get_embedding_feature_indices()
    )
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        try:
            estimator.save_model(str(path), format="json")
        except catboost.CatBoostError as error:
            raise TreecompileError(
                f"CatBoost cannot export this model ({error}). If the training data had "
                "infinities, replace them with NaN or large numbers and train it again."
            ) from error
        return json.loads(path.read_bytes())


def _as_input(model: Model, frame: pd.DataFrame) -> Array:
    """Give CatBoost its columns by position, since the features may have been renamed."""
    if not any(feature.is_category for feature in model.features):
        return frame.to_numpy()
    rows = frame.to_numpy(object, copy=True)
    for feature, column in zip(model.features, rows.T, strict=True):
        if feature.is_category and not feature.is_text:
            # CatBoost takes no floats as categories.
            column[:] = [int(n) if n.is_integer() else str(n) for n in column]
    return rows
