"""A block of rows through bit slices, with one bit for each row.

In a word, the rows of each byte are not neighbours: row r is bit r / B of byte r % B, where a word
has B bytes. Transposing eight such words then gives the leaves of B neighbouring rows in each.
"""

from collections.abc import Sequence

import numpy as np

from treecompile.lowering.layouts.words.slices import WordSlices
from treecompile.targets.portable.core.leaves import Place
from treecompile.targets.portable.kernels.base import Forest, Ranker
from treecompile.targets.portable.writing.expressions import Array, Expression


class Slicer:
    def __init__(self, forest: Forest, slices: WordSlices, block_rows: int) -> None:
        self._forest = forest
        self._code = forest.code
        self._slices = slices
        self._numbering = forest.trees.numbering
        self._word_bits = forest.code.syntax.word_bits
        self._block_rows = block_rows
        self._word_bytes = self._word_bits // 8
        self._n_words = block_rows // self._word_bits  # of a bitmap
        self._words = range(self._n_words)
        self._leaf_bits = (self._numbering.most_leaves - 1).bit_length()

    def _bitmap(self, name: str, array: Array, index: Expression, writes: bool = False) -> Array:
        start = index * self._n_words
        return self._code.window(name, array, start, self._n_words, writes, copies=not writes)

    def block_space(self) -> list[Array]:
        code, n_words, most_leaves = self._code, self._n_words, self._numbering.most_leaves
        space = [
            code.scratch("passing", "word", self._slices.conditions.n_bitmaps * n_words),
            code.scratch("leaf_numbers", "byte", self._forest.group_size * self._block_rows),
        ]
        if self._numbering.symmetric_depth:
            return space
        planes = code.scratch("planes", "word", self._leaf_bits * n_words)
        at_least = code.scratch("at_least", "word", (most_leaves + 1) * n_words)
        code.comment("Every row reaches leaf 0 or one after it, and none a leaf after the last.")
        with code.loop("w", 0, n_words) as w:
            at_least[w] = 2**self._word_bits - 1
            at_least[most_leaves * n_words + w] = 0
        return [*space, planes, at_least]

    def add_block(self, cells: Place, n: Expression, space: list[Array], sums: Array) -> None:
        code, forest, (passing, leaf_numbers, *of_tree) = self._code, self._forest, space
        self._find_passing(cells, n, passing)
        if len(self._slices.conditions.terms):
            self._find_sets(passing)
        with code.loop("first_tree", 0, forest.n_trees, forest.group_size) as first_tree:
            with code.loop("slot", 0, forest.group_size) as slot:
                tree = code.let("tree", first_tree + slot)
                if of_tree:
                    planes, at_least = of_tree
                    self._split_tree(tree, passing, at_least)
                    self._find_planes(tree, at_least, planes)
                    self._transpose(slot, planes, None, leaf_numbers)
                else:
                    self._transpose(slot, passing, tree, leaf_numbers)
            self._add_group(cells, first_tree, n, leaf_numbers, sums)

    # Conditions

    def _find_passing(self, cells: Place, n: Expression, passing: Array) -> None:
        code, n_bytes = self._code, self._word_bytes
        doc = "Makes a bitmap for each cut, with a bit for each row that goes right at it."
        with (
            code.subroutine("find_passing", doc, [*cells.parts, n], [passing]),
            self._forest.each_feature() as ranker,
        ):
            code.comment("Sort the rows into one bitmap for each rank.")
            low = code.let("low", ranker.first_rank * self._n_words)
            with code.loop("w", low, low + (ranker.missing_rank + 1) * self._n_words) as w:
                passing[w] = 0
            with code.loop("r", 0, n, n_bytes) as r:
                word = code.let("word", low + (r >> self._word_bits.bit_length() - 1))
                bit = code.let(
                    "bit", code.literal(1, "word") << (r >> n_bytes.bit_length() - 1 & 7)
                )

                def mark(j: int, rank: Expression) -> None:
                    passing[word + rank * self._n_words] |= bit << 8 * j

                ranker.rank_block(cells, r, n_bytes, mark)
            self._gather_ranks(ranker, passing)

    def _gather_ranks(self, ranker: Ranker, passing: Array) -> None:
        code = self._code
        doc = "Adds to each rank's bitmap the rows of higher ranks, and perhaps the missing ones."
        with code.subroutine(
            "gather_ranks", doc, [ranker.first_rank, ranker.missing_rank], [passing]
        ):
            takes_missing = code.table(
                "takes_missing", self._slices.conditions.takes_missing, "index"
            )
            top = code.let("top", ranker.first_rank + ranker.missing_rank)
            missing = self._bitmap("missing", passing, top)
            above = [code.variable(f"above{w}", 0, "word") for w in self._words]
            with code.loop("down", 1, ranker.missing_rank) as down:
                own = self._bitmap("own", passing, top - down, writes=True)
                for w in self._words:
                    code.assign(above[w], above[w] | own[w])
                    own[w] = above[w]
                with code.when(takes_missing[top - down] > 0):
                    for w in self._words:
                        own[w] |= missing[w]

    def _find_sets(self, passing: Array) -> None:
        code, conditions = self._code, self._slices.conditions
        doc = "A set of categories or ranges holds where an odd number of its cuts are passed."
        with code.subroutine("find_sets", doc, [], [passing]):
            starts = code.table("first_terms", conditions.terms.starts, "index")
            terms = code.table("terms", conditions.terms.items, "index")
            with code.loop("set", 0, len(conditions.terms)) as index:
                odd = [code.variable(f"odd{w}", 0, "word") for w in self._words]
                with code.loop("term", starts[index], starts[index + 1]) as term:
                    self._fold(odd, self._bitmap("passed", passing, terms[term]))
                own = self._bitmap("own", passing, len(conditions.takes_missing) + index, True)
                for w in self._words:
                    own[w] = odd[w]

    def _fold(self, odd: Sequence[Expression], bitmap: Array) -> None:
        for w in self._words:
            self._code.assign(odd[w], odd[w] ^ bitmap[w])

    # Trees

    def _first_splits(self) -> Array:
        starts = np.append(0, np.cumsum(self._numbering.tests_per_tree))
        return self._code.table("first_splits", starts, "index")

    def _split_tree(self, tree: Expression, passing: Array, at_least: Array) -> None:
        code, slices = self._code, self._slices
        doc = "Makes a bitmap for each leaf, of the rows that reach it or a leaf to its right."
        with code.subroutine("split_tree", doc, [tree, passing], [at_least]):
            first_splits = self._first_splits()
            conditions = code.table("conditions", slices.conditions.condition, "index")
            end = code.let("end", first_splits[tree + 1])
            with code.loop("split", first_splits[tree], end) as split:
                span = code.let("span", code.table("spans", slices.spans, "index")[split])
                right = self._bitmap("right", passing, conditions[split])
                low = self._bitmap("low", at_least, span & 255)
                high = self._bitmap("high", at_least, span >> 16)
                middle = self._bitmap("middle", at_least, (span >> 8) & 255, writes=True)
                for w in self._words:
                    middle[w] = high[w] | (low[w] & right[w])

    def _find_planes(self, tree: Expression, at_least: Array, planes: Array) -> None:
        code = self._code
        doc = "Makes a bitmap for each bit of the rows' leaf numbers, from the highest bit down."
        with code.subroutine("find_planes", doc, [tree, at_least], [planes]):
            first_splits = self._first_splits()
            n_leaves = code.let("n_leaves", first_splits[tree + 1] - first_splits[tree] + 1)
            odd = [code.variable(f"odd{w}", 0, "word") for w in self._words]
            with code.loop("level", 0, self._leaf_bits) as level:
                spacing = code.let("spacing", code.literal(2**self._leaf_bits, "index") >> level)
                leaf = code.variable("leaf", spacing >> 1)
                with code.repeat(leaf < n_leaves):
                    self._fold(odd, self._bitmap("reaching", at_least, leaf))
                    code.assign(leaf, leaf + spacing)
                plane = self._bitmap("plane", planes, level, writes=True)
                for w in self._words:
                    plane[w] = odd[w]

    def _transpose(
        self, slot: Expression, bitmaps: Array, tree: Expression | None, leaf_numbers: Array
    ) -> None:
        """The bitmaps are planes, or given a symmetric tree, the conditions that serve as such."""
        code, n_bits, n_words = self._code, self._leaf_bits, self._n_words
        reads: list[Expression | Array] = [slot, bitmaps] if tree is None else [slot, bitmaps, tree]
        doc = "Turns a bitmap for each bit of the leaf numbers into a byte for each row."
        with code.subroutine("transpose", doc, reads, [leaf_numbers]):
            planes = []
            for bit in range(n_bits):
                level: Expression | int = n_bits - 1 - bit
                if tree is not None:
                    conditions = code.table(
                        "conditions", self._slices.conditions.condition, "index"
                    )
                    level = conditions[tree * n_bits + level]
                planes.append(code.window(f"plane{bit}", bitmaps, level * n_words, n_words))
            own = code.window("own", leaf_numbers, slot * self._block_rows, self._block_rows, True)
            with code.loop("w", 0, n_words) as w:
                words = [
                    code.variable(f"bits{bit}", planes[bit][w] if bit < n_bits else 0, "word")
                    for bit in range(8)
                ]
                self._transpose_bytes(words)
                for j, word in enumerate(words):
                    code.store_word(own, w * self._word_bits + j * self._word_bytes, word)

    def _transpose_bytes(self, words: Sequence[Expression]) -> None:
        """Transpose each square of 8 by 8 bits that the same byte of eight words makes."""
        code = self._code
        for shift, pattern in ((1, 0x55), (2, 0x33), (4, 0x0F)):
            mask = int.from_bytes(bytes([pattern] * self._word_bytes), "little")
            for j in (j for j in range(8) if not j & shift):
                low, high = words[j], words[j + shift]
                swapped = code.let(f"swap{shift}{j}", ((low >> shift) ^ high) & mask)
                code.assign(high, high ^ swapped)
                code.assign(low, low ^ (swapped << shift))

    def _add_group(
        self, cells: Place, first_tree: Expression, n: Expression, leaf_numbers: Array, sums: Array
    ) -> None:
        code, forest, n_rows = self._code, self._forest, self._block_rows
        reads = [*(cells.parts if forest.leaves.reads_row else []), first_tree, n, leaf_numbers]
        with code.subroutine("add_group", "Adds the leaves of a group of trees.", reads, [sums]):
            score = forest.score_of(first_tree)
            values = forest.values_of_group(first_tree) if forest.stride else None
            with code.loop("r", 0, n) as r:
                length = (forest.group_size - 1) * n_rows + 1
                numbers = code.window("numbers", leaf_numbers, r, length)
                leaves = [numbers[j * n_rows] for j in range(forest.group_size)]
                own_sums = Place(sums, r * forest.n_raw + score)
                if values is None:
                    row = Place(cells.array, cells.start + r * forest.n_columns)
                    forest.add_group(first_tree, leaves, row, own_sums)
                else:
                    forest.add_plain_group(values, leaves, own_sums)
