"""Setting rows aside."""

import numpy as np

from treecompile.ir.arrays import Ints
from treecompile.train.data.labels import Labels
from treecompile.train.seeds import draw


def shuffled_places(labels: Labels, seed: int) -> Ints:
    """Each row's place in a shuffle that groups classes, so that dealing shares them out."""
    shuffle = draw(seed, len(labels.values))
    keys = (shuffle, labels.values[:, 0]) if labels.are_classes else (shuffle,)
    return np.argsort(np.lexsort(keys))
