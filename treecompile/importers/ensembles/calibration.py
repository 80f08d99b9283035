"""CalibratedClassifierCV: each fold's scores go through its calibrators, and folds are averaged."""

from dataclasses import replace
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.importers.ensembles.float32_sums import with_float32_sums
from treecompile.importers.ensembles.members import (
    Ensemble,
    Part,
    Steps,
    among_all_classes,
    fitted,
    import_parts,
)
from treecompile.importers.hints import Hints
from treecompile.importers.source import Importer, Source
from treecompile.ir.program.steps import (
    Affine,
    Complement,
    Function,
    Linear,
    Member,
    Members,
    Normalise,
    PiecewiseLinear,
    WeightedMean,
)

_LOG_FLOOR = 1e-12  # which temperature scaling adds to a probability before its logarithm


def from_calibrated(wrapper: Any, hints: Hints, import_inner: Importer) -> Source:
    folds = fitted(wrapper, "calibrated_classifiers_")
    parts = import_parts([fold.estimator for fold in folds], hints, import_inner)
    parts = [part.for_second_class() for part in parts]
    if folds[0].method == "isotonic":
        parts = list(map(_to_the_last_bit, parts))
    ensemble = Ensemble(wrapper, parts)
    steps = ensemble.each(list(map(_fold_steps, folds, parts)))
    if len(folds) > 1:
        steps += (WeightedMean((1.0,) * len(folds)),)
    return ensemble.source(ensemble.target(hints.labels(wrapper.classes_), steps))


def _to_the_last_bit(part: Part) -> Part:
    """Reproduce a member's float32 sums, since a steep isotonic line magnifies their rounding."""
    if not part.source.adds_in_float32:
        return part
    model = with_float32_sums(part.source.model)
    return replace(part, source=replace(part.source, model=model, adds_in_float32=False))


def _fold_steps(fold: Any, part: Part) -> Steps:
    method = "decision_function" if part.has_decision_function else "predict_proba"
    scores, n_classes = part.score_steps(method), len(fold.classes)
    if fold.method == "temperature":
        return scores + _temperature_steps(fold.calibrators[0].beta_, method, n_classes)
    each = list(map(_calibrator_steps, fold.calibrators))
    if n_classes == 2:
        return (*scores, *each[0], Complement())
    calibrated = Members(tuple(Member(k, k + 1, steps) for k, steps in enumerate(each)))
    places = among_all_classes(part.estimator.classes_[: len(each)], fold.classes)
    return (*scores, calibrated, *places, Normalise(1 / n_classes))


def _calibrator_steps(calibrator: Any) -> Steps:
    if hasattr(calibrator, "a_"):
        line = Affine(scale=-float(calibrator.a_), shift=(-float(calibrator.b_),))
        return line, Function("logistic")
    if not hasattr(calibrator, "X_thresholds_"):
        raise TreecompileError(f"The calibrator {type(calibrator).__name__} cannot be compiled.")
    xs, ys = calibrator.X_thresholds_, calibrator.y_thresholds_
    if len(xs) == 1:
        return (Linear(((0.0,),), (float(ys[0]),)),)
    # Isotonic regression rounds its input to the dtype that it was fitted on.
    rounding = (Function("float32"),) if xs.dtype == np.float32 else ()
    return (*rounding, PiecewiseLinear(tuple(xs.tolist()), tuple(ys.tolist())))


def _temperature_steps(beta: Any, method: str, n_classes: int) -> Steps:
    logits: Steps = ()
    if method == "predict_proba":
        both = (Complement(),) if n_classes == 2 else ()
        logits = (*both, Affine(shift=(_LOG_FLOOR,)), Function("log"))
    elif n_classes == 2:
        logits = (Linear(((-1.0,), (1.0,)), (0.0, 0.0)),)
    return (*logits, Affine(scale=float(beta)), Function("softmax"))
