"""Random numbers as a pure function of a seed (SplitMix64).

Every tree and node has a seed of its own, so a tree does not depend on which others grew beside
it, nor on the release of numpy.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from treecompile.ir.arrays import Floats, Ints

Seeds: TypeAlias = NDArray[np.uint64]

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER, _SECOND_MIXER = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def draw(seeds: Seeds | int, count: int) -> Seeds:
    """`count` random words from each seed, along a new last axis. Each can serve as a seed."""
    return nth_draw(np.asarray(seeds, np.uint64)[..., None], np.arange(count))


def nth_draw(seeds: Seeds, places: Ints) -> Seeds:
    """The word at one place among the draws of each seed."""
    words = seeds + (places + 1).astype(np.uint64) * _GAMMA
    words ^= words >> 30
    words *= _FIRST_MIXER
    words ^= words >> 27
    words *= _SECOND_MIXER
    words ^= words >> 31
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
