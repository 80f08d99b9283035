"""Calls that move cells without changing them: picking, assigning, joining and reshaping."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from treecompile.importers.pipelines.terms.arithmetic import Unsupported, cast, logical, truth
from treecompile.importers.pipelines.terms.lookups import choice
from treecompile.importers.pipelines.terms.term import Dtype, Term
from treecompile.importers.pipelines.tracing.arguments import (
    by_column,
    reals,
    require_plain,
    tables_in,
)
from treecompile.importers.pipelines.tracing.trace import PANDAS, Call, Table, Trace, like, retyped

_BY_POSITION = "it treats rows by their position"
_ALL = slice(None)


def get(table: Table, way: str, key: Any) -> Any:
    """Index a table. Rows that a test picks stay in it, with the test as its mask."""
    trace, (mask, rest) = table.trace, _split_mask(key)
    if table.tags is None or tables_in(rest) or sparse.issparse(table.real):
        reasons = [each.loss for each in [table, *tables_in(key)] if each.loss]
        real = _indexer(table.real, way)[reals(key)]
        return trace.lose(real, reasons[0] if reasons else "it picks cells by their values")
    if mask is not None:
        if table.mask is not None:
            return trace.lose(table.real, "it picks rows from rows that it has picked")
        return replace(get(table, way or _way_of_rows(table), rest), mask=mask)
    real, tags = _indexer(table.real, way)[key], _indexer(table.tags, way)[key]
    if not isinstance(real, (*PANDAS, np.ndarray)):
        return trace.lose(real, _BY_POSITION)
    is_column = isinstance(real, pd.Series) and table.real.ndim == 2 and table.mask is None
    return Table(trace, real, tags, table.mask, owner=table if is_column else None)


def is_owned(column: Table) -> bool:
    """Tell whether a series is its frame's own, so that a change in place reaches the frame."""
    return column.owner is not None and column.owner.real.get(column.real.name) is column.real


def put(table: Table, way: str, key: Any, value: Any) -> None:
    """Assign to part of a table."""
    mask, rest = _split_mask(key)
    if table.tags is None or tables_in(rest):
        losses = [each.loss for each in [table, *tables_in(key)] if each.loss]
        raise Unsupported(losses[0] if losses else "it assigns to cells that it picks by value")
    if mask is not None:
        return _put_where(table, way, mask, rest, key, value)
    if any(not same_rows(each.mask, table.mask) for each in tables_in(value) if not each.loss):
        raise Unsupported("it assigns only some rows to a whole column")
    if isinstance(table.real, np.ndarray) and isinstance(value, Table) and value.tags is not None:
        value = cast_table(value, np.asarray(value.real).astype(table.real.dtype), "assignment")
    _indexer(table.real, way)[key] = reals(value)
    _indexer(table.tags, way)[key] = tags_of(value)
    return None


def sized(table: Table) -> Any:
    """Give a real table whose size the step may see. That of picked rows tells of a condition."""
    if table.tags is None:
        table.trace.stop(table.loss)
    table.trace.reads_size = True
    if table.mask is None:
        return table.real
    try:
        table.trace.conditions += table.mask.terms()
    except Unsupported as problem:
        table.trace.stop(str(problem))
    return table.real[table.mask.real]


def same_rows(first: Table | None, second: Table | None) -> bool:
    if first is None or second is None or first is second:
        return first is second
    signatures = first.trace.signatures
    return list(map(signatures.of, first.terms())) == list(map(signatures.of, second.terms()))


def tags_of(value: Any) -> Any:
    """Give the twin of a table, of a plain value, or of a list or a dictionary of those."""
    if isinstance(value, Table):
        if value.tags is not None:
            return value.tags
        return _filled_like(value.real, value.trace.loss_tag(value.loss))
    if type(value) is dict:
        return {key: tags_of(item) for key, item in value.items()}
    if type(value) in (list, tuple) and (tables_in(value) or any(map(np.ndim, value))):
        return type(value)(map(tags_of, value))
    return _filled_like(value, np.nan)


def cast_table(table: Table, real: Any, name: str) -> Table:
    """Give a table whose cells were converted to the dtypes of `real`."""
    made = Call(table.trace, name, np.asarray, real)
    return replace(by_column(made, [table], partial(cast_term, table.trace, name)), mask=table.mask)


def cast_term(trace: Trace, name: str, term: Term, dtype: Dtype) -> Term:
    if dtype == term.dtype or dtype.kind not in "biuf":
        return retyped(term, dtype)
    if term.dtype.kind in "Mm":
        raise Unsupported(
            f"`{name}` turns dates into numbers, whose unit depends on the input. "
            "Subtract a date, and take dt.total_seconds()"
        )
    if trace.value(term).dtype == object:
        raise Unsupported(f"`{name}` turns text into numbers. Give that column as numbers")
    return cast(term, dtype)


def moved(made: Call, data: Any, *arguments: Any, **options: Any) -> Any:
    """Repeat on the tags a call whose first argument holds all its cells."""
    if tables_in([arguments, options]):
        raise Unsupported(f"`{made.name}` cannot be traced with these arguments")
    options.pop("fill_value", None)  # the cells that it fills get NaN, and so count as constants
    tags = made.function(tags_of(data), *arguments, **options)
    is_array_of_frame = isinstance(tags, np.ndarray) and isinstance(reals(data), PANDAS)
    if is_array_of_frame and not np.may_share_memory(made.real, reals(data)):
        tags = tags.copy()  # a frame of several dtypes gives a copy, and its twin a view
    return _paired(made, tags)


def _moved_with_dtype(position: int) -> Callable[..., Any]:
    """Make the handler for a conversion, which has its dtype at this place among its options."""

    def convert(made: Call, data: Any, *arguments: Any, **options: Any) -> Any:
        dtype = options.pop("dtype", arguments[position] if len(arguments) > position else None)
        arguments = arguments[:position]
        if not pd.isna(options.get("na_value")):
            raise Unsupported(f"`{made.name}` cannot be traced with na_value")
        if dtype is None:
            return moved(made, data, *arguments, **options)
        options.pop("copy", None)
        real = made.function(reals(data), *arguments, **options)
        return cast_table(
            moved(replace(made, real=real), data, *arguments, **options), made.real, made.name
        )

    return convert


def _of_two(made: Call, first: Any, second: Any, *arguments: Any, **options: Any) -> Any:
    if options.get("on") is not None or (arguments and made.name == "join"):
        raise Unsupported(f"`{made.name}` matches rows by their values")
    return _paired(made, made.function(tags_of(first), tags_of(second), *arguments, **options))


def _insert(made: Call, table: Table, place: Any, values: Any, axis: int | None = None) -> Any:
    require_plain(made, place)
    return _paired(made, made.function(table.tags, place, tags_of(values), axis))


def _copy(made: Call, table: Table, *_: Any, **__: Any) -> Table:
    return Table(made.trace, made.real, table.tags.copy())


def _select_dtypes(made: Call, table: Table, *_: Any, **__: Any) -> Table:
    return Table(made.trace, made.real, table.tags[made.real.columns])


def _shaped_like(made: Call, table: Table, *arguments: Any, **options: Any) -> Table:
    require_plain(made, arguments, options)
    if made.name == "np.empty_like":
        made.real[...] = 0
    return Table(made.trace, made.real, _filled_like(made.real, np.nan))


def _about_shape(made: Call, table: Table, *arguments: Any) -> Any:
    return made.function(sized(table), *arguments)


def _paired(made: Call, tags: Any) -> Any:
    def pair(real: Any, own: Any) -> Table:
        if np.shape(real) != np.shape(own) or not np.ndim(real):
            raise Unsupported(_BY_POSITION)
        return Table(made.trace, real, own)

    if isinstance(made.real, list | tuple):
        return list(map(pair, made.real, tags))
    return pair(made.real, tags)


def _put_where(table: Table, way: str, mask: Table, rest: Any, key: Any, value: Any) -> None:
    """Assign to the rows that a test picks, which is a choice between new values and old."""
    way_of_rows = way or _way_of_rows(table)
    if isinstance(value, Table) and value.tags is None:
        raise Unsupported(value.loss)
    given = reals(value)
    if isinstance(value, Table) and value.mask is not None:
        if not same_rows(value.mask, mask):
            raise Unsupported("it assigns one choice of rows to another")
        given = given[mask.real]
    try:
        old: Any = get(table, way_of_rows, rest)
        old = Table(table.trace, old.real.copy(), old.tags.copy())
    except KeyError:  # the column is new
        old = np.nan
    _indexer(table.real, way)[reals(key)] = given
    real = _indexer(table.real, way_of_rows)[rest]
    if mask.real.ndim < real.ndim:
        mask = Table(table.trace, np.asarray(mask.real)[:, None], np.asarray(mask.tags)[:, None])

    def build(test: Term, new: Term, kept: Term, dtype: Dtype) -> Term:
        if isinstance(real, np.ndarray) and dtype.kind in "biuf" and new.dtype != dtype:
            new = cast(new, dtype)
        return choice(truth(test), new, kept, dtype)

    result = by_column(Call(table.trace, "assignment", np.where, real), [mask, value, old], build)
    _indexer(table.tags, way_of_rows)[rest] = result.tags


def within_mask(made: Call, tests: list[Term]) -> list[Term]:
    """Narrow some tests to the rows that the call's tables were picked by."""
    if made.mask is None:
        return tests
    return [logical("logical_and", test, rows) for test in tests for rows in made.mask.terms()]


def _split_mask(key: Any) -> tuple[Table | None, Any]:
    """Take from a key the test that picks its rows, if it has one, and leave all rows in it."""
    first = key[0] if type(key) is tuple and key else key
    if not isinstance(first, Table) or first.tags is None or first.mask is not None:
        return None, key
    if np.asarray(first.real).dtype != bool:
        return None, key
    return first, (_ALL, *key[1:]) if type(key) is tuple else _ALL


def _way_of_rows(table: Table) -> str:
    return "loc" if isinstance(table.real, PANDAS) else ""


def _indexer(table: Any, way: str) -> Any:
    return getattr(table, way) if way else table


def _filled_like(real: Any, tag: float) -> Any:
    return like(real, np.full(np.shape(real), tag)) if np.ndim(real) else tag


_MOVING_METHODS = (
    "drop rename rename_axis filter set_axis add_prefix add_suffix to_frame squeeze "
    "reset_index sort_index transpose T reshape ravel flatten take get values infer_objects"
)
_MOVING_FUNCTIONS = (
    "concatenate hstack vstack column_stack stack c_ delete reshape transpose squeeze ravel take "
    "expand_dims atleast_1d atleast_2d hsplit split copy"
)
HANDLERS: dict[str, Callable[..., Any]] = {
    "np.insert": _insert,
    **dict.fromkeys([*_MOVING_METHODS.split(), "pd.concat"], moved),
    **{f"np.{name}": moved for name in _MOVING_FUNCTIONS.split()},
    **dict.fromkeys(
        ["to_numpy", "np.array", "np.asarray", "np.asanyarray", "np.ascontiguousarray"],
        _moved_with_dtype(0),
    ),
    "pd.Series": _moved_with_dtype(1),
    "pd.DataFrame": _moved_with_dtype(2),
    **dict.fromkeys(["join", "np.append"], _of_two),
    **dict.fromkeys(["copy", "toarray", "todense"], _copy),
    **{f"np.{name}_like": _shaped_like for name in ("zeros", "ones", "full", "empty")},
    **dict.fromkeys(["np.shape", "np.ndim", "np.size"], _about_shape),
    "select_dtypes": _select_dtypes,
}
