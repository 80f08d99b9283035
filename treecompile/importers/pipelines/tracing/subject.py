"""Runs one step on proxies, and reads what it has made of them."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import FunctionTransformer

from treecompile.importers.hints import SampleKind
from treecompile.importers.pipelines.running import (
    Rows,
    columns_in,
    dtype_for_steps,
    dtype_in,
    name_of,
    quietly,
    transformed,
    values_in,
)
from treecompile.importers.pipelines.terms.arithmetic import Unsupported
from treecompile.importers.pipelines.terms.term import Block, Term, Transform, family
from treecompile.importers.pipelines.tracing import hooks
from treecompile.importers.pipelines.tracing.handlers import HANDLERS
from treecompile.importers.pipelines.tracing.proxy import Proxy, call_with, unwrapped
from treecompile.importers.pipelines.tracing.trace import (
    Call,
    Outcome,
    Table,
    Trace,
    Untraceable,
    retyped,
)
from treecompile.importers.pipelines.tracing.users_code import own_functions, reads_the_clock
from treecompile.importers.subclasses import package_of
from treecompile.ir.arrays import Array

Follow: TypeAlias = Callable[[Any, Block, Rows], Block]


@dataclass(frozen=True)
class Context:
    """What tracing needs from the walk through the pipeline."""

    sample_kind: SampleKind
    is_sketch: bool  # one run will do
    is_followed: Callable[[Any], bool]  # whether a step is known, and so needs no tracing
    follow: Follow


@dataclass(frozen=True)
class Run:
    """A step as terms, over inputs of their own."""

    inputs: list[Term]
    outputs: list[Outcome]
    names: list[Any]  # of the outputs, which are None in an array
    conditions: list[Term]
    row_bounds: set[int]
    reads_size: bool
    reads_dtypes: bool

    @property
    def checks(self) -> list[Term]:
        return [term for term in family(self.inputs) if term.transform.refuses_any]

    def given(self, rows: Any) -> dict[Term, Array]:
        """Pair the inputs with their values in some real rows."""
        return dict(zip(self.inputs, map(values_in, columns_in(dense(rows))), strict=True))


class Subject:
    """A step to trace. Every run is on a copy of it, so that it stays as it was."""

    def __init__(self, step: Any, context: Context) -> None:
        self._step, self._context = step, context
        self._functions = own_functions(step)
        if clock := reads_the_clock(step, self._functions):
            raise Unsupported(f"`{clock}` reads the clock, so its answers change from day to day")

    def plain(self, rows: Any) -> Any:
        """Run it on real rows, with no tracing."""
        return transformed(_copy_of(self._step), rows)

    def traced(self, rows: Any) -> Run:
        trace = Trace(rows.shape[0], HANDLERS, self._context.sample_kind)
        columns = columns_in(dense(rows))
        inputs = [Term.input(at, dtype_in(column)) for at, column in enumerate(columns)]
        trace.values.update(zip(inputs, map(values_in, columns), strict=True))
        table = trace.table(dense(rows).copy(), inputs)
        if sparse.issparse(rows):
            table.real = rows.copy()
        result = self._run_traced(trace, Proxy(table))
        if not isinstance(result, Table):
            raise Unsupported(f"it gives a {name_of(result)} that comes from no traced column")
        if result.tags is None or result.mask is not None:
            raise Unsupported(result.loss or "it drops rows")
        real = dense(result.real)
        if result.row_axis != 0:
            raise Unsupported("it turns rows into columns")
        outputs = [
            trace.confirmed(each, column, "transform") if isinstance(each, Term) else each
            for each, column in zip(
                Table(trace, real, result.tags).outcomes(), columns_in(real), strict=True
            )
        ]
        names = list(real.columns) if isinstance(real, pd.DataFrame) else [None] * len(outputs)
        return Run(
            inputs,
            outputs,
            names,
            trace.conditions,
            trace.row_bounds,
            trace.reads_size,
            trace.reads_dtypes,
        )

    def _run_traced(self, trace: Trace, rows: Proxy) -> Any:
        step = _copy_of(self._step)
        try:
            with quietly(), hooks.hooked(trace, self._functions) as stand_in:
                if isinstance(step, FunctionTransformer) and self._context.is_followed(step):
                    result = stand_in(step.func)(rows, **(step.kw_args or {}))
                else:
                    result = self._with_inner_steps_followed(trace, step).transform(rows)
        except Untraceable:
            result = None
        except Exception as error:  # the step may raise anything, though not on these rows
            trace.failure = trace.failure or f"it cannot be traced ({name_of(error)}: {error})"
        if trace.failure:
            raise Unsupported(trace.failure)
        return unwrapped(result)

    def _with_inner_steps_followed(self, trace: Trace, step: Any) -> Any:
        """Make the fitted steps that a step holds, or inherits from, take proxies."""
        for name, value in list(getattr(step, "__dict__", {}).items()):
            vars(step)[name] = self._followed_in(trace, value)
        if hasattr(step, "__dict__"):
            vars(step)["_sklearn_output_config"] = {"transform": "default"}
        for base in type(step).__mro__[1:]:
            if package_of(base) == "sklearn" and "transform" in vars(base):
                as_base = copy(self._step)
                as_base.__class__ = base
                # The user's `super().transform` then finds this class before the library's.
                between = type(base.__name__, (base,), {})
                between.transform = staticmethod(self._follower(trace, as_base))  # type: ignore[attr-defined]
                step.__class__ = type(name_of(step), (type(step), between), {})
                break
        return step

    def _followed_in(self, trace: Trace, value: Any) -> Any:
        if type(value) is list:
            return [self._followed_in(trace, item) for item in value]
        if type(value) is dict:
            return {key: self._followed_in(trace, item) for key, item in value.items()}
        is_step = hasattr(type(value), "transform") and hasattr(value, "get_params")
        if not is_step:
            return value
        holder = copy(value)
        vars(holder)["transform"] = self._follower(trace, value)
        return holder

    def _follower(self, trace: Trace, inner: Any) -> Callable[[Any], Any]:
        def follow(made: Call, table: Table) -> Table:
            columns = [retyped(term, dtype_for_steps(term.dtype)) for term in table.terms()]
            block = Block(columns, is_sparse=False)
            if isinstance(table.real, np.ndarray):
                block = block.then(Transform("array"), block.dtype)
            was_paused, trace.is_paused = trace.is_paused, True
            try:
                output = self._context.follow(inner, block, lambda: table.real)
            finally:
                trace.is_paused = was_paused
            result = replace(made, real=dense(made.real)).giving(output.columns)
            return Table(trace, made.real, result.tags)

        name = f"{name_of(inner)}.transform"
        return lambda rows: call_with(follow, trace, name, inner.transform, (rows,), {})


def dense(rows: Any) -> Any:
    return rows.toarray() if sparse.issparse(rows) else rows


def _copy_of(step: Any) -> Any:
    try:
        return deepcopy(step)
    except Exception:  # it holds something that cannot be copied, such as a lock
        return copy(step)
