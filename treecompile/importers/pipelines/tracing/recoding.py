"""Calls that look values up or change their type: `map`, `replace`, `isin`, `cut` and `astype`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from treecompile.importers.pipelines.running import dtype_in, values_in
from treecompile.importers.pipelines.terms.arithmetic import Unsupported, filled
from treecompile.importers.pipelines.terms.dates import DATE
from treecompile.importers.pipelines.terms.formulas import below
from treecompile.importers.pipelines.terms.lookups import (
    binned,
    cells,
    choice,
    is_among,
    mapped,
    spelled,
    unknown_value,
)
from treecompile.importers.pipelines.terms.term import (
    BOOL,
    FLOAT32,
    OBJECT,
    Dtype,
    Term,
    Transform,
    as_numbers,
    same_values,
)
from treecompile.importers.pipelines.tracing.arguments import as_term, by_column, require_plain
from treecompile.importers.pipelines.tracing.dates import parsed_text
from treecompile.importers.pipelines.tracing.selection import cast_table
from treecompile.importers.pipelines.tracing.trace import Call, Outcome, Table, Trace, real_columns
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
    term = table.term()
    keys = _possible_keys(made.trace, term, [key for key in dict(mapping) if not pd.isna(key)])
    asked: Any = pd.Series(cells([*keys, np.nan, unknown_value(keys.tolist())]))
    if isinstance(table.real.dtype, pd.CategoricalDtype):
        asked = asked.astype("category")
    results = values_in(asked.map(copy(mapping), na_action))
    if same_values(results[-2:-1], results[-1:]).all():
        results = results[:-1]
    else:
        keys = cells([*keys, np.nan])
    return made.giving([mapped("map", term, keys, results, dtype_in(made.real))])


def _replace(made: Call, table: Table, to_replace: Any, value: Any = _NOT_GIVEN) -> Table:
    """Ask pandas what each value that is named becomes, in each column."""
    require_plain(made, to_replace, value)
    arguments = [to_replace] if value is _NOT_GIVEN else [to_replace, value]
    is_frame = isinstance(table.real, pd.DataFrame)
    labels = table.real.columns if is_frame else [None]

    def replaced(term: Term, dtype: Dtype, label: Any) -> Term:
        keys = _possible_keys(made.trace, term, _named_values(to_replace))
        asked = pd.Series(keys, dtype=object, name=label)
        answer = (asked.to_frame() if is_frame else asked).replace(*arguments)
        results = cells(np.ravel(answer.to_numpy()))
        is_changed = ~same_values(keys, results)
        keys, results = keys[is_changed], cells(results[is_changed])
        if not len(keys):
            return term
        if term.dtype == FLOAT32:
            keys = keys.astype(np.float32).astype(np.float64)
        if same_values(results, results[:1]).all():
            new = as_term(results[0], [term], dtype)
        else:
            new = mapped("replace", term, keys, cells([*results, np.nan]), dtype)
        return choice(is_among(term, keys), new, term, dtype)

    pairs = zip(table.outcomes(), real_columns(made.real, 0), labels, strict=True)
    return made.giving(
        replaced(each, dtype_in(column), label) if isinstance(each, Term) else each
        for each, column, label in pairs
    )


def _named_values(given: Any) -> list[Any]:
    """List every value in the first argument of `replace`, among which are those it replaces."""
    if isinstance(given, Mapping | pd.Series):
        given = [part for pair in dict(given).items() for part in pair]
    if not pd.api.types.is_list_like(given):
        return [given]
    return [value for item in given for value in _named_values(item)]


def _possible_keys(trace: Trace, term: Term, values: Any) -> Array:
    """Keep those of some values that a column could hold: its own kind, or missing."""
    if term.dtype.kind in "Mm":
        terms = [as_term(value) for value in values]
        dates = [each.transform.apply()[0] for each in terms if each.dtype == term.dtype]
        return cells([*dates, *(np.nan for value in values if pd.isna(value))])
    keys = cells(dict.fromkeys(np.nan if pd.isna(value) else value for value in values))
    is_number, own = ~np.isnan(as_numbers(keys)), trace.value(term)
    if own.dtype != object:
        # Made-up numbers may stand in for text, and a column of gaps shows no type.
        may_be_text = not is_number.any() and (not trace.has_real_rows or pd.isna(own).all())
        return keys if may_be_text else cells(keys[is_number | pd.isna(keys)])
    return keys if (~np.isnan(as_numbers(own))).any() else keys[~is_number]


def _isin(made: Call, table: Table, values: Any) -> Table:
    if isinstance(values, dict | pd.DataFrame) and isinstance(table.real, pd.DataFrame):
        raise Unsupported("`isin` cannot be traced with values for each column")
    require_plain(made, values)
    wanted = [value for value in list(values) if made.name == "isin" or not pd.isna(value)]
    return by_column(
        made, [table], lambda term, dtype: is_among(term, _possible_keys(made.trace, term, wanted))
    )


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
    if isinstance(made.real, pd.Categorical):  # as it is for an array
        made = Call(made.trace, made.name, made.function, pd.Series(made.real))
    return _stepwise(made, x, bins, lambda at: pd.cut(pd.Series(at), bins, *arguments, **options))


def _digitize(made: Call, x: Table, bins: Any, right: bool = False) -> Table:
    require_plain(made, bins)
    return _stepwise(made, x, bins, lambda at: np.digitize(at, bins, right))


def _searchsorted(made: Call, edges: Any, values: Table, side: Any = "left") -> Table:
    require_plain(made, edges)
    return _stepwise(made, values, edges, lambda at: np.searchsorted(edges, at, side))


def _astype(made: Call, table: Table, dtype: Any, copy: Any = None) -> Table:
    """Convert each column. Text and categories have their own rules, and numbers numpy's."""
    trace, axis = made.trace, table.row_axis
    outcomes = cast_table(table, made.real, "astype").outcomes()
    columns = zip(table.outcomes(), real_columns(table.real, axis), strict=True)
    for place, ((term, old), new) in enumerate(
        zip(columns, real_columns(made.real, axis), strict=True)
    ):
        wanted = dtype.get(new.name) if isinstance(dtype, dict | pd.Series) else dtype
        if isinstance(term, Term) and wanted is not None and new.dtype.kind not in "biuf":
            try:
                converted = _as_other_type(trace, term, old, new, wanted)
                outcomes[place] = trace.confirmed(converted, new, "astype")
            except Unsupported as problem:
                outcomes[place] = problem
    return trace.table(made.real, outcomes, axis)


def _as_other_type(trace: Trace, term: Term, old: Any, new: Any, wanted: Any) -> Term:
    if dtype_in(new) == DATE and new.dtype.kind == "M":
        if new.dtype.name[-3:] not in ("ns]", "us]") and term.dtype == DATE:
            raise Unsupported(f"`astype` cuts dates down to {new.dtype}")
        return parsed_text(trace, term, "astype")
    if isinstance(wanted, pd.CategoricalDtype) and wanted.categories is not None:
        return _within_categories(trace, term, wanted.categories)
    if isinstance(new.dtype, pd.CategoricalDtype) or wanted in (object, "O", "object"):
        return term
    if term.dtype.kind in "Mm" or new.dtype.kind == "m":
        raise Unsupported(f"`astype` cannot be traced from {old.dtype} to {new.dtype}")
    if term.dtype == BOOL:
        return mapped("astype", term, np.array([False]), cells(["False", "True"]), OBJECT)
    if isinstance(old.dtype, pd.CategoricalDtype) and _has_fixed_categories(trace, term):
        return _spelled_categories(term, old.dtype, wanted)
    if trace.value(term).dtype != object:
        if term.dtype.kind not in "iuf" or not trace.has_real_rows:
            raise Unsupported("`astype` spells out numbers of an unknown dtype")
        term = spelled(term)
    gap = (
        pd.Series([np.nan], dtype=object).astype(wanted)[0] if isinstance(old, pd.Series) else "nan"
    )
    return filled(term, as_term(gap), OBJECT) if isinstance(gap, str) else term


def _spelled_categories(term: Term, dtype: pd.CategoricalDtype, wanted: Any) -> Term:
    alone, with_gap = (
        values_in(pd.Series([*dtype.categories, *gap], dtype=dtype).astype(wanted))
        for gap in ([], [np.nan])
    )
    if not same_values(alone, with_gap[:-1]).all():
        # One gap in a batch makes pandas spell every whole number in it as a float.
        term = term.then(Transform("astype", refuses_missing=True), term.dtype)
    return mapped("astype", term, cells(dtype.categories), cells([*alone, with_gap[-1]]), OBJECT)


def _within_categories(trace: Trace, term: Term, categories: Any) -> Term:
    result = choice(is_among(term, cells(categories)), term, as_term(None), OBJECT)
    trace.fixed_categories.add(result)
    return result


def _has_fixed_categories(trace: Trace, term: Term) -> bool:
    while term not in trace.fixed_categories:
        if not term.passed_on:
            return False
        term = next((each for each in term.passed_on if each.inputs), term.passed_on[0])
    return True


def _categorical(made: Call, values: Table, categories: Any = None, ordered: Any = None) -> Table:
    require_plain(made, categories)
    term = values.term()
    index = getattr(values.real, "index", None)
    made = Call(made.trace, made.name, made.function, pd.Series(made.real, index))
    return made.giving(
        [term if categories is None else _within_categories(made.trace, term, categories)]
    )


def _closed_term(made: Call, column: Any, outcome: Outcome) -> Term:
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if isinstance(outcome, Unsupported):
        raise outcome
    if not (is_categorical and _has_fixed_categories(made.trace, outcome)):
        raise Unsupported(f"`{made.name}` looks across rows, to find the categories that they have")
    return outcome


def _codes(made: Call, table: Table) -> Table:
    term, keys = _closed_term(made, table.real, *table.outcomes()), table.real.cat.categories
    codes = cells([*range(len(keys)), -1])
    return made.giving([mapped("codes", term, cells(keys), codes, dtype_in(made.real))])


def _with_more_categories(made: Call, table: Table, *_: Any, **__: Any) -> Table:
    return made.giving(table.outcomes())


def _set_categories(made: Call, table: Table, new_categories: Any, ordered: Any = None) -> Table:
    require_plain(made, new_categories)
    return made.giving([_within_categories(made.trace, table.term(), new_categories)])


def _dummies(
    made: Call, data: Table, columns: Any = None, drop_first: bool = False, **options: Any
) -> Table:
    """Trace dummies of columns whose categories are fixed, as after `cut`."""
    frame = pd.DataFrame(data.real)
    if columns is None:
        columns = [label for label in frame if dtype_in(frame[label]) == OBJECT]
    outcomes = dict(zip(frame.columns, data.outcomes(), strict=True))
    results = [outcome for label, outcome in outcomes.items() if label not in columns]
    for label in columns:
        term = _closed_term(made, frame[label], outcomes[label])
        keys = [*frame[label].cat.categories, *([np.nan] if options.get("dummy_na") else [])]
        results += [is_among(term, cells([key])) for key in keys[1 if drop_first else 0 :]]
    return made.giving(results)


def _to_numeric(made: Call, table: Table, errors: str = "raise") -> Table:
    return cast_table(table, made.real, "to_numeric")


HANDLERS: dict[str, Callable[..., Any]] = {
    "map": _map,
    "replace": _replace,
    **dict.fromkeys(["isin", "np.isin"], _isin),
    "pd.cut": _cut,
    "np.digitize": _digitize,
    "np.searchsorted": _searchsorted,
    **dict.fromkeys(["astype", "np.astype"], _astype),
    "pd.to_numeric": _to_numeric,
    "pd.Categorical": _categorical,
    "cat.codes": _codes,
    **dict.fromkeys(["cat.add_categories", "cat.as_ordered"], _with_more_categories),
    "cat.set_categories": _set_categories,
    "pd.get_dummies": _dummies,
}
