"""Random numbers as a pure function of a seed (SplitMix64).

Every tree and node has a seed of its own, so a tree does not depend on which others grew beside
it, nor on the release of numpy.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from treecompile.ir.arrays import Floats, Ints

Seeds: TypeAlias = NDArray[np.uint64]


def draw(seeds: Seeds | int, count: int) -> Seeds:
    """`count` random words from each seed, along a new last axis. Each can serve as a seed."""
    steps = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    words = np.asarray(seeds, np.uint64)[..., None] + steps
    words ^= words >> np.uint64(30)
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> np.uint64(27)
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> np.uint64(31)
    return words


def offspring(seeds: Seeds, count: int) -> Seeds:
    """A first new seed from each, then a second, and so on; unrelated to their own draws."""
    return draw(~seeds, count).T.ravel()


def fractions(words: Seeds) -> Floats:
    """Each word as a number from 0 up to, but not including, 1."""
    return (words >> np.uint64(11)) * 2.0**-53


def keyed(seeds: Seeds, keys: Ints) -> Seeds:
    """A new seed for each pair of a seed and a whole number."""
    return draw(draw(seeds, 1)[:, 0] + keys.astype(np.uint64), 1)[:, 0]
