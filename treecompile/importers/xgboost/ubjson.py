"""Reads Universal Binary JSON, XGBoost's default format. Typed lists become numpy arrays."""

from typing import Any

import numpy as np

from treecompile.ir.arrays import Array

_CONSTANTS = {b"Z": None, b"T": True, b"F": False}
_NUMBERS = {
    b"i": ">i1",
    b"U": ">u1",
    b"I": ">i2",
    b"l": ">i4",
    b"L": ">i8",
    b"d": ">f4",
    b"D": ">f8",
}


def parse(content: bytes) -> Any:
    """Parse one whole value, or raise ValueError."""
    reader = _Reader(content)
    value = reader.value()
    if reader.position < len(content):
        raise ValueError("more follows the end of the model")
    return value


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.position = 0

    def value(self) -> Any:
        mark = self._take(1)
        if mark in _CONSTANTS:
            return _CONSTANTS[mark]
        if mark == b"S":
            return self._text()
        if mark == b"[":
            return self._list()
        if mark == b"{":
            return self._object()
        return self._numbers(mark, 1).item()

    def _object(self) -> dict[str, Any]:
        fields = {}
        while not self._skips(b"}"):
            name = self._text()
            fields[name] = self.value()
        return fields

    def _list(self) -> Array | list[Any]:
        mark = self._take(1) if self._skips(b"$") else None
        if self._skips(b"#"):
            count = self._count()
            return self._numbers(mark, count) if mark else [self.value() for _ in range(count)]
        items = []
        while not self._skips(b"]"):
            items.append(self.value())
        return items

    def _text(self) -> str:
        return self._take(self._count()).decode()

    def _count(self) -> int:
        return int(self._numbers(self._take(1), 1).item())

    def _numbers(self, mark: bytes, count: int) -> Array:
        if mark not in _NUMBERS:
            raise ValueError(f"there is no UBJSON value before byte {self.position:,}")
        dtype = np.dtype(_NUMBERS[mark])
        return np.frombuffer(self._take(count * dtype.itemsize), dtype)

    def _skips(self, mark: bytes) -> bool:
        is_next = self.content.startswith(mark, self.position)
        self.position += is_next
        return is_next

    def _take(self, size: int) -> bytes:
        if not 0 <= size <= len(self.content) - self.position:
            raise ValueError("it ends in the middle of a value")
        self.position += size
        return self.content[self.position - size : self.position]
