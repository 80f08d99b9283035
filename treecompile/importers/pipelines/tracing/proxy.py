"""What a traced step holds in place of its frames and arrays, and how its calls are handled."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from inspect import signature
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy import sparse

from treecompile.importers.pipelines.terms.arithmetic import Unsupported, truth
from treecompile.importers.pipelines.tracing import selection
from treecompile.importers.pipelines.tracing.arguments import converted, reals, tables_in
from treecompile.importers.pipelines.tracing.reasons import calling_library, why_untraced
from treecompile.importers.pipelines.tracing.row_counts import watched, watched_size
from treecompile.importers.pipelines.tracing.trace import Call, Table, Trace

# These say nothing of the values in a table, unless it holds only the rows that a test picked.
_LABELS = ("columns", "dtype", "dtypes", "name", "ndim", "keys", "flags", "attrs")
_SIZES = ("size", "index", "empty", "axes")
_FROM_SPARSE = ("toarray", "todense", "copy")
# Python's operators, and the names of the ufuncs that they stand for.
OPERATORS = {
    **{"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power"},
    **{"floordiv": "floor_divide", "mod": "remainder", "matmul": "matmul"},
    **{"and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor"},
}
COMPARISONS = {
    **{"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"},
    **{"eq": "equal", "ne": "not_equal"},
}
_UNARY = {"neg": "negative", "pos": "positive", "abs": "absolute", "invert": "invert"}
_signature = lru_cache(maxsize=256)(signature)


class Proxy:
    """Looks like its real table. It has no public name, which might hide a column's."""

    __slots__ = ("_table",)
    __array_priority__ = __pandas_priority__ = 10_000  # so that it handles `series + proxy`
    _table: Table

    def __init__(self, table: Table) -> None:
        object.__setattr__(self, "_table", table)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        if self._table.trace.cell is not None:
            self._table.trace.stop("it asks for the type of a value")
        return type(self._table.real)

    def __repr__(self) -> str:
        return repr(self._table.real)

    def __format__(self, style: str) -> str:
        self._only_whole_tables("`format`")
        return format(self._table.real, style)

    def __str__(self) -> str:
        self._only_whole_tables("`str`")
        return str(self._table.real)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        real = self._table.real
        if (
            isinstance(real, pd.DataFrame)
            and name in real.columns
            and not hasattr(type(real), name)
        ):
            self[name] = value
            return
        if isinstance(value, Proxy):
            self._escape(f"setting `{name}`")
        setattr(real, name, value)
        if self._table.tags is not None:
            setattr(self._table.tags, name, value)

    def __getitem__(self, key: Any) -> Any:
        return Indexer(self, "")[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        Indexer(self, "")[key] = value

    def __delitem__(self, key: Any) -> None:
        del self._table.real[key], self._table.tags[key]

    def __len__(self) -> int:
        self._only_whole_tables("`len`")
        return len(selection.sized(self._table))

    def __contains__(self, key: Any) -> bool:
        if not isinstance(self._table.real, pd.DataFrame) or isinstance(key, Proxy):
            self._escape("`in`")
        return key in self._table.real

    def __iter__(self) -> Iterator[Any]:
        table = self._table
        self._only_whole_tables("a loop")
        if table.tags is not None and isinstance(table.real, pd.DataFrame):
            return iter(table.real)
        if table.tags is not None and table.real.ndim > 1:
            return (self[at] for at in range(len(table.real)))
        reason = table.loss or "a loop over the rows cannot be traced"
        return (Proxy(Table(table.trace, cell, None, loss=reason)) for cell in table.real)

    def __bool__(self) -> bool:
        table = self._table
        if table.trace.cell is None or table.tags is None:
            table.trace.stop(f"it branches on its data, and {table.loss}".removesuffix(", and "))
        try:
            return table.trace.cell.decide(truth(table.term()))
        except Unsupported as problem:
            table.trace.stop(str(problem))

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        self._escape(calling_library())

    def __hash__(self) -> NoReturn:
        self._table.trace.stop(
            self._table.loss
            or "a look-up in a dictionary or a set cannot be traced. Call `map` with the "
            "dictionary, or `isin` with the set, on the whole column"
        )

    def __int__(self) -> int:
        table = self._table
        if table.trace.cell is None or np.asarray(table.real).dtype != bool:
            self._escape("a conversion to a plain number, as by `float` or the module `math`,")
        return 1 if self else 0

    __index__ = __int__

    def __float__(self) -> float:
        return float(int(self))

    def __round__(self, decimals: int | None = None) -> Any:
        if decimals is None and (cell := self._table.trace.cell):
            return cell.operate("rint", np.rint, [self])
        if decimals:
            self._only_whole_tables("Python's `round`")  # which rounds otherwise than numpy
        return np.round(self, decimals or 0)

    def __deepcopy__(self, _: Any = None) -> Any:
        return self.copy()

    __copy__ = __deepcopy__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        trace, name = self._table.trace, ufunc.__name__
        if method != "__call__":
            return call(trace, f"{name}.{method}", getattr(ufunc, method), *operands, **options)
        (out,), where = options.pop("out", (None,)), options.pop("where", True)
        result = call(trace, f"ufunc.{name}", ufunc, *operands, **options)
        if where is not True:
            result = np.where(where, result, np.nan if out is None else out)
        return out._become(result) if isinstance(out, Proxy) else result

    def __array_function__(self, function: Any, _: Any, operands: Any, options: Any) -> Any:
        if function is np.nan_to_num and not options.pop("copy", True):
            options["out"] = self
        return call(self._table.trace, f"np.{function.__name__}", function, *operands, **options)

    def _become(self, result: Proxy) -> Proxy:
        """Take the values of a result that was computed in place."""
        table = self._table
        if isinstance(table.real, np.ndarray) and table.tags is not None:
            self[...] = result  # which every view of it sees
        elif selection.is_owned(table):
            owner, label = table.owner, table.real.name
            assert owner is not None
            Proxy(owner)[label] = result
            vars(table).update(vars(selection.get(owner, "", label)))
        else:
            vars(table).update(vars(result._table))
        return self

    def _escape(self, how: str) -> NoReturn:
        self._table.trace.stop(self._table.loss or f"{how} cannot be traced")

    def _only_whole_tables(self, how: str) -> None:
        if self._table.trace.cell is not None:
            self._table.trace.stop(f"{how} of a single value cannot be traced")


class Indexer:
    """Stands for `.loc` or `.iloc`, or for the table's own brackets if `way` is empty."""

    def __init__(self, proxy: Proxy, way: str) -> None:
        self._proxy, self._way = proxy, way

    def __getitem__(self, key: Any) -> Any:
        return wrapped(selection.get(self._proxy._table, self._way, self._key(key)))

    def __setitem__(self, key: Any, value: Any) -> None:
        table = self._proxy._table
        try:
            selection.put(table, self._way, self._key(key), unwrapped(value))
        except Unsupported as problem:
            table.trace.stop(str(problem))

    def _key(self, key: Any) -> Any:
        return unwrapped(key(self._proxy) if callable(key) else key)


class Accessor:
    """Stands for `.dt`, `.cat` or `.str`."""

    def __init__(self, proxy: Proxy, prefix: str) -> None:
        self._proxy, self._prefix = proxy, prefix

    def __getattr__(self, name: str) -> Any:
        return _member(self._proxy, f"{self._prefix}.{name}")

    def __getitem__(self, key: Any) -> Any:
        return _member(self._proxy, f"{self._prefix}.__getitem__")(key)


def unwrapped(value: Any) -> Any:
    return converted(value, Proxy, lambda proxy: proxy._table)


def wrapped(value: Any) -> Any:
    return converted(value, Table, Proxy)


def call(trace: Trace, name: str, function: Any, /, *arguments: Any, **options: Any) -> Any:
    """Make a call on the real tables, and let the handler of that name say what its result is.

    A handler whose name ends in a dot, such as "ufunc.", takes all the names that begin so.
    """
    handler = trace.handlers.get(name) or trace.handlers.get(name.partition(".")[0] + ".")
    out = options.pop("out") if type(options.get("out")) is Proxy else None
    result = call_with(handler, trace, name.removeprefix("ufunc."), function, arguments, options)
    return result if out is None else out._become(result)


def call_with(
    handler: Any, trace: Trace, name: str, function: Any, arguments: Any, options: Any
) -> Any:
    arguments, options = unwrapped(arguments), unwrapped(options)
    tables, was_paused = tables_in([arguments, options]), trace.is_paused
    trace.is_paused = True
    try:
        real = function(*reals(arguments), **reals(options))
    finally:
        trace.is_paused = was_paused
    mask = next((table.mask for table in tables if table.mask), None)
    made = Call(trace, name, function, real, mask)
    try:
        result = _handled(made, handler, tables, arguments, options)
    except Unsupported as problem:
        result = trace.lose(real, str(problem))
        is_own_array = isinstance(real, np.ndarray) and any(real is each.real for each in tables)
        if real is None or is_own_array:  # it has changed a table in place
            trace.stop(str(problem))
    return wrapped(converted(result, Table, lambda table: replace(table, mask=made.mask)))


def _handled(made: Call, handler: Any, tables: list[Table], arguments: Any, options: Any) -> Any:
    name, trace = made.name.removeprefix("np.").removeprefix("pd."), made.trace
    if any(table.extreme for table in tables):
        return trace.handlers["of an extreme"](made, *arguments, **options)
    if losses := [table.loss for table in tables if table.tags is None]:
        raise Unsupported("\n".join(dict.fromkeys(losses)))
    if not all(selection.same_rows(table.mask, made.mask) for table in tables):
        raise Unsupported(f"`{name}` combines different choices of rows")
    is_sparse = any(sparse.issparse(table.real) for table in tables)
    if handler is None or (is_sparse and name not in _FROM_SPARSE):
        raise Unsupported(why_untraced(name))
    try:
        _signature(handler).bind(made, *arguments, **options)
    except TypeError:
        raise Unsupported(f"`{name}` cannot be traced with these arguments") from None
    return handler(made, *arguments, **options)


def _attribute(proxy: Proxy, name: str) -> Any:
    table = proxy._table
    real = table.real
    if table.tags is not None:
        is_cell = table.trace.cell is not None
        if isinstance(real, pd.DataFrame) and name in real and not hasattr(type(real), name):
            return proxy[name]
        if (
            is_cell
            and isinstance(real, pd.Series)
            and hasattr(real, "dt")
            and hasattr(real.dt, name)
        ):
            return _member(proxy, f"dt.{name}")
        if name == "codes" and isinstance(getattr(real, "dtype", None), pd.CategoricalDtype):
            return proxy.cat.codes.to_numpy()  # a series stands in for a pd.Categorical
        if name in ("dtype", "dtypes", "select_dtypes"):
            table.trace.reads_dtypes = True
        if name == "shape" and not is_cell:
            return tuple(watched(table.trace, length) for length in selection.sized(table).shape)
        if name == "size" and not is_cell and table.mask is None:
            return watched_size(table.trace, selection.sized(table).size)
        if name in (*_LABELS, *_SIZES) and not is_cell:
            return getattr(selection.sized(table) if name in _SIZES else real, name)
        if name in ("loc", "iloc", "dt", "cat", "str"):
            getattr(real, name)  # which raises where there is no such thing
            return Indexer(proxy, name) if "loc" in name else Accessor(proxy, name)
        if (method := table.trace.handlers.get(f"proxy.{name}")) and hasattr(real, name):
            return partial(method, proxy)
    return _member(proxy, name)


def _member(proxy: Proxy, path: str) -> Any:
    """Give a property, or a method that is traced when it is called."""
    trace, get = proxy._table.trace, operator.attrgetter(path)
    member = get(proxy._table.real)
    if not callable(member) or isinstance(member, type):
        return call(trace, path, get, proxy)

    def method(*arguments: Any, **options: Any) -> Any:
        is_in_place = options.pop("inplace", False)
        result = call(trace, path, lambda r, *a, **o: get(r)(*a, **o), proxy, *arguments, **options)
        if not is_in_place:
            return result
        if result._table.tags is None:
            trace.stop(result._table.loss)
        proxy._become(result)
        return None

    return method


def _add_operators() -> None:
    def method(name: str, function: Any, order: int = 1) -> Callable[..., Any]:
        def operate(self: Proxy, *others: Any) -> Any:
            trace, operands = self._table.trace, (self, *others)[::order]
            if trace.cell is not None:
                return trace.cell.operate(name, function, operands)
            return call(trace, f"ufunc.{name}", function, *operands)

        return operate

    def in_place(forward: Callable[..., Any]) -> Callable[..., Any]:
        return lambda self, other: self._become(forward(self, other))

    for short, name in {**OPERATORS, **COMPARISONS, **_UNARY}.items():
        function = getattr(operator, f"__{short}__")
        setattr(Proxy, f"__{short}__", method(name, function))
        if short in OPERATORS:
            setattr(Proxy, f"__r{short}__", method(name, function, order=-1))
            setattr(Proxy, f"__i{short}__", in_place(method(name, function)))


_add_operators()
