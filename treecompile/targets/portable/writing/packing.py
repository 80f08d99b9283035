"""Tables as bytes, which compilers read many times faster than lists of numbers."""

import base64
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from treecompile.targets.portable.writing.symbols import Table
from treecompile.targets.portable.writing.syntax import Kind


@dataclass(frozen=True)
class Packed:
    """Numbers of `width` bytes each, with the lowest byte first.

    With a `stride`, the words are only those that differ from the word one stride earlier. Each is
    stored as the XOR of the two, and `places` has its position.
    """

    name: str
    kind: Kind
    length: int
    data: bytes
    width: int
    stride: int = 0
    places: "Packed | None" = None


def packed(table: Table) -> Packed:
    name, kind, numbers, stride = table.name, table.kind, table.numbers, table.stride
    if kind == "number":
        return Packed(name, kind, len(numbers), numbers.astype("<f8").tobytes(), 8)
    if kind == "index":
        width = max(-(-int(numbers.max(initial=0)).bit_length() // 8), 1)
        each = numbers.astype("<u4").view(np.uint8).reshape(-1, 4)
        return Packed(name, kind, len(numbers), each[:, :width].tobytes(), width)
    changes = numbers.copy()
    changes[stride:] ^= numbers[:-stride]
    places = np.flatnonzero(changes)
    data = changes[places].astype(numbers.dtype.newbyteorder("<")).tobytes()
    where = packed(Table(name, "index", places))
    return Packed(name, kind, len(numbers), data, numbers.itemsize, stride, where)


def packed_texts(lists: Iterable[Sequence[str]]) -> bytes:
    """Pack lists of texts. A count of four bytes stands before each list and each text's UTF-8."""
    parts = []
    for texts in lists:
        parts.append(struct.pack("<i", len(texts)))
        for encoded in (text.encode() for text in texts):
            parts += [struct.pack("<i", len(encoded)), encoded]
    return b"".join(parts)


def base64_lines(data: bytes, length: int = 96) -> list[str]:
    """Give some bytes as lines of base64. `length` is a multiple of 4, so each decodes alone."""
    text = base64.b64encode(data).decode()
    return [text[at : at + length] for at in range(0, len(text), length)] or [""]
