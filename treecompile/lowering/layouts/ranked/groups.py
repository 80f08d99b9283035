"""Trees in groups of equal size that add to the same raw scores, so a sum stays in a register."""

from dataclasses import replace

import numpy as np

from treecompile.ir import LEAF, Draft, Forest, LinearLeaves, Ragged
from treecompile.ir.arrays import Ints

_GROUP_SIZES = (8, 10, 9, 7, 6, 5)  # best first


def grouped(forest: Forest) -> tuple[Forest, int]:
    """Sort the trees by score, and fill up each score's last group with trees that add zero.

    Gives that forest and the size of a group. Each score still adds its own trees in their order.
    """
    counts = np.bincount(forest.first_score)
    size = min(_GROUP_SIZES, key=lambda size: (-counts % size).sum())
    size = min(size, int(counts.max()))
    padding = np.repeat(np.arange(len(counts)), -counts % size)
    if not padding.size and (np.diff(forest.first_score) >= 0).all():
        return forest, size
    own = replace(Draft.of(forest), impurity=None, criterion=None)
    draft = Draft.join([own, _zero_trees(forest, padding)])
    order = np.argsort(draft.first_score, kind="stable")
    in_order = replace(draft, roots=draft.roots[order], first_score=draft.first_score[order])
    return in_order.finish(), size


def _zero_trees(forest: Forest, first_score: Ints) -> Draft:
    """Make a tree of one leaf, worth zero, for each of the scores."""
    n_trees = len(first_score)
    zeros, never = np.zeros(n_trees, np.int64), np.zeros(n_trees, bool)
    no_terms = LinearLeaves(np.zeros(1), Ragged.of([[]], np.int64), Ragged.of([[]]))
    return Draft(
        roots=np.arange(n_trees),
        first_score=first_score,
        left=zeros,
        right=zeros,
        feature=np.full(n_trees, LEAF),
        cuts=Ragged(zeros, np.empty(0)),
        lowest_right=never,
        missing_right=never,
        value_row=zeros,
        values=np.zeros((1, forest.width)),
        weight=np.ones(n_trees),
        linear=None if forest.linear is None else no_terms,
    )
