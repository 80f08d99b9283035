"""Follows the columns through the steps of a pipeline, however they are nested."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import compose, pipeline, preprocessing
from sklearn.utils import _safe_indexing

from treecompile.errors import option, require
from treecompile.importers.hints import SampleKind
from treecompile.importers.pipelines.running import Rows, StepFailed, name_of, transformed
from treecompile.importers.pipelines.steps import (
    category_encoders,
    encoders,
    mixing,
    scalers,
    skrub,
)
from treecompile.importers.pipelines.steps.obstacles import Obstacle, reason_against
from treecompile.importers.pipelines.steps.trials import checked
from treecompile.importers.pipelines.terms.arithmetic import Unsupported, computed
from treecompile.importers.pipelines.terms.lookups import constant
from treecompile.importers.pipelines.terms.term import (
    FLOAT64,
    Block,
    Term,
    Transform,
    family,
    float_dtype,
)
from treecompile.importers.pipelines.tracing import Context, traced_step
from treecompile.importers.subclasses import (
    check_predicts_as_its_base,
    comes_from,
    overridden,
    package_of,
)
from treecompile.ir.arrays import Ints

_FOLLOWERS = {**scalers.FOLLOWERS, **encoders.FOLLOWERS, **mixing.FOLLOWERS}
_JOINERS = (pipeline.Pipeline, pipeline.FeatureUnion, compose.ColumnTransformer)
_KNOWN = (*_FOLLOWERS, *_JOINERS, preprocessing.FunctionTransformer)
_WITHOUT_WIDTH = (
    *(preprocessing.FunctionTransformer, preprocessing.Binarizer, preprocessing.Normalizer),
    *(preprocessing.LabelEncoder, pipeline.FeatureUnion),
)
_TRANSFORMING_METHODS = ("transform", "_transform")


def flattened(step: Any) -> list[Any]:
    """List the steps that act on rows to be scored, in order, with nested pipelines opened."""
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return []
    if type(step).__module__.startswith("sklearn.frozen"):
        return flattened(step.estimator)
    if not isinstance(step, pipeline.Pipeline) or overridden(step, _TRANSFORMING_METHODS):
        return [step]
    check_predicts_as_its_base(step)
    return [inner for _, outer in acting_steps(step) for inner in flattened(outer)]


def acting_steps(whole: Any) -> list[tuple[int, Any]]:
    """Number a pipeline's steps, leaving out imbalanced-learn's samplers, which only train."""
    skips_samplers = comes_from("imblearn", whole)
    return [
        (place, step)
        for place, (_, step) in enumerate(whole.steps)
        if not (skips_samplers and hasattr(step, "fit_resample"))
    ]


def first_fitted(steps: Sequence[Any]) -> Any:
    """Find the step that knows the number and the names of the raw columns, if one does."""
    for step in steps:
        if isinstance(step, pipeline.FeatureUnion):
            branches = (first_fitted(flattened(branch)) for _, branch in step.transformer_list)
            return next((first for first in branches if first is not None), None)
        if hasattr(step, "n_features_in_"):
            return step
        if not _keeps_columns(step):
            return None
    return None


def is_followed(step: Any) -> bool:
    """Tell whether a step is read from its fitted attributes, and so needs no tracing."""
    is_known = (
        isinstance(step, _KNOWN)
        or comes_from("category_encoders", step)
        or (comes_from("skrub", step) and hasattr(step, "all_processing_steps_"))
    )
    return is_known and not overridden(step, _TRANSFORMING_METHODS)


class Walk:
    """One pass through a pipeline. It goes on past an obstacle, so as to find them all."""

    def __init__(self, sample_kind: SampleKind, *, is_sketch: bool) -> None:
        self._sample_kind, self._is_sketch = sample_kind, is_sketch
        self._has_sample = sample_kind != "none"
        self._place = 0
        self._obstacles: list[Obstacle] = []
        self._lost: dict[Term, list[Obstacle]] = {}  # these matter only if something reads them
        self._taken: set[Term] = set()  # by steps that could not be followed

    def through_all(self, steps: Iterable[tuple[int, Any]], block: Block, rows: Rows) -> Block:
        """Follow steps, each with its place in the outermost pipeline."""
        for self._place, step in steps:
            block, rows = self._follow(step, block, rows), _after(step, rows)
        return block

    def obstacles(self, last: Block) -> list[Obstacle]:
        """List what cannot be compiled, given the block that the estimator takes."""
        found, taken = list(self._obstacles), {*self._taken, *last.columns}
        for term, obstacles in self._lost.items():
            if any(each in taken or each.transform.refuses_any for each in family([term])):
                found += obstacles
        return found

    def _through(self, step: Any, block: Block, rows: Rows) -> Block:
        return self.through_all([(self._place, each) for each in flattened(step)], block, rows)

    def _follow(self, step: Any, block: Block, rows: Rows) -> Block:
        width = getattr(step, "n_features_in_", None)
        if self._obstacles and width not in (None, len(block.columns)):
            self._taken.update(block.columns)
            block = _unknown_block(width)
        try:
            return self._by_kind(step, block, rows)
        except Unsupported as problem:
            reasons = str(problem).splitlines()
            self._obstacles += [Obstacle(self._place, step, reason) for reason in reasons]
        except StepFailed:
            if not self._obstacles:  # after an obstacle, a failure may be only its echo
                raise
        except (AttributeError, LookupError, TypeError) as error:  # from a release we do not know
            reason = f"its fitted state cannot be read ({name_of(error)}: {error})"
            self._obstacles.append(Obstacle(self._place, step, reason))
        self._taken.update(block.columns)
        return _unknown_block(1)

    def _by_kind(self, step: Any, block: Block, rows: Rows) -> Block:
        if not is_followed(step):
            if package_of(type(step)) in ("sklearn", "skrub") and not isinstance(step, _KNOWN):
                raise Unsupported(reason_against(step))
            return self._traced(step, block, rows)
        _check_fitted(step, block)
        if isinstance(step, compose.ColumnTransformer):
            return self._column_transformer(step, block, rows)
        if isinstance(step, pipeline.FeatureUnion):
            branches = [(name, branch, block, rows) for name, branch in step.transformer_list]
            return self._side_by_side(step, branches)
        if isinstance(step, preprocessing.FunctionTransformer):
            return self._function(step, block, rows)
        if comes_from("category_encoders", step):
            return category_encoders.encoder(step, block)
        if comes_from("skrub", step):
            return skrub.table_vectorizer(step, block, partial(self._inside, rows=_no_rows))
        follower = next(_FOLLOWERS[base] for base in type(step).__mro__ if base in _FOLLOWERS)
        return follower(step, block)

    def _inside(self, step: Any, block: Block, rows: Rows) -> Block:
        """Follow a step that another one calls. An obstacle in it is the caller's."""
        inner = Walk(self._sample_kind, is_sketch=self._is_sketch)
        output = inner._through(step, block, rows)
        if obstacles := inner.obstacles(output):
            raise Unsupported("; ".join(f"in its {name_of(o.step)}, {o.reason}" for o in obstacles))
        return output

    def _function(self, step: Any, block: Block, rows: Rows) -> Block:
        if step.validate:
            block = checked(step, block)
            rows = _after(
                preprocessing.FunctionTransformer(validate=True, accept_sparse=True), rows
            )
        if step.func is None:
            return block
        is_one_ufunc = isinstance(step.func, np.ufunc) and step.func.nin == 1 and not step.kw_args
        if not is_one_ufunc or (self._has_sample and not block.is_sparse):
            return self._traced(step, block, rows)
        if not hasattr(step, "feature_names_in_"):  # only a frame's columns keep their own dtypes
            block = block.then(Transform(name_of(step)), block.dtype)
        name = step.func.__name__
        columns = [computed(name, [column], float_dtype(column.dtype)) for column in block.columns]
        return Block(columns, block.is_sparse)

    def _traced(self, step: Any, block: Block, rows: Rows) -> Block:
        try:
            given = rows()
            if not (isinstance(given, pd.DataFrame | pd.Series | np.ndarray) or issparse(given)):
                package = package_of(type(given))
                raise Unsupported(
                    f"it takes a {name_of(given)} of {package}, which cannot be traced"
                )
            if self._obstacles:
                self._taken.update(block.columns)
                block = _unknown_block(1 if given.ndim == 1 else given.shape[1])
            context = Context(self._sample_kind, self._is_sketch, is_followed, self._inside)
            output = traced_step(step, block, given, context)
        except StepFailed as failure:
            advice = (
                "The sample must hold rows that the pipeline takes, in their own dtypes."
                if self._has_sample
                else f"To trace {name_of(step)}, give some real rows with {option('sample')}."
            )
            raise StepFailed(f"{str(failure).rstrip('.')}. {advice}") from failure
        for term in output.columns:
            if term.transform.obstacle:
                self._lost[term] = [
                    Obstacle(self._place, step, reason)
                    for reason in term.transform.obstacle.splitlines()
                ]
        return output

    def _column_transformer(self, step: Any, block: Block, rows: Rows) -> Block:
        if not hasattr(step, "feature_names_in_"):  # the columns of an array share a dtype
            block = block.then(Transform(name_of(step)), block.dtype)
        branches = [
            (name, branch, block.take(_positions(step, chosen)), _chosen_rows(rows, chosen))
            for name, branch, chosen in step.transformers_
        ]
        return Block(self._side_by_side(step, branches).columns, step.sparse_output_)

    def _side_by_side(self, step: Any, branches: Sequence[tuple[str, Any, Block, Rows]]) -> Block:
        weights, outputs = step.transformer_weights or {}, []
        for name, branch, block, rows in branches:
            if branch != "drop" and block.columns:
                output = self._through(branch, block, rows)
                is_weighted = weights.get(name) is not None
                outputs.append(scalers.weighted(output, weights[name]) if is_weighted else output)
        columns = [column for output in outputs for column in output.columns]
        return Block(columns, any(output.is_sparse for output in outputs))


def _check_fitted(step: Any, block: Block) -> None:
    width = getattr(step, "n_features_in_", None)
    require(
        width is not None or isinstance(step, _WITHOUT_WIDTH),
        f"The pipeline's {name_of(step)} is not fitted. Call fit first.",
    )
    require(
        width in (None, len(block.columns)),
        f"The pipeline's {name_of(step)} takes {width} columns, but is given {len(block.columns)}.",
    )


def _keeps_columns(step: Any) -> bool:
    """Tell whether a step that holds no fitted state gives a column for each that it takes."""
    if isinstance(step, preprocessing.FunctionTransformer):
        return step.func is None or isinstance(step.func, np.ufunc)
    return isinstance(step, tuple(_FOLLOWERS))


def _positions(step: Any, chosen: Any) -> Ints:
    positions = np.arange(step.n_features_in_)
    if isinstance(chosen, slice):
        by_name = isinstance(chosen.start, str) or isinstance(chosen.stop, str)
    else:
        chosen = np.atleast_1d(chosen).tolist()
        by_name = any(isinstance(item, str) for item in chosen)
    if by_name:
        return pd.Series(positions, step.feature_names_in_).loc[chosen].to_numpy()
    return positions[chosen]


def _after(step: Any, rows: Rows) -> Rows:
    return cache(lambda: transformed(step, rows()))


def _chosen_rows(rows: Rows, chosen: Any) -> Rows:
    return cache(lambda: _safe_indexing(rows(), chosen, axis=1))


def _no_rows() -> Any:
    raise Unsupported("it cannot be traced inside a TableVectorizer")


def _unknown_block(width: int) -> Block:
    """Stand in for the output of a step that cannot be compiled."""
    return Block([constant(np.nan, FLOAT64) for _ in range(width)], is_sparse=False)
