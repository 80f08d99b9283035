"""Reads and writes JSON objects by a table of their keys, so that no key goes unchecked."""

from array import array
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from treecompile.errors import listing, require
from treecompile.ir.arrays import Floats, Ints

Json: TypeAlias = dict[str, Any]


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Key:
    """Where one key of the format lives in the code, which may rename its fields freely."""

    field: str
    read: Callable[[Any], Any] = _same
    write: Callable[[Any], Any] = _same
    is_optional: bool = False  # it is left out where the field has its default


def write_keys(owner: object, keys: Mapping[str, Key]) -> Json:
    entry = {}
    for name, key in keys.items():
        value = getattr(owner, key.field)
        # A dataclass keeps each field's default on the class.
        if not key.is_optional or value != getattr(type(owner), key.field):
            entry[name] = key.write(value)
    return entry


def read_keys(entry: Json, keys: Mapping[str, Key], others: Collection[str] = ()) -> dict[str, Any]:
    """Read the fields of an object, whose `others` keys the caller reads itself."""
    check_known(entry, [*keys, *others])
    return {
        key.field: key.read(entry[name])
        for name, key in keys.items()
        if name in entry or not key.is_optional
    }


def check_known(entry: Json, known: Collection[str]) -> None:
    """Refuse a key that we do not know, since it might change the answers."""
    unknown = [name for name in entry.keys() if name not in known]  # noqa: SIM118 (a list fails)
    require(not unknown, f"it has the unknown key {listing(unknown)}")


def items(value: Any) -> tuple[Any, ...]:
    require(isinstance(value, list), f"{str(value)[:40]!r} is not a list")
    return tuple(value)


def numbers(value: Any) -> tuple[float, ...]:
    return tuple(floats(value).tolist())


def number(value: Any) -> float:
    return numbers([value])[0]


# Left to find a type, numpy would make every number of a list as long as one text among them.
def ints(values: list[int]) -> Ints:
    return np.frombuffer(array("q", values), np.int64)


def floats(values: list[float]) -> Floats:
    return np.frombuffer(array("d", values), np.float64)
