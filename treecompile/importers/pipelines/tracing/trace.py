"""One traced run: tables of real values, each with a twin that says which term every cell is.

The twin has the same shape and labels, and holds tags. So pandas and numpy themselves work out
what picking, joining or reshaping does to the columns, when the same call is made on both.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Protocol, TypeAlias

import numpy as np
import pandas as pd

from treecompile.importers.hints import SampleKind
from treecompile.importers.pipelines.running import columns_in, dtype_in, values_in
from treecompile.importers.pipelines.terms.arithmetic import Unsupported
from treecompile.importers.pipelines.terms.lookups import constant
from treecompile.importers.pipelines.terms.term import (
    Dtype,
    Term,
    Transform,
    evaluate,
    lineage,
    same_values,
)
from treecompile.importers.pipelines.tracing.reasons import past
from treecompile.ir.arrays import Array, Floats
from treecompile.ir.limits import Limit

TRACED_COLUMNS = Limit(20_000, "columns computed by one traced step", "Compute fewer")
PANDAS = (pd.DataFrame, pd.Series)
# A column is a term, or else the reason why its trace was lost.
Outcome: TypeAlias = Term | Unsupported


class Untraceable(BaseException):
    """Ends a run. It is no Exception, so that the traced code does not catch it."""


class Signatures:
    """Numbers terms, so that equal expressions get equal numbers, in any run of one step."""

    def __init__(self) -> None:
        self._numbers: dict[Any, int] = {}
        self._of: dict[Term, int] = {}
        self.false: set[int] = set()  # tests to take as false, and so choices to see through

    def of(self, term: Term) -> int:
        for part in lineage([term], self._of):
            transform, operands = part.transform, [self._of[each] for each in part.operands]
            if operands and transform.role in ("copies", "reads"):
                self._of[part] = operands[0]
            elif transform.role == "chooses" and operands[0] in self.false:
                self._of[part] = operands[2]
            else:
                key = transform.name, transform.settings, tuple(operands) or part.inputs
                self._of[part] = self._numbers.setdefault(key, len(self._numbers))
        return self._of[term]

    def take_as_false(self, test: Term) -> None:
        self.false.add(self.of(test))


class CellRun(Protocol):
    """One run of a function of single cells, for which whole columns stand in."""

    def decide(self, test: Term) -> bool:
        """Choose the branch that this run takes."""

    def operate(self, name: str, function: Any, operands: Sequence[Any]) -> Any:
        """Apply one of Python's operators, which the ufunc of this name stands for."""


class Trace:
    """A tag of `n_rows * (k + 1) + r` is row r of term k. A negative one numbers a loss.

    Any other, such as NaN, marks a cell that came from no traced column.
    """

    def __init__(
        self, n_rows: int, handlers: Mapping[str, Callable[..., Any]], sample_kind: SampleKind
    ) -> None:
        self.n_rows, self.handlers, self.sample_kind = n_rows, handlers, sample_kind
        self.has_real_rows = sample_kind != "none"
        self.values: dict[Term, Array] = {}  # the real ones
        self.conditions: list[Term] = []  # tests of which the step asked if any row passes
        self.row_bounds: set[int] = set()  # counts of rows past which it may take another course
        self.reads_size = self.reads_dtypes = False
        self.fixed_categories: set[Term] = set()  # whose categories do not depend on the rows
        self.signatures = Signatures()
        self.failure = ""
        self.is_paused = False  # while the real call runs
        self.cell: CellRun | None = None  # inside a function of single cells
        self._terms: list[Term] = []
        self._places: dict[Term, int] = {}
        self._losses: list[str] = []

    def stop(self, reason: str) -> NoReturn:
        self.failure = self.failure or reason
        raise Untraceable

    def table(self, real: Any, outcomes: Iterable[Outcome], row_axis: int = 0) -> Table:
        """Pair a real table with what each of its columns is."""
        lanes = np.array([self._tags(each) for each in outcomes]).reshape(-1, self.n_rows).T
        shape = np.moveaxis(np.empty(real.shape, bool), row_axis, 0).shape
        return Table(self, real, like(real, np.moveaxis(lanes.reshape(shape), 0, row_axis).copy()))

    def lose(self, real: Any, reason: str) -> Any:
        """Keep a real result going, with the reason why nothing may be made of it."""
        if real is None:
            return None
        if isinstance(real, (*PANDAS, np.ndarray)) and real.shape[:1] == (self.n_rows,):
            return Table(self, real, like(real, np.full(real.shape, self.loss_tag(reason))))
        return Table(self, real, None, loss=reason)

    def loss_tag(self, reason: str) -> float:
        if reason not in self._losses:
            self._losses.append(reason)
        return -1.0 - self._losses.index(reason)

    def confirmed(self, term: Term, column: Any, name: str) -> Outcome:
        """Give a new term if it has the values of the real column, as it should."""
        ours, real = self.value(term), values_in(column)
        is_same = same_values(ours, real)
        if not is_same.all() and ours.dtype == real.dtype != object and self._may_round(term):
            is_same |= np.isclose(ours, real, rtol=1e-5, atol=1e-5 * np.nanmax(np.abs(ours)))
        if is_same.all():
            self.values[term] = real
            return term
        if (dtype := dtype_in(column)).kind in "iu" and term.transform.takes_numbers:
            return Unsupported(f"`{name}` overflows {dtype}, or divides it by zero")
        return Unsupported(f"`{name}` gives values that cannot be reproduced")

    def value(self, term: Term) -> Array:
        return evaluate([term], self.values)[0]

    def read(self, tags: Floats, column: Any) -> Outcome:
        """Tell which term a column of tags stands for, in the dtype of the real column."""
        if (tags < 0).any():
            reasons = (self._losses[int(-1 - tag)] for tag in np.unique(tags[tags < 0]))
            return Unsupported("\n".join(reasons))
        if not (tags >= self.n_rows).any():
            return uniform(column)
        if tags[0] % self.n_rows or not np.array_equal(tags, tags[0] + np.arange(self.n_rows)):
            return Unsupported("it treats rows by their position")
        return retyped(self._terms[int(tags[0]) // self.n_rows - 1], dtype_in(column))

    def _may_round(self, term: Term) -> bool:
        return any(t.transform.error or t.transform.wobble for t in lineage([term], self.values))

    def _tags(self, outcome: Outcome) -> Floats:
        if isinstance(outcome, Unsupported):
            return np.full(self.n_rows, self.loss_tag(str(outcome)))
        if outcome not in self._places:
            self._places[outcome] = len(self._terms)
            self._terms.append(outcome)
            if len(self._terms) > TRACED_COLUMNS.most:
                self.stop(past(TRACED_COLUMNS))
        return self.n_rows * (self._places[outcome] + 1) + np.arange(self.n_rows, dtype=np.float64)


@dataclass(eq=False)
class Table:
    """A frame, a series or an array in a traced step. Without tags it is opaque, like a mean."""

    trace: Trace
    real: Any
    tags: Any
    mask: Table | None = None  # the step picked only these rows, though all are kept here
    loss: str = ""  # why it is opaque
    extreme: tuple[str, Table] | None = None  # if it is just the "min" or "max" of a table
    owner: Table | None = None  # the frame whose own series it is, as before pandas 3
    dummies: dict[str, Any] | None = None  # by prefix, the columns that its dummies were made of

    @property
    def row_axis(self) -> int:
        n_rows, tags = self.trace.n_rows, np.asarray(self.tags)
        axes = [axis for axis, size in enumerate(tags.shape) if size == n_rows]
        if not axes or (isinstance(self.real, PANDAS) and axes[0] != 0):
            raise Unsupported("it treats rows by their position")
        if len(axes) > 1 and tags.ndim == 2 and tags[0, 1] == tags[0, 0] + 1:
            return 1
        return axes[0]

    def outcomes(self) -> list[Outcome]:
        """Tell what each column is."""
        axis = self.row_axis
        lanes = np.moveaxis(np.asarray(self.tags, float), axis, 0).reshape(self.trace.n_rows, -1)
        pairs = zip(lanes.T, real_columns(self.real, axis), strict=True)
        return [self.trace.read(tags, column) for tags, column in pairs]

    def terms(self) -> list[Term]:
        return traced_only(self.outcomes())

    def term(self) -> Term:
        """Give the term of a table that must have just one column."""
        first, *others = self.terms()
        if others:
            raise Unsupported("it takes several columns for one")
        return first


@dataclass(frozen=True)
class Call:
    """A call on traced tables, which has already been made on the real ones."""

    trace: Trace
    name: str
    function: Callable[..., Any]
    real: Any  # its result
    mask: Table | None = None

    def as_series(self, index: Any = None) -> Call:
        """Let a series stand in for a result that is an Index or a Categorical."""
        is_bare = isinstance(self.real, pd.Index | pd.Categorical)
        return replace(self, real=pd.Series(self.real, index)) if is_bare else self

    def giving(self, terms: Iterable[Outcome], row_axis: int = 0) -> Table:
        """Give the result, whose columns should be these terms."""
        pairs = zip(terms, real_columns(self.real, row_axis), strict=True)
        outcomes = [
            self.trace.confirmed(term, column, self.name) if isinstance(term, Term) else term
            for term, column in pairs
        ]
        return self.trace.table(self.real, outcomes, row_axis)


def traced_only(outcomes: Iterable[Outcome]) -> list[Term]:
    """Give the terms, or raise with the reason for each that was lost."""
    outcomes = list(outcomes)
    lost = [
        line for each in outcomes if not isinstance(each, Term) for line in str(each).split("\n")
    ]
    if lost:
        raise Unsupported("\n".join(dict.fromkeys(lost)))
    return [each for each in outcomes if isinstance(each, Term)]


def real_columns(real: Any, row_axis: int) -> list[Any]:
    return columns_in(np.moveaxis(real, row_axis, 0) if row_axis else real)


def like(real: Any, tags: Floats) -> Any:
    """Give an array of tags the labels of a real table."""
    if isinstance(real, pd.DataFrame):
        return pd.DataFrame(tags, real.index, real.columns)
    return pd.Series(tags, real.index, name=real.name) if isinstance(real, pd.Series) else tags


def uniform(column: Any) -> Outcome:
    """Make a constant of a column that came from no traced one, if all its cells are equal."""
    values = values_in(column)
    if not same_values(values, values[:1]).all():
        return Unsupported("it uses values that differ by row and come from no column")
    return constant(values[0], dtype_in(column))


def retyped(term: Term, dtype: Dtype) -> Term:
    """Note that a term's values now stand in a column of another dtype."""
    return term if term.dtype == dtype else term.then(Transform("copy"), dtype)
