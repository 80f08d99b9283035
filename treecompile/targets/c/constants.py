"""Constant arrays, printed so that even very large ones compile in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from treecompile.ir import Forest
from treecompile.ir.arrays import Array, Bools, Ints
from treecompile.targets.c.reals import DOUBLE, FLOAT, Real

# Compilers read one string literal many times faster than a list of numbers.
_MOST_LISTED_ITEMS = 8192
_BYTES_PER_LINE = 256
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

    @property
    def c_type(self) -> str:
        real = _REALS.get(self.items.dtype.name)
        return real.c_type if real else f"{self.items.dtype.name}_t"

    @property
    def is_string(self) -> bool:
        return self.items.size > _MOST_LISTED_ITEMS

    def lines(self) -> list[str]:
        if self.is_string:
            data = self.items.astype(self.items.dtype.newbyteorder("<")).tobytes().decode("latin-1")
            starts = range(0, len(data), _BYTES_PER_LINE)
            return [f'"{data[i : i + _BYTES_PER_LINE].translate(_ESCAPES)}"' for i in starts]
        spell = _REALS.get(self.items.dtype.name) or (
            "{}u".format if self.items.itemsize > 2 else str
        )
        # C has no empty arrays.
        texts = list(map(spell, self.items.ravel().tolist())) or ["0"]
        per_line = 96 // (max(map(len, texts)) + 2)
        return [", ".join(texts[i : i + per_line]) + "," for i in range(0, len(texts), per_line)]


def narrowed(numbers: Array) -> Array:
    """The same whole numbers in the smallest unsigned type that holds them."""
    return numbers.astype(np.min_scalar_type(int(numbers.max(initial=0))))


def narrowed_constants(arrays: Mapping[str, Array], prefix: str = "") -> list[Constant]:
    return [
        Constant(prefix + name, items if items.dtype.kind == "f" else narrowed(items))
        for name, items in arrays.items()
    ]


def as_words(bits: Bools) -> Array:
    """32 to a word, from its lowest bit up."""
    packed = np.packbits(bits, bitorder="little")
    return np.pad(packed, (0, -len(packed) % 4)).view("<u4").astype(np.uint32)


def leaf_constants(forest: Forest, rows: Ints | None, real: Real = DOUBLE) -> list[Constant]:
    """The given rows of the leaf values, or else all of them."""
    rows = np.arange(len(forest.values)) if rows is None else rows
    constants = [Constant("leaf_values", forest.values[rows].astype(real.dtype))]
    if forest.linear is not None:
        linear = forest.linear.take(rows)
        constants += [
            Constant("linear_constants", linear.constant),
            Constant("linear_starts", narrowed(linear.features.starts)),
            Constant("linear_features", narrowed(linear.features.items)),
            Constant("linear_coefficients", linear.coefficients.items),
        ]
    return constants
