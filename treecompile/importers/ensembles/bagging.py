"""Bagging over any model: the mean of members that each read some of the columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from treecompile.importers.ensembles.members import Ensemble, Part, Steps, among_all_classes, fitted
from treecompile.importers.hints import Hints
from treecompile.importers.source import Importer, Source
from treecompile.ir.program.steps import WeightedMean


def from_bagging(wrapper: Any, hints: Hints, import_inner: Importer) -> Source:
    estimators = fitted(wrapper, "estimators_")
    headings = getattr(wrapper, "feature_names_in_", None)
    order, positional = hints.names(headings, wrapper.n_features_in_)
    parts, names = [], []
    for estimator, drawn in zip(estimators, wrapper.estimators_features_, strict=True):
        # A column may be drawn twice, so a member's own names are its positions.
        name_of = {f"column {place}": order[column] for place, column in enumerate(drawn)}
        own = replace(hints, feature_names=list(name_of), sample=_sample_of(hints, order, drawn))
        parts.append(Part.of(estimator, own, import_inner))
        names.append([name_of[name] for name in parts[-1].source.model.feature_names])
    ensemble, mean = Ensemble(wrapper, parts, names, order), WeightedMean((1.0,) * len(parts))
    classes = hints.labels(wrapper.classes_) if hasattr(wrapper, "classes_") else ()
    each = [part.steps_for("predict") for part in parts]
    details: dict[str, Any] = {}
    if classes:
        each = list(map(partial(_probability_steps, len(classes)), parts))
        decisions = ensemble.each([part.steps_for("decision_function") for part in parts])
        details["decision_steps"] = (*decisions, mean)
    source = ensemble.source(
        ensemble.target(classes, (*ensemble.each(each), mean)),
        to_input=partial(_as_input, headings, hints.sparse),
        from_sample=None,
        category_columns={},
        integer_columns=(),
        read_columns=None,
        **details,
    )
    return replace(source, model=replace(source.model, positional=positional))


def _probability_steps(n_classes: int, part: Part) -> Steps:
    method = "predict_proba" if hasattr(part.estimator, "predict_proba") else "predict"
    # A member's rows may have lacked some classes.
    return part.steps_for(method) + among_all_classes(part.estimator.classes_, range(n_classes))


def _sample_of(hints: Hints, order: Sequence[str], drawn: Any) -> Any:
    """Give the rows of the sample as a member gets them: an array of the columns that it drew."""
    sample = hints.sample
    if isinstance(sample, pd.DataFrame):
        has_names = set(order) <= set(sample.columns)
        sample = (sample[list(order)] if has_names else sample).to_numpy()
    return None if sample is None or sample.shape[1] != len(order) else sample[:, drawn]


def _as_input(headings: Any, is_sparse: bool, frame: pd.DataFrame) -> Any:
    if is_sparse:
        from scipy.sparse import csr_matrix  # scikit-learn depends on it

        return csr_matrix(frame.to_numpy(np.float64))
    return frame.to_numpy() if headings is None else frame.set_axis(headings, axis=1)
