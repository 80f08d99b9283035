"""Tables for following one path through each tree: for single rows, and for deep forests."""

from dataclasses import dataclass

import numpy as np

from treecompile.errors import require
from treecompile.ir import Forest
from treecompile.ir.arrays import Array, Bools, Ints
from treecompile.targets.c.constants import as_words
from treecompile.targets.c.layout import Layout
from treecompile.targets.c.ranks import Ranking

_MOST_SIDE_BITS = 2**30


@dataclass(frozen=True)
class Walk:
    """A node packs, from the low bits up, a column, the jump to its left child and an operand.

    Each input has two columns of ranks, with missing as the lowest and as the highest. A leaf
    jumps nowhere, so a finished walk stays where it is. The operand is the rank to exceed or, if
    there are `sides`, where the node's bit for each rank starts in them. A leaf's operand sends
    no rank right, and less `leaf_base` it is the leaf's number.
    """

    nodes: Array
    roots: Ints | None  # None for symmetric trees, which have one node for each level
    column_bits: int
    jump_bits: int
    leaf_base: int
    sides: Array | None


def lower_walk(forest: Forest, layout: Layout, ranking: Ranking) -> Walk:
    is_set = ranking.steps.lengths > 1
    column = 2 * ranking.step_input[ranking.first_steps] + (layout.tests.missing_right | is_set)
    operand = ranking.step_place[ranking.first_steps]
    sides, leaf_base = None, ranking.most_ranks
    if is_set.any():
        # A run of zeros for the leaves, then of ones: any single step starts somewhere before it.
        n_zeros = int(layout.leaves.lengths.max()) + ranking.most_ranks
        operand = n_zeros - 1 - operand
        starts, set_bits = _set_bits(ranking, np.flatnonzero(is_set))
        operand[is_set] = n_zeros + ranking.most_ranks + starts
        bits = np.concatenate(
            [np.zeros(n_zeros, bool), np.ones(ranking.most_ranks, bool), set_bits]
        )
        sides, leaf_base = as_words(bits), 0
    if layout.symmetric_depth:
        nodes, column_bits, jump_bits = _packed(column, np.zeros_like(column), operand)
        return Walk(nodes, None, column_bits, jump_bits, leaf_base, sides)

    order = np.argsort(forest.tree, kind="stable")
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    columns, operands = np.zeros_like(order), layout.leaf_number + leaf_base
    columns[layout.splits], operands[layout.splits] = column, operand
    nodes, column_bits, jump_bits = _packed(columns, place[forest.left] - place, operands)
    return Walk(nodes[order], place[: forest.n_trees], column_bits, jump_bits, leaf_base, sides)


def _packed(column: Ints, jump: Ints, operand: Ints) -> tuple[Array, int, int]:
    """The nodes, and the widths of their two lower fields."""
    needed = [int(field.max()).bit_length() for field in (column, jump, operand)]
    require(
        sum(needed) < 64, "This model is too large for C. Train a smaller one with --max-depth."
    )
    size = 32 if sum(needed) < 32 else 64
    # Whole bytes come out of a register with no shift or mask.
    column_bits, jump_bits = next(
        widths
        for widths in [(8, 8), (16, 16), (8, 24), (8, needed[1]), (needed[0], needed[1])]
        if widths[0] >= needed[0] and widths[1] >= needed[1] and sum(widths) + needed[2] < size
    )
    nodes = column | jump << column_bits | operand << (column_bits + jump_bits)
    return nodes.astype(f"uint{size}"), column_bits, jump_bits


def _set_bits(ranking: Ranking, tests: Ints) -> tuple[Ints, Bools]:
    """For tests of several steps: where each one's side for every rank starts, and the sides."""
    sets, set_of_test = ranking.steps.take(tests).distinct()
    require(
        ranking.n_ranks(sets).sum() <= _MOST_SIDE_BITS,
        "This model's sets of categories or ranges need over 128 MB of tables in C. "
        "Train a smaller one with --max-depth.",
    )
    sides = ranking.sides(sets)
    return sides.starts[set_of_test], sides.items
