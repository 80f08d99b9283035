"""The walk: one row through several trees in step, or several rows through one tree."""

from collections.abc import Sequence

from treecompile.lowering.layouts.words.choice import ROWS_IN_STEP, Blocks
from treecompile.lowering.layouts.words.walk import SIDES_PER_WORD, WordWalk
from treecompile.targets.portable.core.leaves import Place
from treecompile.targets.portable.kernels.base import Forest, Ranker
from treecompile.targets.portable.writing.expressions import Array, Expression, any_of

_STEPS_BETWEEN_CHECKS = 3


class _Nodes:
    """Reads the nodes, for both walks."""

    def __init__(self, forest: Forest, walk: WordWalk) -> None:
        self._forest = forest
        self._code = forest.code
        self._walk = walk
        self._n_slots = 2 * forest.n_ranked
        # A window of this many slots holds any that a node can name, so none needs a check.
        self._window = 2**walk.slot_bits

    @property
    def _nodes(self) -> Array:
        return self._code.table("nodes", self._walk.nodes, "index")

    def _root(self, tree: Expression) -> Expression:
        return self._code.table("roots", self._walk.roots, "index")[tree]

    def _node(self, at: Expression) -> Expression:
        return self._nodes[at * 2 if self._walk.is_paired else at]

    def _jump(self, node: Expression) -> Expression:
        walk = self._walk
        return node >> walk.slot_bits + (0 if walk.is_paired else walk.operand_bits)

    def _operand(self, node: Expression, at: Expression) -> Expression:
        if self._walk.is_paired:
            return self._nodes[at * 2 + 1]
        return (node >> self._walk.slot_bits) & (2**self._walk.operand_bits - 1)

    def _leaf(self, at: Expression) -> Expression:
        operand, base = self._operand(self._node(at), at), self._walk.leaf_base
        return base - operand if self._walk.sides is None else operand - base

    @property
    def _carries_into_jump(self) -> bool:
        return self._walk.sides is None and not self._walk.is_paired

    def _advance(self, j: int, at: Expression, ranks: Array) -> Expression:
        """Give how far the next node lies from this one. From a leaf that is nowhere."""
        code, walk = self._code, self._walk
        node = code.let(f"node{j}", self._node(at))
        rank = ranks[node & (self._window - 1)]
        if self._carries_into_jump:
            return self._jump(node + rank)
        if walk.sides is None:
            return self._jump(node) + ((self._operand(node, at) + rank) >> walk.operand_bits)
        bit = code.let(f"bit{j}", self._operand(node, at) + rank)
        word = code.table("sides", walk.sides, "index")[bit >> SIDES_PER_WORD.bit_length() - 1]
        return self._jump(node) + ((word >> (bit & (SIDES_PER_WORD - 1))) & 1)

    def _step(self, walks: Sequence[Expression], ranks: Sequence[Array]) -> None:
        for j, (at, own) in enumerate(zip(walks, ranks, strict=True)):
            self._code.assign(at, at + self._advance(j, at, own))

    def _store(self, ranks: Array, slot: Expression, ranker: Ranker, rank: Expression) -> None:
        """Fill a feature's two slots: with missing as the lowest rank, and as the highest."""
        shift = self._walk.slot_bits if self._carries_into_jump else 0
        ranks[slot] = self._code.choice(rank < ranker.missing_rank, rank << shift, 0)
        ranks[slot + 1] = rank << shift


class RowWalker(_Nodes):
    def add_row(self, row: Array, sums: Array, unchecked_steps: int) -> None:
        code, forest = self._code, self._forest
        code.comment("A value's rank is how many of its feature's cuts lie below it.")
        ranks = code.scratch("ranks", "index", self._window)
        with forest.each_feature() as ranker:
            slot = ranker.feature * 2
            ranker.rank(
                [row[ranker.column]], lambda _, rank: self._store(ranks, slot, ranker, rank)
            )
        code.comment("The trees of a group take their steps together, so that their loads overlap.")
        with forest.each_group() as (tree, score):
            if depth := forest.trees.numbering.symmetric_depth:
                leaves = self._symmetric_leaves(tree, depth, ranks)
            else:
                leaves = self._walked_leaves(tree, unchecked_steps, ranks)
            forest.add_group(tree, leaves, row, Place(sums, score))

    def _symmetric_leaves(self, tree: Expression, depth: int, ranks: Array) -> list[Expression]:
        """A symmetric tree has one node for each level, which gives one bit of its leaf."""
        code = self._code
        leaves = [code.variable(f"leaf{j}", 0) for j in range(self._forest.group_size)]
        with code.loop("at", tree * depth, (tree + 1) * depth) as at:
            for j, leaf in enumerate(leaves):
                code.assign(leaf, leaf * 2 + self._advance(j, at + j * depth, ranks))
        return leaves

    def _walked_leaves(self, tree: Expression, steps: int, ranks: Array) -> list[Expression]:
        code, size = self._code, self._forest.group_size
        walks = [code.variable(f"at{j}", self._root(tree + j)) for j in range(size)]
        with code.repeat_for(steps):
            self._step(walks, [ranks] * size)
        with code.repeat(self._jump(any_of([self._node(at) for at in walks])) > 0):
            self._step(walks, [ranks] * size)
        return [self._leaf(at) for at in walks]


class BlockWalker(_Nodes):
    def __init__(self, forest: Forest, walk: WordWalk, blocks: Blocks) -> None:
        super().__init__(forest, walk)
        self._blocks = blocks

    def block_space(self) -> list[Array]:
        code, n_rows = self._code, self._blocks.n_rows
        return [
            code.scratch("ranks", "index", n_rows * self._n_slots + self._window),
            code.scratch("reached", "index", n_rows),
            code.scratch("walking", "index", n_rows + ROWS_IN_STEP),
        ]

    def add_block(self, cells: Place, n: Expression, space: list[Array], sums: Array) -> None:
        """Take one tree at a time over all the rows, so that its nodes stay in cache."""
        code, forest, (ranks, reached, walking) = self._code, self._forest, space
        self._rank_block(cells, n, ranks)
        with code.loop("tree", 0, forest.n_trees) as tree:
            root = code.let("root", self._root(tree))
            with code.loop("r", 0, n) as r:
                reached[r] = root
                walking[r] = r
            arguments = ranks, reached, walking
            steps = code.literal(self._blocks.unchecked_steps, "index")
            n_left = code.variable(
                "n_left", code.call("walk_on", n, steps, *arguments, kind="index")
            )
            with code.repeat(n_left > 0):
                steps = code.literal(_STEPS_BETWEEN_CHECKS, "index")
                code.assign(n_left, code.call("walk_on", n_left, steps, *arguments, kind="index"))
            reads = cells.parts if forest.leaves.reads_row else []
            doc = "Adds the leaf that each row has reached."
            with code.subroutine("add_reached", doc, [*reads, tree, n, reached], [sums]):
                score, first = forest.score_of(tree), code.let("first", forest.first_leaf(tree))
                with code.loop("r", 0, n) as r:
                    leaf = first + self._leaf(code.let("at", reached[r]))
                    row = Place(cells.array, cells.start + r * forest.n_columns)
                    forest.leaves.add(leaf, row, Place(sums, r * forest.n_raw + score))
        self._define_walk_on(ranks, reached, walking)

    def _rank_block(self, cells: Place, n: Expression, ranks: Array) -> None:
        code, doc = self._code, "Ranks each value: how many of its feature's cuts lie below it."
        with (
            code.subroutine("rank_block", doc, [*cells.parts, n], [ranks]),
            code.loop("r", 0, n, ROWS_IN_STEP) as r,
            self._forest.each_feature() as ranker,
        ):
            slot = code.let("slot", r * self._n_slots + ranker.feature * 2)

            def store(j: int, rank: Expression) -> None:
                self._store(ranks, slot + j * self._n_slots, ranker, rank)

            ranker.rank_block(cells, r, ROWS_IN_STEP, store)

    def _define_walk_on(self, ranks: Array, reached: Array, walking: Array) -> None:
        code, in_step = self._code, range(ROWS_IN_STEP)
        n, steps = code.value("n", "index"), code.value("steps", "index")
        doc = "Takes some steps with the n rows in `walking`, and keeps those that are at no leaf."
        with code.function("walk_on", doc, [n, steps, ranks], [reached, walking], "index"):
            code.comment("Copies of the last row fill up the last group.")
            with code.loop("i", n, n + ROWS_IN_STEP - 1) as i:
                walking[i] = walking[n - 1]
            kept = code.variable("kept", 0)
            with code.loop("i", 0, n, ROWS_IN_STEP) as i:
                rows = [code.let(f"r{j}", walking[i + j]) for j in in_step]
                own = [
                    code.window(f"ranks{j}", ranks, r * self._n_slots, self._window)
                    for j, r in enumerate(rows)
                ]
                walks = [code.variable(f"at{j}", reached[r]) for j, r in enumerate(rows)]
                with code.repeat_for(steps):
                    self._step(walks, own)
                for j, (r, at) in enumerate(zip(rows, walks, strict=True)):
                    reached[r] = at
                    walking[kept] = r
                    goes_on = _is_positive(self._jump(self._node(at)))
                    if j:
                        goes_on = code.choice(i + j < n, goes_on, 0)
                    code.assign(kept, kept + goes_on)
            code.give(kept)


def _is_positive(jump: Expression) -> Expression:
    """Give 1 for a jump that goes anywhere and 0 for a leaf's, by a carry and with no branch."""
    return (jump + (2**30 - 1)) >> 30
