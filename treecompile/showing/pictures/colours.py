"""Colours that stay apart for colour-blind readers, and under which black text stays legible."""

from typing import NamedTuple

import numpy as np

from treecompile.formatting import legible
from treecompile.showing.words.tree import Tree, adds_up, amount

# Okabe and Ito's palette, with grey for their black.
PALETTE = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00", "#777777")
_ORANGE, _BLUE = PALETTE[0], PALETTE[5]
_DEEPEST = 0.6


class Key(NamedTuple):
    colour: str
    meaning: str


def class_colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


class ByClass:
    """Colours a node by the first target's winning class, the deeper the purer the node is."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        target = tree.model.output.targets[0]
        self.title = f"{legible(target.name)}:"
        self.keys = [Key(class_colour(i), legible(str(c))) for i, c in enumerate(target.classes)]
        if len(self.keys) > len(PALETTE):
            self.title, self.keys = f"{len(self.keys):,} classes share {len(PALETTE)} colours", []

    def fill(self, node: int) -> str:
        shares = self._tree.shares(node)[0]
        winner = self._tree.model.output.targets[0].class_indices(shares[None])[0]
        even = 1 / max(len(shares), 2)
        return _tint(class_colour(winner), (shares[winner] - even) / (1 - even))


class ByValue:
    """Colours a node blue below the tree's mean and orange above; in boosting, about zero."""

    def __init__(self, tree: Tree, shown: list[int]) -> None:
        self._values = tree.values[:, 0]
        self._middle = 0.0 if adds_up(tree.whole) else float(self._values[0])
        low, high = self._values[shown].min(), self._values[shown].max()
        self._reach = max(high - self._middle, self._middle - low) or 1.0
        self.title = "first value:" if tree.forest.width > 1 else "value:"
        marks = sorted({low, self._middle, high})
        self.keys = [Key(self._colour(mark), amount(mark)) for mark in marks]

    def fill(self, node: int) -> str:
        return self._colour(self._values[node])

    def _colour(self, value: float) -> str:
        offset = (value - self._middle) / self._reach
        return _tint(_ORANGE if offset > 0 else _BLUE, abs(offset))


def _tint(colour: str, depth: float) -> str:
    channels = np.array(list(bytes.fromhex(colour[1:])))
    mixed = 255 + (channels - 255) * _DEEPEST * np.clip(np.nan_to_num(depth), 0, 1)
    return "#" + bytes(mixed.round().astype(np.uint8)).hex()
