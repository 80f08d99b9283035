"""Leaf masks, as in QuickScorer (Lucchese and others, 2015), for many small trees.

One big integer has a bit for each leaf, with a word for each tree. A split that goes right rules
out the leaves on its left. Each range of each feature has the mask of the leaves that it leaves
possible, and after an AND of those, a tree's leaf is the highest bit of its word.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np

from treecompile.ir import Forest
from treecompile.ir.arrays import Array, Bools, Ints

_MOST_BYTES = 2**25  # of all the masks together, once they are built


@dataclass(frozen=True)
class Masks:
    """The masks of a forest, each as the bytes by which it differs from the one before."""

    features: list[int]  # that have masks
    word_bytes: int
    arrays: dict[str, Array]


def lower_masks(forest: Forest) -> Masks | None:
    """Build the masks, or give None if they would take too much memory."""
    n_leaves, lowest_bit = leaf_ranges(forest)
    most = int(n_leaves[: forest.n_trees].max())
    word_bytes = next((size for size in (1, 2, 4, 8) if most <= 8 * size), -(-most // 8))
    n_bits = 8 * word_bytes * forest.n_trees
    splits_by_feature = forest.splits_by_feature()
    cuts = [np.unique(forest.cuts.take(own).items) for own in splits_by_feature.values()]
    if not cuts or sum(len(own) + 2 for own in cuts) * n_bits // 8 > _MOST_BYTES:
        return None

    bit = lowest_bit + 8 * word_bytes * forest.tree
    ruled_out = np.stack([bit[forest.left], bit[forest.left] + n_leaves[forest.left]], axis=1)
    is_spare = ~np.isin(np.arange(n_bits), bit[forest.leaves])
    previous, places, new_bytes = np.zeros(n_bits // 8, np.uint8), [], []
    for own in splits_by_feature.values():
        for vetoes in _vetoes(forest, own, ruled_out[own], is_spare):
            mask = np.packbits(vetoes == 0, bitorder="little")
            places.append(np.flatnonzero(mask != previous))
            new_bytes.append(mask[places[-1]])
            previous = mask
    leaves = forest.leaves[np.argsort(bit[forest.leaves])]
    arrays = {
        "mask_features": np.array(list(splits_by_feature)),
        "mask_cut_counts": np.array([len(own) for own in cuts]),
        "mask_cuts": np.concatenate(cuts),
        "change_counts": np.array([len(own) for own in places]),
        "change_places": np.concatenate(places),
        "change_bytes": np.concatenate(new_bytes),
        "leaf_counts": n_leaves[: forest.n_trees],
        "leaf_rows": forest.value_row[leaves],
        "first_scores": forest.first_score,
        "values": forest.values.ravel(),
    }
    return Masks(list(splits_by_feature), word_bytes, arrays)


def _vetoes(forest: Forest, splits: Ints, ruled_out: Ints, is_spare: Bools) -> Iterator[Array]:
    """Count the splits that rule out each bit, for each range of a feature and then missing."""
    cuts, vetoes = forest.cuts.take(splits), is_spare.astype(np.int32)
    turns = zip(cuts.items.tolist(), ruled_out[cuts.owners].tolist(), cuts.places % 2, strict=True)
    for _, at_cut in groupby(sorted(turns), itemgetter(0)):
        yield vetoes
        for _, (start, stop), turns_left in at_cut:
            vetoes[start:stop] += -1 if turns_left else 1
    yield vetoes
    vetoes = is_spare.astype(np.int32)
    for start, stop in ruled_out[forest.missing_right[splits]].tolist():
        vetoes[start:stop] += 1
    yield vetoes


def leaf_ranges(forest: Forest) -> tuple[Ints, Ints]:
    """Count each node's leaves, and find their lowest bit in a word whose top is leftmost."""
    n_leaves = np.ones(forest.n_nodes, np.int64)
    for splits in reversed(forest.splits_by_level):
        n_leaves[splits] = n_leaves[forest.left[splits]] + n_leaves[forest.left[splits] + 1]
    lowest_bit = np.zeros(forest.n_nodes, np.int64)
    for splits in forest.splits_by_level:
        left = forest.left[splits]
        lowest_bit[left + 1] = lowest_bit[splits]
        lowest_bit[left] = lowest_bit[splits] + n_leaves[left + 1]
    return n_leaves, lowest_bit
