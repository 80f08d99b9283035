"""Leaf masks with a whole mask for every rank, so that a row costs one AND for each feature."""

from dataclasses import dataclass

import numpy as np

from treecompile.ir.arrays import Array
from treecompile.lowering.layouts.ranked.masks import lower_rank_masks
from treecompile.lowering.layouts.ranked.trees import RankedTrees

_MOST_BYTES = 2**23  # in memory; a file holds only how each mask differs from the one before


@dataclass(frozen=True)
class WordMasks:
    """The inverse of `RankMasks`: a mask clears the bits of the leaves that it rules out."""

    field_bits: int
    masks: Array  # a row of words for each rank of each feature

    @property
    def n_words(self) -> int:
        return self.masks.shape[1]


def lower_word_masks(trees: RankedTrees, word_bits: int) -> WordMasks | None:
    """Build the masks, or give None if a tree does not fit a word or they would be too large."""
    sparse = lower_rank_masks(trees, word_bits)
    if sparse is None or len(sparse.mask_of_rank) * sparse.masks[0].nbytes > _MOST_BYTES:
        return None
    ruled_out = sparse.masks[sparse.mask_of_rank]
    starts = sparse.veto_starts[sparse.mask_of_rank]
    for mask, vetoes in zip(ruled_out, map(slice, starts, sparse.veto_ends), strict=True):
        np.bitwise_or.at(mask, sparse.veto_words[vetoes], sparse.veto_bits[vetoes])
    return WordMasks(sparse.field_bits, ~ruled_out)
