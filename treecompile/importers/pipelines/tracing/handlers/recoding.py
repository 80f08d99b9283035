"""Calls that look values up: `map`, `merge`, `replace`, `isin` and `cut`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from copy import copy
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from treecompile.importers.pipelines.running import dtype_in, values_in
from treecompile.importers.pipelines.terms.arithmetic import Unsupported
from treecompile.importers.pipelines.terms.formulas import below
from treecompile.importers.pipelines.terms.lookups import (
    binned,
    cells,
    choice,
    has_digits_as_text,
    is_among,
    mapped,
    unknown_value,
)
from treecompile.importers.pipelines.terms.term import (
    BOOL,
    Dtype,
    Term,
    as_numbers,
    float_dtype,
    same_values,
)
from treecompile.importers.pipelines.tracing.arguments import (
    as_term,
    by_column,
    from_columns,
    require_plain,
)
from treecompile.importers.pipelines.tracing.selection import get
from treecompile.importers.pipelines.tracing.trace import Call, Table, Trace, real_columns
from treecompile.ir import limits
from treecompile.ir.arrays import Array

_NOT_GIVEN = object()


def _map(made: Call, table: Table, mapping: Any, na_action: Any = None) -> Table:
    """Ask pandas what each key, any other value and a missing one become."""
    is_plain = not hasattr(mapping, "__missing__") or isinstance(mapping, defaultdict | Counter)
    if not (isinstance(mapping, Mapping | pd.Series) and is_plain):
        raise Unsupported("`map` cannot be traced with these arguments")
    require_plain(made, list(dict(mapping).values()))
    limits.CATEGORIES.check(len(mapping), "A dictionary of the pipeline")
    keys, asked = _questions(made.trace, table, dict(mapping))
    answers = asked.map(copy(mapping), na_action)
    return made.giving([_looked_up("map", table.term(), keys, answers, dtype_in(made.real))])


def _merge(made: Call, left: Any, right: Any, how: str = "inner", on: Any = None) -> Table:
    """Trace a left join with a fixed table, which is a `map` for each column of that table."""
    names = np.atleast_1d(on).tolist()
    is_look_up = how == "left" and len(names) == 1 and isinstance(right, pd.DataFrame)
    if not (is_look_up and names[0] in right and right[names[0]].is_unique):
        raise Unsupported(
            "`merge` can be traced only as a left join on one column of a fixed table"
        )
    column = get(left, "", names[0])
    keys, asked = _questions(made.trace, column, right[names[0]])
    answers = asked.to_frame(names[0]).merge(right, how="left", on=names[0]).iloc[:, 1:]
    pairs = zip(
        real_columns(answers, 0), real_columns(made.real, 0)[left.real.shape[1] :], strict=True
    )
    added = [_looked_up("merge", column.term(), keys, each, dtype_in(real)) for each, real in pairs]
    return made.giving([*left.outcomes(), *added])


def _questions(trace: Trace, table: Table, values: Any) -> tuple[Array, Any]:
    """Give the keys among some values, and a column of those, a missing value and an unknown."""
    term = table.term()
    if term.dtype == BOOL:
        return np.array([False]), pd.Series([False, True, True])
    if term.dtype.kind in "Mm":
        raise Unsupported("it looks dates up in a table")
    keys = _possible_keys(trace, term, [value for value in values if not pd.isna(value)])
    asked = pd.Series(cells([*keys, np.nan, unknown_value(keys.tolist())]))
    is_categorical = isinstance(table.real.dtype, pd.CategoricalDtype)
    return keys, asked.astype("category") if is_categorical else asked


def _looked_up(name: str, term: Term, keys: Array, answers: Any, dtype: Dtype) -> Term:
    """Build the look-up from what pandas answered to the `_questions`."""
    results = values_in(answers)
    if same_values(results[-2:-1], results[-1:]).all():
        return mapped(name, term, keys, results[:-1], dtype)
    return mapped(name, term, cells([*keys, np.nan]), results, dtype)


def _replace(made: Call, table: Table, to_replace: Any, value: Any = _NOT_GIVEN) -> Table:
    """Ask pandas what each value that is named becomes, in each column."""
    require_plain(made, to_replace, value)
    arguments = [to_replace] if value is _NOT_GIVEN else [to_replace, value]
    is_frame = isinstance(table.real, pd.DataFrame)

    def replaced(term: Term, old: Any, new: Any) -> Term:
        dtype = dtype_in(new)
        asked = _like_column(made.trace, term, old, _named_values(to_replace)).rename(old.name)
        answer = (asked.to_frame() if is_frame else asked).replace(*arguments)
        keys, results = values_in(asked), values_in(real_columns(answer, 0)[0])
        is_changed = ~same_values(keys, results)
        keys, results = keys[is_changed], cells(results[is_changed])
        if not len(keys):
            return term
        if same_values(results, results[:1]).all():
            fill = as_term(results[0], [term], dtype)
        else:
            fill = mapped("replace", term, keys, cells([*results, np.nan]), dtype)
        return choice(is_among(term, keys), fill, term, dtype)

    return from_columns(made, table, replaced)


def _named_values(given: Any) -> list[Any]:
    """List every value in the first argument of `replace`, among which are those it replaces."""
    if isinstance(given, Mapping | pd.Series):
        given = [part for pair in dict(given).items() for part in pair]
    if not pd.api.types.is_list_like(given):
        return [given]
    return [value for item in given for value in _named_values(item)]


def _possible_keys(trace: Trace, term: Term, values: Any) -> Array:
    """Keep those of some values that a column could hold: its own kind, or missing."""
    keys = cells(dict.fromkeys(np.nan if pd.isna(value) else value for value in values))
    is_number, own = ~np.isnan(as_numbers(keys)), trace.value(term)
    if own.dtype != object:
        # Made-up numbers may stand in for text, and a column of gaps shows no type.
        may_be_text = not is_number.any() and (not trace.has_real_rows or pd.isna(own).all())
        may_be_text |= trace.sample_kind in ("none", "text file") and has_digits_as_text(keys)
        return keys if may_be_text else cells(keys[is_number | pd.isna(keys)])
    return keys if (~np.isnan(as_numbers(own))).any() else keys[~is_number]


def _like_column(trace: Trace, term: Term, column: Any, values: list[Any]) -> "pd.Series[Any]":
    """Make a column like a real one, of all that pandas might take for one of some values.

    What it does take for them depends on the dtype and on its release, so it has to be asked.
    """
    if term.dtype == BOOL:
        return pd.Series([False, True])
    if term.dtype.kind in "Mm":
        convert: Any = pd.to_datetime if term.dtype.kind == "M" else pd.to_timedelta
        times = [convert(value, errors="coerce") for value in values if not isinstance(value, Real)]
        asked = pd.Series([pd.NaT, *times], dtype=term.dtype)
        return asked.dt.date if column.dtype == object else asked
    keys = _possible_keys(trace, term, values)
    if keys.dtype == object or column.dtype.kind not in "iuf":
        return pd.Series(
            keys, dtype=column.dtype if isinstance(column.dtype, pd.StringDtype) else object
        )
    is_nullable = not isinstance(column.dtype, np.dtype)
    return pd.Series(keys, dtype="Float64" if is_nullable else float_dtype(term.dtype))


def _isin(made: Call, table: Table, values: Any) -> Table:
    if isinstance(values, dict | pd.DataFrame) and isinstance(table.real, pd.DataFrame):
        raise Unsupported("`isin` cannot be traced with values for each column")
    require_plain(made, values)

    def tested(term: Term, column: Any, _: Any) -> Term:
        asked = _like_column(made.trace, term, column, list(values))
        keys = values_in(asked)[np.asarray(made.function(asked, values), bool)]
        if term.dtype.kind in "iu" and (np.abs(as_numbers(keys)) >= 2**53).any():
            raise Unsupported("`isin` looks for integers of 2**53 or more. Give them as text")
        return is_among(term, keys)

    return from_columns(made, table, tested)


def _stepwise(made: Call, table: Table, edges: Any, function: Callable[[Any], Any]) -> Table:
    """Trace a function that changes only at some edges, by asking it on either side of each."""
    if np.ndim(edges) == 0:
        raise Unsupported(f"`{made.name}` with a number of bins looks across rows")
    if isinstance(edges, pd.IntervalIndex):
        edges = [*edges.left, *edges.right]
    if np.asarray(edges).dtype.kind not in "iuf":
        raise Unsupported(f"`{made.name}` can be traced only with numbers for edges")
    edges = np.asarray(edges, np.float64)
    cuts = np.unique([*below(edges), *edges])
    cuts = cuts[cuts < np.inf]
    results = values_in(function(np.append(cuts, [np.inf, np.nan])))
    is_needed = ~same_values(results[:-2], results[1:-1])
    cuts, results = cuts[is_needed], results[np.append(is_needed, [True, True])]
    result = by_column(made, [table], lambda term, dtype: binned(term, cuts, results, dtype))
    made.trace.fixed_categories.update(result.terms())
    return result


def _cut(made: Call, x: Table, bins: Any, *arguments: Any, **options: Any) -> Table:
    require_plain(made, bins, arguments, options)
    if isinstance(made.real, tuple):
        raise Unsupported("`cut` cannot be traced with retbins")
    return _stepwise(
        made.as_series(), x, bins, lambda at: pd.cut(pd.Series(at), bins, *arguments, **options)
    )


def _digitize(made: Call, x: Table, bins: Any, right: bool = False) -> Table:
    require_plain(made, bins)
    return _stepwise(made, x, bins, lambda at: np.digitize(at, bins, right))


def _searchsorted(made: Call, edges: Any, values: Table, side: Any = "left") -> Table:
    require_plain(made, edges)
    return _stepwise(made, values, edges, lambda at: np.searchsorted(edges, at, side))


HANDLERS: dict[str, Callable[..., Any]] = {
    "map": _map,
    "replace": _replace,
    **dict.fromkeys(["isin", "np.isin"], _isin),
    "pd.cut": _cut,
    "np.digitize": _digitize,
    "np.searchsorted": _searchsorted,
    **dict.fromkeys(["merge", "pd.merge"], _merge),
}
