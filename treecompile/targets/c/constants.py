"""Constant arrays, printed so that even very large ones compile in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass

from treecompile.ir.arrays import Array
from treecompile.lowering.layouts.arrays import narrowest
from treecompile.targets.c.reals import DOUBLE, FLOAT

# Compilers read one string literal many times faster than a list of numbers.
_MOST_LISTED_ITEMS = 8192
_BYTES_PER_LINE = 256
_LINE_LENGTH = 96
# Digits are escaped too, or they would lengthen a short escape before them.
_ESCAPES = [
    chr(byte) if 32 <= byte < 127 and byte not in b'"\\?01234567' else f"\\{byte:o}"
    for byte in range(256)
]
_REALS = {"float64": DOUBLE, "float32": FLOAT}


@dataclass(frozen=True)
class Constant:
    name: str
    items: Array
    is_aligned: bool = False  # to a cache line
    is_in_flash: bool = False  # on an AVR

    @property
    def c_type(self) -> str:
        real = _REALS.get(self.items.dtype.name)
        return real.c_type if real else f"{self.items.dtype.name}_t"

    @property
    def is_string(self) -> bool:
        return self.items.size > _MOST_LISTED_ITEMS

    def lines(self) -> list[str]:
        """Spell the items, as the pieces of a string or as the lines of a list."""
        if self.is_string:
            data = self.items.astype(self.items.dtype.newbyteorder("<")).tobytes().decode("latin-1")
            starts = range(0, len(data), _BYTES_PER_LINE)
            return [f'"{data[i : i + _BYTES_PER_LINE].translate(_ESCAPES)}"' for i in starts]
        numbers = self.items.ravel().tolist() or [0]  # C has no empty arrays
        if real := _REALS.get(self.items.dtype.name):
            texts = list(map(real, numbers))
        else:
            suffix = "u" if self.items.itemsize > 2 else ""
            texts = [f"{number}{suffix}" for number in numbers]
        per_line = _LINE_LENGTH // (max(map(len, texts)) + 2)
        return [", ".join(texts[i : i + per_line]) + "," for i in range(0, len(texts), per_line)]


def constants_of(arrays: Mapping[str, Array], prefix: str = "") -> list[Constant]:
    """Name each array. Unsigned ones keep their type, and other integers take the narrowest."""
    return [
        Constant(prefix + name, items if items.dtype.kind == "u" else narrowest(items))
        for name, items in arrays.items()
    ]


def nonempty(arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {name: items for name, items in arrays.items() if items.size}
