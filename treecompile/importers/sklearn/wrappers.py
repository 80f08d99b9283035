"""Searches and other wrappers. The model inside may be a pipeline, or another library's."""

import math
from dataclasses import replace
from typing import Any

from treecompile.errors import require
from treecompile.importers.hints import Hints
from treecompile.importers.source import Importer, Source
from treecompile.ir import Decision, Model
from treecompile.ir.edits.threshold import with_threshold


def from_search(search: Any, hints: Hints, import_inner: Importer) -> Source:
    require(
        hasattr(search, "best_estimator_"),
        f"This {type(search).__name__} holds no model. Fit it, with refit left on.",
    )
    return import_inner(search.best_estimator_, hints)


def from_frozen(frozen: Any, hints: Hints, import_inner: Importer) -> Source:
    return import_inner(frozen.estimator, hints)


def from_fixed_threshold(wrapper: Any, hints: Hints, import_inner: Importer) -> Source:
    inner, threshold = _classifier_in(wrapper), wrapper.threshold
    if threshold == "auto":
        threshold = 0.5 if _reads_probability(wrapper, inner) else 0.0
    return _thresholded(wrapper, inner, float(threshold), wrapper.pos_label, hints, import_inner)


def from_tuned_threshold(wrapper: Any, hints: Hints, import_inner: Importer) -> Source:
    require(
        hasattr(wrapper, "best_threshold_"),
        f"This {type(wrapper).__name__} is not fitted. Call its fit method first.",
    )
    pos_label = wrapper._curve_scorer._get_pos_label()
    return _thresholded(
        wrapper, wrapper.estimator_, float(wrapper.best_threshold_), pos_label, hints, import_inner
    )


def _reads_probability(wrapper: Any, inner: Any) -> bool:
    return wrapper.response_method != "decision_function" and hasattr(inner, "predict_proba")


def _thresholded(
    wrapper: Any, inner: Any, threshold: float, pos_label: Any, hints: Hints, import_inner: Importer
) -> Source:
    source, name = import_inner(inner, hints), type(wrapper).__name__
    target, *others = source.model.output.targets
    require(len(target.classes) == 2 and not others, f"{name} needs a model of two classes.")
    positive = int(pos_label is None or pos_label == inner.classes_[1])
    if _reads_probability(wrapper, inner):
        require(
            0 <= threshold <= 1, f"The threshold of this {name}, {threshold}, is no probability."
        )
        model = with_threshold(source.model, threshold, target.classes[positive])
    else:
        n_steps = len(source.decision_steps)
        require(
            target.steps[:n_steps] == source.decision_steps and (n_steps or target.shares_score),
            f"{name} needs a decision function that is one score on the way to the probability.",
        )
        model = _with_score_threshold(source.model, threshold, positive, n_steps)
    return replace(source, model=model, class_indices=None)


def _classifier_in(wrapper: Any) -> Any:
    """Give the wrapped classifier. A fixed threshold around a fitted one needs no fitting."""
    return getattr(wrapper, "estimator_", wrapper.estimator)


def _with_score_threshold(model: Model, threshold: float, positive: int, n_steps: int) -> Model:
    """Let the positive class win from `threshold` up. The first class has the negated score."""
    (target,) = model.output.targets
    cut = math.nextafter(threshold, -math.inf) if positive else -threshold
    note = f"{target.classes[positive]} wins when its score is {threshold} or more"
    target = replace(target, decision=Decision(1, cut, note), decided_after=n_steps)
    return replace(model, output=replace(model.output, targets=(target,)))
