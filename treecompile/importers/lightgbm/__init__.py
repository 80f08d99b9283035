"""LightGBM's models: live objects and text files."""

from functools import partial
from typing import Any

import numpy as np

from treecompile.errors import require
from treecompile.importers.boosters import read_from_file
from treecompile.importers.hints import Hints
from treecompile.importers.lightgbm.columns import library_rows, sample_input
from treecompile.importers.lightgbm.document import read_document
from treecompile.importers.lightgbm.model import Usage, model_of
from treecompile.importers.lightgbm.placement import place_vocabularies
from treecompile.importers.source import Source
from treecompile.ir import Model
from treecompile.ir.arrays import Array, Bools, Floats
from treecompile.ir.predicting.reference import raw_scores

_UNSATURATED = 30  # a raw score below which a probability still differs from 1


def from_file(content: Any, hints: Hints) -> Model:
    return read_from_file(model_of(read_document(content), Usage(), hints), "LightGBM")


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
    document = read_document(booster.model_to_string(num_iteration=-1).encode())
    n_best = booster.best_iteration if booster.best_iteration > 0 else None
    model = model_of(document, Usage(f"LightGBM {name}", n_best, classes), hints)
    stored = place_vocabularies(document, model.feature_names, hints).vocabularies
    rows = library_rows(document, model.feature_names, stored, hints)
    is_bare_classifier = classes is None and model.output.is_classifier
    return Source(
        model,
        f"LightGBM {lightgbm.__version__}",
        rows.from_columns,
        outputs=_booster_outputs if is_bare_classifier else None,
        class_indices=_booster_classes if is_bare_classifier else None,
        comparable=partial(_is_unsaturated, model) if _can_saturate(model) else None,
        from_sample=partial(sample_input, rows),
        takes_rounds=True,
        category_columns=rows.categories,
    )


def _booster_outputs(booster: Any, data: Any) -> Floats:
    return booster.predict(data)


def _booster_classes(booster: Any, data: Any) -> Array:
    """Choose classes from a Booster's probabilities, as the wrapper does."""
    probabilities = booster.predict(data)
    return probabilities > 0.5 if probabilities.ndim == 1 else probabilities.argmax(axis=1)


def _can_saturate(model: Model) -> bool:
    """Tell whether linear leaves can overflow LightGBM's softplus, or give two classes a 1."""
    target = model.output.targets[0]
    is_one_versus_all = target.link == "logistic" and target.n_raw > 1
    return model.forest.linear is not None and (is_one_versus_all or target.link == "softplus")


def _is_unsaturated(model: Model, encoded: Floats) -> Bools:
    highest = raw_scores(model.forest, model.output, encoded).max(axis=1)
    return np.abs(highest * model.output.targets[0].link_scale) < _UNSATURATED
