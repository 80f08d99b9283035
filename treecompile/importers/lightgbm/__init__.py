"""LightGBM's models: live objects and text files."""

from functools import partial
from typing import Any

import numpy as np

from treecompile.errors import require
from treecompile.importers.boosters import as_matrix, as_outputs, read_from_file
from treecompile.importers.hints import Hints
from treecompile.importers.lightgbm.document import read_document
from treecompile.importers.lightgbm.model import model_of
from treecompile.importers.source import Source
from treecompile.ir import Model
from treecompile.ir.arrays import Array, Bools, Floats
from treecompile.ir.reference import raw_scores

_UNSATURATED = 30  # a raw score below which a probability still differs from 1


def from_file(content: Any, hints: Hints) -> Model:
    return read_from_file(model_of(read_document(content), "LightGBM model", hints), "LightGBM")


def from_object(estimator: Any, hints: Hints) -> Source:
    import lightgbm

    name = type(estimator).__name__
    booster, classes = estimator, None
    if not isinstance(estimator, lightgbm.Booster):
        require(isinstance(estimator, lightgbm.LGBMModel), f"A {name} is not a model.")
        require(getattr(estimator, "fitted_", False), f"This {name} is not fitted.")
        require(
            not estimator.get_params().get("pred_early_stop"),
            "With pred_early_stop, LightGBM skips trees for some rows, which is not supported.",
        )
        booster, classes = estimator.booster_, list(getattr(estimator, "classes_", ()))
    document = read_document(booster.model_to_string().encode())
    model = model_of(document, f"LightGBM {name}", hints, classes)
    has_labels = bool(classes) and model.output.is_classifier

    def outputs(data: Any) -> Floats:
        if has_labels:  # LightGBM gives two columns even for one class
            return estimator.predict_proba(data)[:, : model.output.n_outputs]
        return as_outputs(estimator.predict(data), model.output)

    def class_indices(data: Any) -> Array:
        return np.searchsorted(estimator.classes_, estimator.predict(data))

    return Source(
        model,
        f"LightGBM {lightgbm.__version__}",
        to_input=lambda frame: as_matrix(_codes(model, frame), hints),
        outputs=outputs,
        class_indices=class_indices if has_labels else None,
        comparable=partial(_is_unsaturated, model) if _can_saturate(model) else None,
    )


def _codes(model: Model, frame: Any) -> Floats:
    """As LightGBM encodes a frame: a name that it has not seen becomes NaN."""
    rows = model.encode(frame)
    unknown = [f.unknown_code if f.is_category else np.nan for f in model.features]
    return np.where(rows == unknown, np.nan, rows)


def _can_saturate(model: Model) -> bool:
    """Linear leaves reach scores at which LightGBM's softplus overflows, or two classes get 1."""
    target = model.output.targets[0]
    is_one_versus_all = target.link == "logistic" and target.n_raw > 1
    return model.forest.linear is not None and (is_one_versus_all or target.link == "softplus")


def _is_unsaturated(model: Model, encoded: Floats) -> Bools:
    highest = raw_scores(model.forest, model.output, encoded).max(axis=1)
    return np.abs(highest * model.output.targets[0].link_scale) < _UNSATURATED
