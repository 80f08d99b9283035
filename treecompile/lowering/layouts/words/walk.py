"""The walk, with nodes on which a step is one addition and one shift.

A node holds how far its rank to exceed lies below a power of two. Adding the row's rank then
carries exactly when the row goes right, and the carry lands in the jump to the left child.
"""

from dataclasses import dataclass

import numpy as np

from treecompile.errors import option, require
from treecompile.ir.arrays import Ints
from treecompile.lowering.layouts.ranked.costs import steps_before_checking, still_walking
from treecompile.lowering.layouts.ranked.trees import RankedTrees
from treecompile.lowering.layouts.ranked.walk import lower_walk

SIDES_PER_WORD = 16
_INDEX_BITS = 31


@dataclass(frozen=True)
class WordWalk:
    """A node is one integer, of the slot, the operand and the jump from the low bits up.

    If those do not fit, it is a pair of integers: the slot and the jump, and then the operand.
    With `sides`, the operand is where the node's bit for each rank starts in them.
    """

    nodes: Ints
    roots: Ints  # and then the count of all nodes
    is_paired: bool
    slot_bits: int
    operand_bits: int
    leaf_base: int  # a leaf's number is its operand less this, or with no `sides`, the reverse
    sides: Ints | None
    unchecked_steps: int  # that a walk takes before it first looks for a leaf


def lower_word_walk(trees: RankedTrees) -> WordWalk:
    walk = lower_walk(trees)
    rest, slot = np.divmod(walk.nodes.astype(np.int64), 2**walk.slot_bits)
    operand, jump = np.divmod(rest, 2**walk.jump_bits)
    slot_bits = (2 * len(trees.ranking.features) - 1).bit_length()
    operand_bits = max(int(operand.max()), trees.ranking.most_ranks).bit_length()
    jump_bits = int(jump.max() + 1).bit_length()
    is_paired = slot_bits + operand_bits + jump_bits > _INDEX_BITS
    if len(walk.roots) and not _shares_subtrees(jump):
        order, longer = _depth_first(walk.roots, jump)
        longer_bits = int(longer.max() + 1).bit_length()
        if slot_bits + (0 if is_paired else operand_bits) + longer_bits <= _INDEX_BITS:
            slot, operand, jump = slot[order], operand[order], longer[order]
    require(
        max(slot_bits + jump_bits, operand_bits + 1) <= _INDEX_BITS,
        f"These trees are too large to compile. Train them with a lower {option('max_depth')}.",
    )
    sides, leaf_base = None, walk.leaf_base
    if walk.sides.size:
        sides = walk.sides.astype("<u4").view("<u2").astype(np.int64)
    else:
        operand, leaf_base = 2**operand_bits - 1 - operand, 2**operand_bits - 1 - leaf_base
    if is_paired:
        nodes = np.stack([slot | jump << slot_bits, operand], axis=1).ravel()
    else:
        nodes = slot | operand << slot_bits | jump << (slot_bits + operand_bits)
    steps = steps_before_checking(still_walking(trees.forest), 1)
    roots = np.append(walk.roots, len(walk.nodes))
    return WordWalk(nodes, roots, is_paired, slot_bits, operand_bits, leaf_base, sides, steps)


def _shares_subtrees(jump: Ints) -> bool:
    """Tell whether several nodes jump to one place, as the ends of a searched set do."""
    splits = np.flatnonzero(jump)
    return bool(np.bincount(splits + jump[splits]).max(initial=0) > 1)


def _depth_first(roots: Ints, jump: Ints) -> tuple[Ints, Ints]:
    """Give an order in which the nodes of each subtree lie together, and each node's jump in it.

    The last steps of a walk then share a page of memory, and often a cache line. Of two children,
    the one with more nodes below it has those first.
    """
    left, levels, level = np.arange(len(jump)) + jump, [], roots
    while len(level := level[jump[level] > 0]):
        levels.append(level)
        level = np.concatenate([left[level], left[level] + 1])
    n_below = np.zeros_like(jump)
    for level in reversed(levels):
        n_below[level] = 2 + n_below[left[level]] + n_below[left[level] + 1]
    place, first_below = np.empty_like(jump), np.empty_like(jump)
    place[roots], first_below[roots] = roots, roots + 1
    for level in levels:
        pair, start = left[level], first_below[level]
        place[pair], place[pair + 1] = start, start + 1
        is_right_larger = n_below[pair + 1] > n_below[pair]
        larger, smaller = pair + is_right_larger, pair + ~is_right_larger
        first_below[larger], first_below[smaller] = start + 2, start + 2 + n_below[larger]
    order = np.empty_like(place)
    order[place] = np.arange(len(place))
    return order, np.where(jump > 0, first_below - place, 0)
