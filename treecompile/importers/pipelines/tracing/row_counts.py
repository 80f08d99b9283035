"""Finds the counts of rows at which a step may branch, by watching what it does with its own."""

import operator
import sys
from bisect import bisect_left
from collections.abc import Callable
from numbers import Real
from typing import Any, TypeAlias

from treecompile.importers.pipelines.tracing.trace import Trace
from treecompile.importers.pipelines.tracing.users_code import is_library

Operator: TypeAlias = Callable[[Any, Any], Any]

_COUNTS = range(1, 2**40)


class _Watched:
    """A number that a step has computed from its count of rows."""

    at: Callable[[int], Any]  # gives its value for any count
    trace: Trace


class _WatchedInt(_Watched, int):
    __hash__ = int.__hash__


class _WatchedFloat(_Watched, float):
    __hash__ = float.__hash__


def watched(trace: Trace, length: int) -> Any:
    """Give a length that tells the trace of its comparisons, if it is the count of rows."""
    return _watching(trace, int) if length == trace.n_rows else length


def watched_size(trace: Trace, n_cells: int) -> Any:
    """Do the same for a count of cells, if each row has as many."""
    width, rest = divmod(n_cells, trace.n_rows)
    return n_cells if rest else _watching(trace, lambda count: count * width)


def _watching(trace: Trace, at: Callable[[int], Any]) -> _Watched:
    value = at(trace.n_rows)
    number = _WatchedInt(value) if isinstance(value, int) else _WatchedFloat(value)
    number.at, number.trace = at, trace
    return number


def _is_users_constant(other: Any) -> bool:
    """Tell whether the caller of an operator is the user's code, with a plain number."""
    is_users = not is_library(sys._getframe(2).f_globals.get("__name__", ""))
    return is_users and isinstance(other, Real) and not isinstance(other, _Watched)


def _plain(number: _Watched) -> Any:
    return number.at(number.trace.n_rows)


def _comparing(compare: Operator) -> Operator:
    def method(number: _Watched, other: Any) -> Any:
        if _is_users_constant(other):
            _note_comparison(number, other)
        return compare(_plain(number), other)

    return method


def _note_comparison(number: _Watched, other: Any) -> None:
    _note_turn(number.trace, lambda count: number.at(count) < other)
    _note_turn(number.trace, lambda count: number.at(count) <= other)


def _note_turn(trace: Trace, test: Callable[[int], Any]) -> None:
    """Note the last count for which a monotone test comes out as it does for one row."""
    first = test(1)
    if test(_COUNTS[-1]) != first:
        trace.row_bounds.add(bisect_left(_COUNTS, True, key=lambda count: test(count) != first))


def _computing(compute: Operator) -> Operator:
    def method(number: _Watched, other: Any) -> Any:
        if type(other) not in (int, float) or not _is_users_constant(other):
            return compute(_plain(number), other)
        return _watching(number.trace, lambda count: compute(number.at(count), other))

    return method


def _remainder(number: _Watched, other: Any) -> Any:
    if _is_users_constant(other):
        _note_turn(number.trace, lambda count: number.at(count) < other)
    return _plain(number) % other


def _truth(number: _Watched) -> bool:
    _note_comparison(number, 0)
    return bool(_plain(number))


def _reflected(compute: Operator) -> Operator:
    return lambda first, second: compute(second, first)


def _add_operators() -> None:
    methods: dict[str, Callable[..., Any]] = {"mod": _remainder, "bool": _truth}
    for name in "lt", "le", "gt", "ge", "eq", "ne":
        methods[name] = _comparing(getattr(operator, name))
    for name in "add", "sub", "mul", "truediv", "floordiv":
        methods[name] = _computing(getattr(operator, name))
    for name in "add", "sub", "mul":
        methods[f"r{name}"] = _computing(_reflected(getattr(operator, name)))
    for name, method in methods.items():
        setattr(_Watched, f"__{name}__", method)


_add_operators()
