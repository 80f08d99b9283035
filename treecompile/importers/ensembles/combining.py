"""Voting, stacking and one-vs-rest: members that read the same table, and one answer from them."""

from typing import Any

import numpy as np

from treecompile.errors import require
from treecompile.importers.ensembles.members import Ensemble, Part, Steps, fitted, import_parts
from treecompile.importers.hints import Hints
from treecompile.importers.source import Importer, Source
from treecompile.ir import Decision, Label, Target
from treecompile.ir.output import link_steps
from treecompile.ir.program.steps import (
    Complement,
    Linear,
    Member,
    Members,
    Normalise,
    Vote,
    WeightedMean,
)

_LOGISTIC_MODELS = {"LogisticRegression"}
_LINEAR_MODELS = {"LinearModel", "_RidgeClassifierMixin"}


def from_voting_classifier(wrapper: Any, hints: Hints, import_inner: Importer) -> Source:
    """Hard voting has no probabilities of its own, so ours are each class's share of the votes."""
    is_soft = wrapper.voting == "soft"
    ensemble, steps = _vote(wrapper, "predict_proba" if is_soft else "predict", hints, import_inner)
    target = ensemble.target(hints.labels(wrapper.classes_), steps)
    return ensemble.source(target, has_outputs=is_soft)


def from_voting_regressor(wrapper: Any, hints: Hints, import_inner: Importer) -> Source:
    ensemble, steps = _vote(wrapper, "predict", hints, import_inner)
    return ensemble.source(ensemble.target((), steps))


def _vote(
    wrapper: Any, method: str, hints: Hints, import_inner: Importer
) -> tuple[Ensemble, Steps]:
    parts = import_parts(fitted(wrapper, "estimators_"), hints, import_inner)
    ensemble, weights = Ensemble(wrapper, parts), wrapper._weights_not_none or [1] * len(parts)
    steps = ensemble.each([part.steps_for(method) for part in parts])
    return ensemble, (*steps, WeightedMean(tuple(map(float, weights))))


def from_stacking(wrapper: Any, hints: Hints, import_inner: Importer) -> Source:
    final, name = fitted(wrapper, "final_estimator_"), type(wrapper).__name__
    kinds = {base.__name__ for base in type(final).__mro__}
    require(
        kinds & (_LOGISTIC_MODELS | _LINEAR_MODELS),
        f"This {name} ends in a {type(final).__name__}. Stacking can be compiled only under a "
        "linear or logistic model, such as the default final_estimator.",
    )
    require(
        not wrapper.passthrough,
        f"This {name} has passthrough=True, so its final model reads the columns too, which "
        "cannot be compiled. Fit it with passthrough=False.",
    )
    methods = [method for method in wrapper.stack_method_ if method]
    parts = import_parts(wrapper.estimators_, hints, import_inner)
    parts = list(map(_for_stacking, parts, methods))
    ensemble = Ensemble(wrapper, parts)
    weights = np.atleast_2d(final.coef_)
    intercepts = np.broadcast_to(final.intercept_, len(weights))
    steps = (
        *ensemble.each(list(map(_stacked_steps, parts, methods))),
        Linear(tuple(map(tuple, weights.tolist())), tuple(intercepts.tolist())),
    )
    if not hasattr(final, "classes_"):
        return ensemble.source(ensemble.target((), steps))
    classes, is_logistic = hints.labels(wrapper.classes_), bool(kinds & _LOGISTIC_MODELS)
    decision = Decision(1, 0.0) if len(classes) == 2 else None
    probabilities: Steps = (Vote(len(classes), decision),)
    if is_logistic:
        probabilities = link_steps("logistic" if decision else "softmax", 1, bool(decision))
    target = ensemble.target(classes, steps, probabilities, decision)
    return ensemble.source(target, decision_steps=steps, has_outputs=is_logistic)


def _for_stacking(part: Part, method: str) -> Part:
    return part.for_second_class() if method == "predict_proba" else part


def _stacked_steps(part: Part, method: str) -> Steps:
    n_classes = len(part.target.classes)
    if method == "predict" and n_classes:  # the final model reads the number of the class
        return (*part.steps_for(method), Linear((tuple(map(float, range(n_classes))),), (0.0,)))
    return part.score_steps(method)


def from_one_vs_rest(wrapper: Any, hints: Hints, import_inner: Importer) -> Source:
    parts = import_parts(fitted(wrapper, "estimators_"), hints, import_inner)
    require(parts[0].target.classes, "OneVsRestClassifier can be compiled only over classifiers.")
    parts = [part.for_second_class() for part in parts]
    ensemble = Ensemble(wrapper, parts)
    deciding, later = zip(*map(_split_at_decision, parts), strict=True)
    decision = Decision(1, 0.0 if parts[0].has_decision_function else 0.5)
    if wrapper.multilabel_:
        targets = []
        for index, part in enumerate(parts):
            first = ensemble.joined.raw_steps(index) + deciding[index]
            steps = (*first, *later[index], Complement())
            name = f"target_{index}"
            targets.append(Target(name, (0, 1), part.target.n_raw, steps, decision, len(first)))
        return ensemble.source(*targets, class_indices=_predicted_flags)
    classes: tuple[Label, ...] = hints.labels(wrapper.classes_)
    first = ensemble.each(deciding)
    if len(parts) == 1:
        target = ensemble.target(classes, first, (*later[0], Complement()), decision)
    else:
        each = Members(tuple(Member(k, k + 1, steps) for k, steps in enumerate(later)))
        target = ensemble.target(classes, first, (each, Normalise(0.0)))
    return ensemble.source(target, decision_steps=first)


def _split_at_decision(part: Part) -> tuple[Steps, Steps]:
    """Divide the steps to a member's probability at the score that one-vs-rest compares."""
    steps = part.score_steps("predict_proba")
    deciding = part.steps_for("decision_function") if part.has_decision_function else steps
    require(
        steps[: len(deciding)] == deciding,
        f"OneVsRestClassifier cannot be compiled over {type(part.estimator).__name__}, whose "
        "probability does not follow from its decision function.",
    )
    return deciding, steps[len(deciding) :]


def _predicted_flags(estimator: Any, data: Any) -> Any:
    flags = estimator.predict(data)
    return flags.toarray() if hasattr(flags, "toarray") else flags
