"""Follows each column through the steps of a pipeline, however they are nested."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import compose, feature_selection, impute, pipeline, preprocessing

from treecompile.errors import TreecompileError, require
from treecompile.importers.pipelines import discrete_steps, numeric_steps
from treecompile.importers.pipelines.columns import Block, Operation
from treecompile.importers.pipelines.trials import name_of
from treecompile.ir.arrays import Ints

_PREDICTING_METHODS = ("transform", "_transform", "predict", "predict_proba")
_STATELESS = (preprocessing.FunctionTransformer, preprocessing.Binarizer, pipeline.FeatureUnion)


def flattened(step: Any) -> list[Any]:
    """The steps that do something, in order, with nested pipelines opened."""
    if step is None or step == "passthrough":
        return []
    if type(step).__module__.startswith("sklearn.frozen"):
        return flattened(step.estimator)
    if not isinstance(step, pipeline.Pipeline):
        return [step]
    _check_unchanged(step, pipeline.Pipeline)
    return [inner for _, outer in step.steps for inner in flattened(outer)]


def first_fitted(steps: Sequence[Any]) -> Any:
    """The step that knows the number and names of the raw columns, or None."""
    for step in steps:
        if isinstance(step, pipeline.FeatureUnion):
            branches = (first_fitted(flattened(branch)) for _, branch in step.transformer_list)
            step = next((first for first in branches if first is not None), None)
        if hasattr(step, "n_features_in_"):
            return step
    return None


def through(steps: Iterable[Any], block: Block) -> Block:
    for step in steps:
        block = _follower(step)(step, block)
    return block


def _follower(step: Any) -> Callable[[Any, Block], Block]:
    known = next((base for base in type(step).__mro__ if base in _FOLLOWERS), None)
    if known is None:
        raise TreecompileError(
            f"The pipeline's {name_of(step)} cannot be folded into the trees. Scalers, "
            "SimpleImputer, encoders, KBinsDiscretizer, monotone functions and selectors can. "
            "Load the steps after it, and give them its output."
        )
    _check_unchanged(step, known)
    return partial(_follow, _FOLLOWERS[known])


def _follow(follower: Callable[[Any, Block], Block], step: Any, block: Block) -> Block:
    width = getattr(step, "n_features_in_", None)
    require(
        width is not None or isinstance(step, _STATELESS),
        f"The pipeline's {name_of(step)} is not fitted. Call fit first.",
    )
    require(
        width in (None, len(block.columns)),
        f"The pipeline's {name_of(step)} takes {width} columns, but is given {len(block.columns)}.",
    )
    return follower(step, block)


def _check_unchanged(step: Any, known: type) -> None:
    for method in _PREDICTING_METHODS:
        owner = next((base for base in type(step).__mro__ if method in vars(base)), known)
        require(
            owner.__module__.startswith("sklearn."),
            f"{name_of(step)} overrides the {method} of {known.__name__}, so what it does is "
            "unknown and it cannot be folded into the trees.",
        )


def _column_transformer(step: Any, block: Block) -> Block:
    if not hasattr(step, "feature_names_in_"):  # the columns of an array share a dtype
        block = block.then(Operation(name_of(step)), block.dtype)
    branches = [
        (name, branch, block.take(_positions(step, selection)))
        for name, branch, selection in step.transformers_
    ]
    return Block(_side_by_side(step, branches).columns, step.sparse_output_)


def _positions(step: Any, selection: Any) -> Ints:
    positions = np.arange(step.n_features_in_)
    if isinstance(selection, slice):
        by_name = isinstance(selection.start, str) or isinstance(selection.stop, str)
    else:
        selection = np.atleast_1d(selection).tolist()
        by_name = any(isinstance(item, str) for item in selection)
    if by_name:
        return pd.Series(positions, step.feature_names_in_).loc[selection].to_numpy()
    return positions[selection]


def _union(step: Any, block: Block) -> Block:
    return _side_by_side(step, [(name, branch, block) for name, branch in step.transformer_list])


def _side_by_side(step: Any, branches: Sequence[tuple[str, Any, Block]]) -> Block:
    weights, outputs = step.transformer_weights or {}, []
    for name, branch, block in branches:
        if branch != "drop" and block.columns:
            output = through(flattened(branch), block)
            is_weighted = weights.get(name) is not None
            outputs.append(numeric_steps.weighted(output, weights[name]) if is_weighted else output)
    columns = [column for output in outputs for column in output.columns]
    return Block(columns, any(output.is_sparse for output in outputs))


_FOLLOWERS: dict[type, Callable[[Any, Block], Block]] = {
    compose.ColumnTransformer: _column_transformer,
    pipeline.FeatureUnion: _union,
    **{
        kind: partial(numeric_steps.monotone, attributes=attributes)
        for kind, attributes in numeric_steps.MONOTONE_STEPS.items()
    },
    preprocessing.PowerTransformer: numeric_steps.power,
    preprocessing.KBinsDiscretizer: numeric_steps.bins,
    preprocessing.FunctionTransformer: numeric_steps.function,
    preprocessing.OneHotEncoder: discrete_steps.encoder,
    preprocessing.OrdinalEncoder: discrete_steps.encoder,
    preprocessing.TargetEncoder: discrete_steps.encoder,
    impute.SimpleImputer: discrete_steps.imputer,
    impute.MissingIndicator: discrete_steps.indicator,
    feature_selection.SelectorMixin: discrete_steps.selector,
}
