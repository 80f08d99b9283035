"""Isolation forests, as classifiers whose raw score is the normalised mean path length."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.ensemble._iforest import _average_path_length

from treecompile.importers.hints import Hints
from treecompile.importers.sklearn.features import tree_features
from treecompile.importers.sklearn.library import make_source
from treecompile.importers.sklearn.trees import members, tree_draft
from treecompile.importers.source import Source
from treecompile.ir import Decision, Draft, Forest, Output, Target
from treecompile.ir.arrays import Floats
from treecompile.ir.doubles import last_failing

_OUTLIER, _INLIER = -1, 1


def from_isolation_forest(estimator: Any, hints: Hints) -> Source:
    forest = _path_lengths(estimator, hints)
    classes, decision = hints.labels((_OUTLIER, _INLIER)), _decision(estimator.offset_)
    targets = (Target.linked("target", classes, link="isolation", decision=decision),)
    usual_total = forest.n_trees * _average_path_length([estimator.max_samples_]).item()
    # Trees of one row have no paths, and the library then takes every row for an average one.
    output = Output(targets, divisor=usual_total) if usual_total else Output(targets, start=(1,))

    def probabilities(outermost: Any, data: Any) -> Floats:
        anomaly = -outermost.score_samples(data)
        return np.column_stack([anomaly, 1 - anomaly])

    return replace(
        make_source(estimator, hints, tree_features(estimator, hints), forest, output),
        outputs=probabilities,
        class_indices=lambda outermost, data: (outermost.predict(data) == _INLIER).astype(np.int64),
    )


def _path_lengths(estimator: Any, hints: Hints) -> Forest:
    drafts = []
    for member, drawn in zip(members(estimator), estimator.estimators_features_, strict=True):
        tree = member.tree_
        # The order of these operations is the library's. Its depths count from one.
        lengths = tree.compute_node_depths() + _average_path_length(tree.n_node_samples) - 1.0
        # Trees that draw as many columns as there are get them all, in their first order.
        columns = drawn if len(drawn) < estimator.n_features_in_ else None
        drafts.append(tree_draft(member, lengths[:, None], columns=columns))
    # The impurities are those of a random target.
    draft = replace(Draft.join(drafts), impurity=None, criterion=None)
    if hints.sparse:  # the walk over sparse rows only compares, so NaN fails every `<=`
        draft = replace(draft, missing_right=np.ones_like(draft.missing_right))
    return draft.finish()


def _decision(offset: float) -> Decision:
    cut = last_failing(lambda raw: -(2**-raw) >= offset, np.array([-1.0]), np.array([np.inf]))
    return Decision(1, cut.item(), f"a row is an outlier at an anomaly score above {-offset}")
