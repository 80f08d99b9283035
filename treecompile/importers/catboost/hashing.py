"""CatBoost knows a category only by the low 32 bits of the CityHash64 of its text.

It uses version 1.0 of that hash, which the packages on PyPI have left behind.
"""

import numpy as np

from treecompile.ir import Label
from treecompile.ir.arrays import Array

_MASK = 2**64 - 1
_K0, _K1 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273
_K2, _K3 = 0x9AE16A3B2F90404F, 0xC949D7C7509E6557
_PAIR_FACTOR = 0x9DDFEA08EB382D69
_KEY_FACTOR = 0x4906BA494954CB65


def as_text(name: Label) -> str:
    """Spell a category as CatBoost does before it hashes it."""
    return str(int(name) if isinstance(name, bool) else name)


def category_hash(name: Label) -> int:
    """Hash a name, signed as splits hold it. "1", 1 and True are one category."""
    text = as_text(name).encode()
    size = len(text)
    by_size = _short if size <= 16 else _medium if size <= 32 else _long if size <= 64 else _blocks
    return _signed_low_half(by_size(text))


def key_factors(n_parts: int) -> list[int]:
    """Give the factor of each part of a key in a table of statistics.

    A key is the sum, modulo 2**64, of each hash or bit times its factor. The factors are odd, so
    each product can be undone.
    """
    return [pow(_KEY_FACTOR, n_parts - place + 1, 2**64) for place in range(n_parts)]


def divided(keys: Array, factor: int) -> Array:
    """Undo a multiplication of unsigned 64-bit numbers."""
    return keys * np.uint64(pow(factor, -1, 2**64))


def _signed_low_half(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31


# Sums and products run past 64 bits, and are cut back only where high bits would move down.
def _rotated(number: int, places: int) -> int:
    return (number & _MASK) >> places | number << (64 - places)


def _folded(number: int) -> int:
    return (number ^ (number & _MASK) >> 47) & _MASK


def _paired(first: int, second: int) -> int:
    mixed = _folded((first ^ second) * _PAIR_FACTOR)
    return _folded((second ^ mixed) * _PAIR_FACTOR) * _PAIR_FACTOR


def _words(text: bytes, *starts: int, size: int = 8) -> list[int]:
    """Read little-endian words. A negative start counts from the end."""
    return [int.from_bytes(text[start:][:size], "little") for start in starts]


def _short(text: bytes) -> int:
    size = len(text)
    if size > 8:
        head, tail = _words(text, 0, -8)
        return _paired(head, _rotated(tail + size, size)) ^ tail
    if size >= 4:
        head, tail = _words(text, 0, -4, size=4)
        return _paired(size + 8 * head, tail)
    if size:
        return _folded((text[0] + 256 * text[size // 2]) * _K2 ^ (size + 4 * text[-1]) * _K3) * _K2
    return _K2


def _medium(text: bytes) -> int:
    first, second, penultimate, last = _words(text, 0, 8, -16, -8)
    return _paired(
        _rotated(first * _K1 - second, 43) + _rotated(last * _K2, 30) + penultimate * _K0,
        first * _K1 + _rotated(second ^ _K3, 20) - last * _K2 + len(text),
    )


def _long(text: bytes) -> int:
    def stirred(seed: int, *starts: int) -> tuple[int, int]:
        first, second, third = _words(text, *starts)
        total = seed + first + second
        turns = [(seed + third, 52), (total, 31), (seed, 37), (seed + first, 7)]
        return total + third, sum(_rotated(*turn) for turn in turns)

    first, third, fourth_last, penultimate = _words(text, 0, 16, -32, -16)
    head = stirred(first + (len(text) + penultimate) * _K0, 8, 16, 24)
    tail = stirred(third + fourth_last, -24, -16, -8)
    mixed = _folded((head[0] + tail[1]) * _K2 + (tail[0] + head[1]) * _K0)
    return _folded(mixed * _K0 + head[1]) * _K2


def _blocks(text: bytes) -> int:
    """Hash a long text. Its last 64 bytes seed a state, which absorbs 64 bytes at a time."""

    def absorbed(half_block: bytes, seed: int, salt: int) -> tuple[int, int]:
        first, second, third, fourth = _words(half_block, 0, 8, 16, 24)
        total = seed + first + second + third
        turned = _rotated(salt + seed + first + fourth, 21) + _rotated(total, 44)
        return (total + fourth) & _MASK, (turned + seed + first) & _MASK

    size = len(text)
    x, y, z = _words(text, 0, -16, -56)
    low, high = absorbed(text[-64:], size, y ^ _K1), absorbed(text[-32:], size * _K1, _K0)
    z = (z ^ _K0) + _folded(low[1]) * _K1
    x, y = _rotated(z + x, 39) * _K1, _rotated(y ^ _K1, 33) * _K1
    for start in range(0, size - 64, 64):
        block = text[start : start + 64]
        early, late = _words(block, 16, 48)
        mixed = _rotated(x + y + low[0] + early, 37) * _K1 ^ high[1]
        y = _rotated(y + low[1] + late, 42) * _K1 ^ low[0]
        x, z = _rotated(z ^ high[0], 33), mixed
        low = absorbed(block, low[1] * _K1, z + high[0])
        high = absorbed(block[32:], x + high[1], y)
    return _paired(_paired(low[0], high[0]) + _folded(y) * _K1 + z, _paired(low[1], high[1]) + x)
