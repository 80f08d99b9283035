"""Runs a pipeline's own code on rows, and reads what it gives."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError
from treecompile.importers.pipelines.terms.dates import DATE, DURATION, as_microseconds, as_seconds
from treecompile.importers.pipelines.terms.term import FLOAT64, OBJECT, Dtype, Term, Transform
from treecompile.ir.arrays import Array

# Gives some real rows as they reach a step. They are made only for a step that needs them.
Rows: TypeAlias = Callable[[], Any]

_DATES = ("datetime64", "datetime", "date")
_NUMBERS = ("integer", "floating", "boolean", "mixed-integer-float", "decimal", "empty")


class StepFailed(TreecompileError):
    """A step raised on the rows that it was given."""


def name_of(step: object) -> str:
    return type(step).__name__


@contextmanager
def quietly() -> Iterator[None]:
    """Silence the warnings about values that are odd on purpose."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


def transformed(step: Any, data: Any) -> Any:
    """Run a step on a copy of the rows, since some steps change their input."""
    try:
        with quietly():
            output = step.transform(data.copy() if hasattr(data, "copy") else data)
    except Exception as error:  # the step may raise anything
        raise StepFailed(
            f"The pipeline's {name_of(step)} raised {type(error).__name__}: {error}"
        ) from error
    return output


def columns_in(table: Any) -> list[Any]:
    """Split a frame, a series or an array into its columns."""
    if isinstance(table, pd.DataFrame):
        return [column for _, column in table.items()]
    if isinstance(table, pd.Series):
        return [table]
    return list(np.asarray(table).reshape(len(table), -1).T)


def values_in(column: Any) -> Array:
    """Give a real column as the values of a term: doubles, or objects where there is text."""
    kind = column.dtype.kind
    if isinstance(column.dtype, pd.StringDtype) and not column.array.isna().all():
        return column.array.to_numpy(object, na_value=np.nan)
    if kind in "OUST":
        column = pd.Series(np.asarray(column, object), dtype=object)
        inferred = pd.api.types.infer_dtype(column)
        if inferred in _DATES:
            return values_in(pd.to_datetime(column, utc=True).dt.tz_localize(None))
        if inferred not in _NUMBERS:
            return np.array([np.nan if cell is pd.NA else cell for cell in column], object)
    if kind == "M":
        if getattr(column.dtype, "tz", None) is not None:
            return as_seconds(column.dt.tz_localize(None))
        return as_seconds(column)
    if kind == "m":
        return as_microseconds(column)
    if kind in "biuf" and isinstance(column.dtype, np.dtype):
        return np.array(getattr(column, "values", column), np.float64)
    return column.to_numpy(np.float64, na_value=np.nan, copy=True)


def dtype_in(column: Any) -> Dtype:
    """Give the numpy dtype that stands for a real column's."""
    dtype = column.dtype
    if dtype.kind in "biuf":
        return np.dtype(getattr(dtype, "numpy_dtype", dtype))
    if dtype.kind in "Mm":
        return DATE if dtype.kind == "M" else DURATION
    return DATE if holds_dates(column) else OBJECT


def holds_dates(column: Any) -> bool:
    return pd.api.types.infer_dtype(column) in _DATES


def named(term: Term, name: Any, step_name: str) -> Term:
    """Make a term the output of a step, under the heading that it has there."""
    column = term.then(Transform(step_name), dtype_for_steps(term.dtype))
    column.name = name if isinstance(name, str) and not column.is_raw else ""
    return column


def dtype_for_steps(dtype: Dtype) -> Dtype:
    """Give the dtype in which scikit-learn's steps would compute with a column."""
    return dtype if dtype.kind in "biuf" else FLOAT64
