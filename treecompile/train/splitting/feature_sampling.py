"""Which features each node tries, and which of their splits it takes."""

import numpy as np

from treecompile.ir.arrays import Bools, Ints
from treecompile.ir.runs import where_true
from treecompile.train.data.ranks import Ranks
from treecompile.train.histograms.level import Level
from treecompile.train.seeds import Seeds, draw
from treecompile.train.splitting.search import Search
from treecompile.train.splitting.splits import Splits

_NEVER = np.iinfo(np.int64).max


def choose_splits(
    search: Search, level: Level, nodes: Ints, ranks: Ranks, max_features: int
) -> Splits:
    """The best split of each of `nodes` that has any.

    A node tries features in a random order of its own, and the earliest of equal splits wins.
    """
    n_features = ranks.n_features
    priorities = feature_priorities(level.seeds[nodes], n_features)
    varies = ranks.packed.varying(level.rows, level.nodes, nodes)
    is_tried = varies[:, :n_features]  # a view, narrowed in place
    draw_features(is_tried, priorities, max_features)
    # Every feature that parts two rows does so equally well, so the first will win.
    _keep_first(is_tried, priorities, where_true(level.nodes.lengths[nodes] == 2))
    # A missing-first column matters only where the node has both missing and present values.
    varies[:, n_features:] &= is_tried[:, ranks.feature[n_features:]]
    places, columns = _cells(varies)
    found = search.best_cuts(nodes[places], columns)

    place = np.empty(len(level.nodes), np.int64)
    place[nodes] = np.arange(len(nodes))
    places = place[found.node]
    priority = priorities.take(places * n_features + ranks.feature[found.column])
    is_missing_first = found.column >= n_features
    # Of a feature's two columns, the one with missing last wins a tie.
    priority = 2 * priority + np.where(is_missing_first, 1, 0)
    return found.take(_winners(found, places, priority, len(nodes)))


def draw_features(can_split: Bools, priorities: Ints, max_features: int) -> None:
    """Leave only each node's first features marked or, if none of them can split, the next one."""
    if max_features < can_split.shape[1]:
        is_drawn = priorities <= np.sort(priorities, axis=1)[:, max_features - 1, None]
        draws_on = np.logical_not((can_split & is_drawn).any(axis=1))
        can_split &= is_drawn | draws_on[:, None]
        _keep_first(can_split, priorities, where_true(draws_on))


def feature_priorities(seeds: Seeds, n_features: int) -> Ints:
    """For each node, a distinct random number for each feature."""
    feature_bits = n_features.bit_length()
    priorities = (draw(seeds, n_features) >> np.uint64(feature_bits + 3)).view(np.int64)
    priorities <<= feature_bits
    priorities |= np.arange(n_features)
    return priorities


def _keep_first(is_tried: Bools, priorities: Ints, places: Ints) -> None:
    """At the given nodes, leave only the first of the tried features marked."""
    first = np.where(is_tried[places], priorities[places], _NEVER).argmin(axis=1)
    was_tried = is_tried[places, first]
    is_tried[places] = False
    is_tried[places, first] = was_tried


def _winners(found: Splits, places: Ints, priority: Ints, n_nodes: int) -> Ints:
    """Find each node's best split, and of equal ones the first by priority."""
    best = np.full(n_nodes, -np.inf)
    np.maximum.at(best, places, found.score)
    tied = where_true(found.score == best[places])
    places, priority = places[tied], priority[tied]
    earliest = np.full(n_nodes, _NEVER)
    np.minimum.at(earliest, places, priority)
    return tied[priority == earliest[places]]


def _cells(marked: Bools) -> tuple[Ints, Ints]:
    """Find the row and column of each mark, several times faster than `np.nonzero` does."""
    cells = where_true(marked.ravel())
    rows = cells // marked.shape[1]
    return rows, cells - rows * marked.shape[1]
