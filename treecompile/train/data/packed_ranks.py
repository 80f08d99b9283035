"""Each row's ranks side by side in a few words, to see at once which columns vary in a node."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treecompile.ir.arrays import Array, Bools, Ints
from treecompile.ir.runs import Runs, gather

_WORD_BITS = 63


@dataclass(frozen=True, eq=False)
class PackedRanks:
    """Several columns to a word, so that one XOR of two rows compares them all."""

    words: Ints  # words by rows
    word: Ints  # of each column
    mask: Ints  # its bits in that word

    @staticmethod
    def of(columns: Sequence[Array]) -> PackedRanks:
        words: list[Ints] = []
        word, mask, shift = [], [], _WORD_BITS
        for column in columns:
            n_bits = int(column.max()).bit_length()
            if shift + n_bits > _WORD_BITS:
                words.append(np.zeros(len(column), np.int64))
                shift = 0
            words[-1] |= np.left_shift(column, shift, dtype=np.int64)
            word.append(len(words) - 1)
            mask.append(((1 << n_bits) - 1) << shift)
            shift += n_bits
        return PackedRanks(np.stack(words), np.array(word), np.array(mask))

    def varying(self, rows: Ints, runs: Runs, chosen: Ints) -> Bools:
        """Mark, for each chosen run, the columns with more than one value, missing included."""
        changed = np.empty((len(chosen), len(self.words)), np.int64)
        changes = np.empty(len(rows), np.int64)
        for index, word in enumerate(self.words):
            values = gather(word, rows)
            np.bitwise_xor(values[1:], values[:-1], out=changes[1:])
            changes[runs.firsts] = 0
            changed[:, index] = np.bitwise_or.reduceat(changes, runs.firsts).take(chosen)
        return (changed.take(self.word, axis=1) & self.mask) != 0
