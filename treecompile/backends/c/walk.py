"""Tables for following one path through each tree: for single rows, and for deep forests."""

from dataclasses import dataclass

import numpy as np

from treecompile.backends.c.ranks import Ranking
from treecompile.errors import require
from treecompile.ir import Forest
from treecompile.ir.arrays import Array, Bools, Ints

_MOST_SIDE_BITS = 2**30


@dataclass(frozen=True)
class Walk:
    """A node packs three fields, from the low bits up.

    The jump to its left child is zero at a leaf, so a finished walk stays where it is. Each input
    has two columns of ranks, with missing as the lowest and as the highest. The operand is the
    rank to exceed or, if there are `sides`, where the node's bit for each rank starts in them.
    A leaf's operand sends no rank right, and less `leaf_base` it is the leaf's row of values.
    """

    nodes: Array
    roots: Ints
    jump_bits: int
    column_bits: int
    leaf_base: int
    sides: Array | None


def lower_walk(forest: Forest, ranking: Ranking, trees: Ints, value_row: Ints) -> Walk:
    """`trees` is the order to lay the trees out in, and `value_row` is given for each node."""
    splits, steps = forest.splits, ranking.steps
    first_step = steps.items[steps.starts[splits]]
    is_set = steps.lengths[splits] > 1
    column = np.zeros(forest.n_nodes, np.int64)
    column[splits] = 2 * ranking.step_input[first_step] + (forest.missing_right[splits] | is_set)

    operand = value_row.copy()
    sides, leaf_base = None, ranking.most_ranks
    if is_set.any():
        # A run of zeros for the leaves, then of ones: any single step starts somewhere before it.
        n_zeros = int(value_row.max()) + ranking.most_ranks
        operand[splits] = n_zeros - 1 - ranking.step_place[first_step]
        starts, set_bits = _set_bits(ranking, splits[is_set])
        operand[splits[is_set]] = n_zeros + ranking.most_ranks + starts
        bits = np.concatenate(
            [np.zeros(n_zeros, bool), np.ones(ranking.most_ranks, bool), set_bits]
        )
        bits = np.pad(bits, (0, -len(bits) % 32))
        sides, leaf_base = np.packbits(bits, bitorder="little").view("<u4").astype(np.uint32), 0
    else:
        operand += leaf_base
        operand[splits] = ranking.step_place[first_step]

    order = np.argsort(np.argsort(trees)[forest.tree], kind="stable")
    place = np.argsort(order)
    jump = place[forest.left] - place
    jump_bits, column_bits, operand_bits = (
        int(f.max()).bit_length() for f in (jump, column, operand)
    )
    n_bits = jump_bits + column_bits + operand_bits
    require(n_bits < 64, "This model is too large for C. Train a smaller one with --max-depth.")
    nodes = jump | column << jump_bits | operand << (jump_bits + column_bits)
    node_type = np.uint32 if n_bits <= 32 else np.uint64
    return Walk(
        nodes[order].astype(node_type), place[trees], jump_bits, column_bits, leaf_base, sides
    )


def _set_bits(ranking: Ranking, splits: Ints) -> tuple[Ints, Bools]:
    """For splits of several steps: where each one's side for every rank starts, and the sides."""
    sets, set_of_split = ranking.steps.take(splits).distinct()
    first_step = sets.items[sets.starts[:-1]]
    n_ranks = np.array([entry.n_steps + 2 for entry in ranking.inputs])
    lengths = n_ranks[ranking.step_input[first_step]]
    require(
        lengths.sum() <= _MOST_SIDE_BITS,
        "This model's sets of categories or ranges need over 128 MB of tables in C. "
        "Train a smaller one with --max-depth.",
    )
    ends = np.cumsum(lengths)
    starts = ends - lengths
    flips = np.zeros(ends[-1], bool)
    flips[starts[sets.owners] + ranking.step_place[sets.items] + 1] = True
    flips[ends - 1] = sets.lengths % 2 == 1  # so that the next set starts on the left again
    bits = np.logical_xor.accumulate(flips)
    bits[ends - 1] = ranking.step_takes_missing[first_step]
    return starts[set_of_split], bits
