"""Finds the functions that make up a step, apart from the libraries that they call."""

import dis
import sys
from collections.abc import Iterator
from functools import lru_cache, partial
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

_LIBRARIES = {"numpy", "pandas", "scipy", "sklearn", "pyarrow", "treecompile"}
_CLOCKS = {"now", "today", "utcnow"}


def is_library(module: str) -> bool:
    package = module.partition(".")[0]
    return package in _LIBRARIES or package in sys.stdlib_module_names


def asks_for(frame: FrameType, attribute: str) -> bool:
    """Tell whether a frame is one of the user's functions, and is itself reading this attribute.

    Compiled code has no frame of its own, and may crash if it is given a proxy for an array.
    """
    if frame.f_code.co_name == "<module>" or is_library(frame.f_globals.get("__name__", "")):
        return False
    return _attributes_read(frame.f_code).get(frame.f_lasti) == attribute


@lru_cache(maxsize=256)
def _attributes_read(code: CodeType) -> dict[int, str]:
    """Give the attribute that each instruction reads, by its offset."""
    reading = ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")
    return {i.offset: i.argval for i in dis.get_instructions(code) if i.opname in reading}


def own_functions(step: Any) -> list[FunctionType]:
    """List the functions that a step's `transform` names, and those that they name in turn."""
    kinds = type(step).__mro__
    found: dict[FunctionType, None] = {}
    pending = [getattr(step, "func", None), *(vars(kind).get("transform") for kind in kinds)]
    while pending:
        function = _plain(pending.pop())
        if function is None or function in found or is_library(function.__module__ or ""):
            continue
        found[function] = None
        names = {name for code in _codes(function.__code__) for name in code.co_names}
        reached = [function.__globals__[name] for name in names & function.__globals__.keys()]
        modules = [each for each in reached if type(each) is ModuleType]
        homes = [step, *kinds, *(each for each in modules if not is_library(each.__name__))]
        pending += reached
        pending += [getattr(home, "__dict__", {}).get(name) for home in homes for name in names]
        pending += [cell.cell_contents for cell in function.__closure__ or () if _is_set(cell)]
    return list(found)


def reads_the_clock(step: Any, functions: list[FunctionType]) -> str | None:
    """Name a call for the current date, which compiled code would hold as a constant."""
    for function in functions:
        for code in _codes(function.__code__):
            texts = [each for each in code.co_consts if isinstance(each, str)]
            makes_dates = {"to_datetime", "Timestamp", "datetime64"}.intersection(code.co_names)
            methods = set(_attributes_read(code).values()).difference(getattr(step, "__dict__", ()))
            if clocks := _CLOCKS.intersection([*methods, *(texts if makes_dates else [])]):
                return min(clocks)
    return None


def _plain(value: Any) -> FunctionType | None:
    """Find the function behind a method, a partial or a wrapper."""
    while True:
        if isinstance(value, partial):
            value = value.func
        elif isinstance(value, MethodType | staticmethod | classmethod):
            value = value.__func__
        elif isinstance(value, FunctionType) and hasattr(value, "__wrapped__"):
            value = value.__wrapped__
        else:
            return value if isinstance(value, FunctionType) else None


def _codes(code: CodeType) -> Iterator[CodeType]:
    """Give a function's code, and that of the functions and comprehensions inside it."""
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _codes(each)


def _is_set(cell: Any) -> bool:
    try:
        cell.cell_contents  # noqa: B018 (reading an empty cell raises)
    except ValueError:
        return False
    return True
