"""Constant arrays, printed so that even very large ones compile in seconds."""

from dataclasses import dataclass

import numpy as np

from treecompile.backends.c.spelling import double
from treecompile.ir.arrays import Array

# Compilers read one string literal many times faster than a list of numbers.
_MOST_LISTED_ITEMS = 8192
_BYTES_PER_LINE = 256
# Digits are escaped too, or they would lengthen a short escape before them.
_ESCAPES = [
    chr(byte) if 32 <= byte < 127 and byte not in b'"\\?01234567' else f"\\{byte:o}"
    for byte in range(256)
]


@dataclass(frozen=True)
class Constant:
    name: str
    items: Array

    @property
    def c_type(self) -> str:
        return "double" if self.items.dtype.kind == "f" else f"{self.items.dtype.name}_t"

    @property
    def is_string(self) -> bool:
        return self.items.size > _MOST_LISTED_ITEMS

    def lines(self) -> list[str]:
        if self.is_string:
            data = self.items.astype(self.items.dtype.newbyteorder("<")).tobytes().decode("latin-1")
            starts = range(0, len(data), _BYTES_PER_LINE)
            return [f'"{data[i : i + _BYTES_PER_LINE].translate(_ESCAPES)}"' for i in starts]
        spell = {"f": double, "u": "{}u".format if self.items.itemsize > 4 else str}
        # C has no empty arrays.
        texts = list(map(spell[self.items.dtype.kind], self.items.ravel().tolist())) or ["0"]
        per_line = 96 // (max(map(len, texts)) + 2)
        return [", ".join(texts[i : i + per_line]) + "," for i in range(0, len(texts), per_line)]


def narrowed(numbers: Array) -> Array:
    """The same whole numbers in the smallest unsigned type that holds them."""
    return numbers.astype(np.min_scalar_type(int(numbers.max(initial=0))))
