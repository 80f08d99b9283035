"""Arrays as base64 text, which Python reads far faster than lists of numbers."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from treecompile.ir.arrays import Array

_TYPE_CODES = {"uint8": "B", "uint16": "H", "uint32": "I", "float64": "d"}


@dataclass(frozen=True)
class Packed:
    name: str
    type_code: str
    text: str


def pack(arrays: Mapping[str, Array], prefix: str = "") -> list[Packed]:
    return [_packed(f"_{prefix}{name}".upper(), items) for name, items in arrays.items()]


def _packed(name: str, items: Array) -> Packed:
    dtype = (
        items.dtype if items.dtype.kind == "f" else np.min_scalar_type(int(items.max(initial=0)))
    )
    text = base64.encodebytes(items.astype(dtype.newbyteorder("<")).tobytes()).decode()
    return Packed(name, _TYPE_CODES[dtype.name], text)
