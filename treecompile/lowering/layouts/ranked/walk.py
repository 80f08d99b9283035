"""The walk: packed nodes for following one path through each tree, with no branch.

It takes trees of any size, one row or a block of rows at a time.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treecompile.errors import option, require
from treecompile.ir import Ragged
from treecompile.ir.arrays import Array, Bools, Ints
from treecompile.lowering.layouts.arrays import as_words
from treecompile.lowering.layouts.ranked.trees import RankedTrees

# Whole bytes come out of a register with no shift or mask.
_HANDY_WIDTHS = [(8, 8), (16, 16), (8, 24)]


@dataclass(frozen=True)
class Walk:
    """A node packs, from the low bits up, a slot, the jump to its left child and an operand.

    Ranked feature i puts its rank in slot 2i with missing as the lowest, and in slot 2i + 1 with
    missing as the highest. The right child follows the left. A leaf jumps nowhere, so a finished
    walk stays where it is.

    The operand is the rank to exceed or, if there are `sides`, where the node's bit for each rank
    starts in them. A leaf's operand sends no rank right, and less `leaf_base` is the leaf's number.
    """

    nodes: Array
    roots: Ints  # empty for symmetric trees, which have one node for each level
    slot_bits: int
    jump_bits: int
    leaf_base: int
    sides: Array  # 32 bits to a word; empty if no set has a bit for each rank

    def arrays(self) -> dict[str, Array]:
        return {"nodes": self.nodes, "roots": self.roots, "sides": self.sides}


class _Decisions(NamedTuple):
    """The nodes that decide each test: one, or one for each step of a set that is searched."""

    slot: Ints  # for each test
    operands: Ragged  # for each test, in ascending order of rank


def lower_walk(trees: RankedTrees) -> Walk:
    numbering, ranking = trees.numbering, trees.ranking
    is_tabulated = _worth_tabulating(trees)
    slot, operands = _decisions(trees, is_tabulated)
    sides, leaf_base = np.empty(0, np.uint32), ranking.most_ranks
    if is_tabulated.any():
        # Zeros for the leaves, and then ones. A single step starts so that its ranks reach those.
        n_zeros, n_ones = numbering.most_leaves + ranking.most_ranks, ranking.most_ranks
        sets, set_of_test = ranking.steps.take(np.flatnonzero(is_tabulated)).distinct()
        set_sides = ranking.sides(sets)
        starts = n_zeros - 1 - operands.items
        starts[is_tabulated[operands.owners]] = n_zeros + n_ones + set_sides.starts[set_of_test]
        bits = np.concatenate([np.zeros(n_zeros, bool), np.ones(n_ones, bool), set_sides.items])
        operands, sides, leaf_base = Ragged(operands.lengths, starts), as_words(bits), 0

    if numbering.symmetric_depth:
        roots, fields = np.arange(0), (slot, np.zeros_like(slot), operands.items)
    else:
        roots, fields = _linked(trees, _Decisions(slot, operands), leaf_base)
    nodes, slot_bits, jump_bits = _packed(*fields)
    return Walk(nodes, roots, slot_bits, jump_bits, leaf_base, sides)


def _worth_tabulating(trees: RankedTrees) -> Bools:
    """Pick the sets that get a bit for each rank: those that most rows meet, while there is room.

    A feature of many categories has many sets that name a few each, and their bits would grow as
    the product of the two. Such a set becomes a binary search among its own steps.
    """
    ranking = trees.ranking
    _, n_bits, set_of_test = ranking.sets
    if ranking.has_room_for_all_sets:
        return ranking.is_set
    weights = trees.forest.weight[trees.numbering.splits[ranking.is_set]]
    order = np.argsort(-np.bincount(set_of_test, weights) / n_bits, kind="stable")
    fits = np.empty(len(order), bool)
    fits[order] = np.cumsum(n_bits[order]) <= 8 * ranking.most_table_bytes
    is_tabulated = ranking.is_set.copy()
    is_tabulated[ranking.is_set] = fits[set_of_test]
    return is_tabulated


def _decisions(trees: RankedTrees, is_tabulated: Bools) -> _Decisions:
    ranking, missing_right = trees.ranking, trees.numbering.tests.missing_right
    slot = 2 * ranking.test_owner + (missing_right | is_tabulated)
    places = Ragged(ranking.steps.lengths, ranking.step_place[ranking.steps.items])
    places = places.filtered(~is_tabulated[places.owners] | (places.places == 0))
    # Past an even number of steps the highest ranks go left, so missing needs a step of its own.
    needs_step = missing_right & (places.lengths % 2 == 0)
    if needs_step.any():
        highest_present = ranking.n_ranks[ranking.test_owner] - 2
        places = Ragged.chain([places, Ragged.where(needs_step, highest_present)])
    return _Decisions(slot, places)


def _linked(
    trees: RankedTrees, decisions: _Decisions, leaf_base: int
) -> tuple[Ints, tuple[Ints, Ints, Ints]]:
    """Place the nodes. Gives the roots, and each node's slot, jump and operand.

    A test of k decisions is a complete binary tree of 2k + 1 nodes in level order. Its top is
    stored with its parent, and the rest together. Each of its ends is a copy of the top of the
    child that it leads to. Nearly always k is 1, and those ends are just the two children.
    """
    forest, numbering = trees.forest, trees.numbering
    splits, (slot, operands) = numbering.splits, decisions
    n_decisions = operands.lengths
    below = Ragged(2 * n_decisions, np.empty(2 * n_decisions.sum()))
    first_below = below.starts[:-1] + forest.tree[splits] + 1
    first_tests = np.cumsum(numbering.tests_per_tree) - numbering.tests_per_tree
    roots = below.starts[first_tests] + np.arange(forest.n_trees)

    # Which node of the forest each place belongs to, and where it is in that node's own tree.
    n_nodes = forest.n_trees + len(below.items)
    node, heap_index = np.empty(n_nodes, np.int64), np.zeros(n_nodes, np.int64)
    node[roots] = np.arange(forest.n_trees)
    owner, index = below.owners, below.places + 1
    is_end = index >= n_decisions[owner]
    child = forest.left[splits[owner]] + _steps_before(index, n_decisions[owner]) % 2
    node[first_below[owner] + below.places] = np.where(is_end, child, splits[owner])
    heap_index[first_below[owner] + below.places] = np.where(is_end, 0, index)

    test_of_node = np.full(forest.n_nodes, -1)
    test_of_node[splits] = np.arange(len(splits))
    deciding = np.flatnonzero(test_of_node[node] >= 0)
    test, index = test_of_node[node[deciding]], heap_index[deciding]
    slots, jumps = np.zeros((2, n_nodes), np.int64)
    node_operands = numbering.leaf_number[node] + leaf_base
    slots[deciding] = slot[test]
    jumps[deciding] = first_below[test] + 2 * index - deciding
    step = operands.starts[test] + _steps_before(index, n_decisions[test])
    node_operands[deciding] = operands.items[step]
    return roots, (slots, jumps, node_operands)


def _steps_before(index: Ints, n_steps: Ints) -> Ints:
    """Count the steps to the left of a node of a search tree in level (Eytzinger) order."""
    before = np.maximum(index - 1, 0)  # which is right for a tree of one step
    large = np.flatnonzero(n_steps > 1)
    number, n_nodes = index[large] + 1, 2 * n_steps[large] + 1
    depth, deepest = (np.frexp(each)[1].astype(np.int64) - 1 for each in (number, n_nodes))
    # The node's place from the left if the last level were full, and then as it is.
    place = (2 * (number - 2**depth) + 1) << (deepest - depth)
    place = np.minimum(place, n_nodes - (2**deepest - 1) + place // 2)
    before[large] = (place - 1) // 2
    return before


def _packed(slot: Ints, jump: Ints, operand: Ints) -> tuple[Array, int, int]:
    """Pack the fields into 32 or 64 bits. Gives the nodes, and the widths of the lower two."""
    needed = [int(field.max()).bit_length() for field in (slot, jump, operand)]
    require(
        sum(needed) < 64,
        f"These trees are too large to compile. Train them with a lower {option('max_depth')}.",
    )
    size = 32 if sum(needed) < 32 else 64
    slot_bits, jump_bits = next(
        widths
        for widths in [*_HANDY_WIDTHS, (8, needed[1]), (needed[0], needed[1])]
        if widths[0] >= needed[0] and widths[1] >= needed[1] and sum(widths) + needed[2] < size
    )
    nodes = slot | jump << slot_bits | operand << (slot_bits + jump_bits)
    return nodes.astype(f"uint{size}"), slot_bits, jump_bits
