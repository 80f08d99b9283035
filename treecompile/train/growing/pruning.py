"""Limits that depend on what splits gain: `min_impurity_decrease`, `max_leaf_nodes`, `ccp_alpha`.

Trees grow by levels, a little beyond those limits, and are then cut back to them exactly.
"""

import heapq
from dataclasses import replace

import numpy as np

from treecompile.ir import LEAF, Draft, Forest
from treecompile.ir.arrays import Bools, Floats, Ints
from treecompile.ir.runs import Runs
from treecompile.train.criteria.base import Summary
from treecompile.train.histograms.level import Level
from treecompile.train.settings import Settings

_ROUNDING = 1 - 1e-12  # a gain that equals its limit must pass it


class PruningBound:
    """Which nodes of the current level could still have a split that survives pruning.

    Growing best first reaches a split no sooner than the weakest one on the way to it.
    """

    def __init__(self, settings: Settings, roots: Summary) -> None:
        self._settings = settings
        self._cost = roots.weight * roots.impurity
        self._least_gain = _least_gain(settings, roots.weight)
        self._weakest = np.full(len(self._cost), np.inf)  # gain on the way to each node
        # For each split so far, the least gain on the way to it, its own included.
        self._split_gains = np.empty(0)
        self._split_trees = np.empty(0, np.int64)
        self.is_open = np.ones(len(self._cost), bool)

    def descend(self, parents: Ints, level: Level, summary: Summary) -> None:
        """Move to the next level, whose nodes are the children of `parents`."""
        if not self._settings.prunes:
            self.is_open = np.ones(len(level.nodes), bool)
            return
        cost, trees = summary.weight * summary.impurity, level.trees[: len(parents)]
        gain = self._cost[parents] - cost[: len(parents)] - cost[len(parents) :]
        weakest = np.minimum(gain, self._weakest[parents])
        if self._settings.max_leaf_nodes:
            self._raise_least_gain(weakest, trees, self._settings.max_leaf_nodes - 1)
        self._cost, self._weakest = cost, np.tile(weakest, 2)
        self.is_open = np.tile(weakest >= self._least_gain[trees], 2)

    def _raise_least_gain(self, weakest: Floats, trees: Ints, n_splits: int) -> None:
        """Once a tree has `n_splits` splits, a new one must gain as much as the last of them."""
        gains, trees = np.append(self._split_gains, weakest), np.append(self._split_trees, trees)
        order = np.lexsort((-gains, trees))
        self._split_gains, self._split_trees = gains[order], trees[order]
        runs = Runs.of_equal(self._split_trees)
        last_in = runs.firsts[runs.lengths >= n_splits] + n_splits - 1
        np.maximum.at(self._least_gain, self._split_trees[last_in], self._split_gains[last_in])


def pruned(draft: Draft, settings: Settings) -> Draft:
    """Turn the splits that the limits on gain and size forbid into leaves."""
    if not settings.prunes:
        return draft
    assert draft.impurity is not None
    cost = draft.weight * draft.impurity
    gain = cost - cost[draft.left] - cost[draft.right]
    levels, root = _splits_by_level(draft)
    is_split = (draft.feature != LEAF) & (gain >= _least_gain(settings, draft.weight[root]))
    if settings.max_leaf_nodes:
        is_split = _best_first(draft, is_split, gain, settings.max_leaf_nodes - 1)
    if settings.ccp_alpha:
        total = cost / draft.weight[root] + settings.ccp_alpha
        for splits in reversed(levels):
            below = total[draft.left[splits]] + total[draft.right[splits]]
            is_split[splits] &= below < total[splits]
            total[splits] = np.where(is_split[splits], below, total[splits])
    return replace(draft, feature=np.where(is_split, draft.feature, LEAF))


def first_trees(draft: Draft, n_trees: int) -> Forest:
    """Finish a forest of the first trees alone."""
    return replace(
        draft, roots=draft.roots[:n_trees], first_score=draft.first_score[:n_trees]
    ).finish()


def _least_gain(settings: Settings, tree_weight: Floats) -> Floats:
    if not settings.min_impurity_decrease:
        return np.full(len(tree_weight), -np.inf)
    return tree_weight * (settings.min_impurity_decrease * _ROUNDING)


def _splits_by_level(draft: Draft) -> tuple[list[Ints], Ints]:
    """The splits at each depth, and each node's root."""
    levels, nodes, root = [], draft.roots, np.arange(len(draft.feature))
    while len(splits := nodes[draft.feature[nodes] != LEAF]):
        levels.append(splits)
        nodes = np.concatenate([draft.left[splits], draft.right[splits]])
        root[nodes] = np.tile(root[splits], 2)
    return levels, root


def _best_first(draft: Draft, is_split: Bools, gain: Floats, n_splits: int) -> Bools:
    """Mark the splits that each tree would make first, always taking the one that gains most."""
    is_kept = np.zeros(len(is_split), bool)
    for root in draft.roots[is_split[draft.roots]]:
        waiting = [(-gain[root], root)]
        for _ in range(n_splits):
            if not waiting:
                break
            _, node = heapq.heappop(waiting)
            is_kept[node] = True
            for child in (draft.left[node], draft.right[node]):
                if is_split[child]:
                    heapq.heappush(waiting, (-gain[child], child))
    return is_kept
