"""Which features each node tries, and which of their splits it takes."""

import numpy as np

from treecompile.ir.arrays import Bools, Ints
from treecompile.ir.runs import where_true
from treecompile.train.data.ranks import Ranks
from treecompile.train.histograms.level import Level
from treecompile.train.seeds import Seeds, nth_draw
from treecompile.train.splitting.search import Search
from treecompile.train.splitting.splits import Splits

_NEVER = np.iinfo(np.int64).max


def choose_splits(
    search: Search, level: Level, nodes: Ints, ranks: Ranks, max_features: int
) -> Splits:
    """Find the best split of each of `nodes` that has any.

    A node tries features in a random order of its own, and the earliest of equal splits wins.
    """
    n_features, sizes = ranks.n_features, level.nodes.lengths[nodes]
    varies = ranks.packed.varying(level.rows, level.nodes, nodes)
    is_tried = varies[:, :n_features]  # a view, narrowed in place
    if max_features < n_features:
        draw_features(is_tried, level.seeds[nodes], max_features)
    # Every feature that parts two rows does so equally well, so the first will win.
    _keep_first(is_tried, level.seeds[nodes], where_true(sizes == 2))
    # A missing-first column matters only where the node has both missing and present values.
    varies[:, n_features:] &= is_tried[:, ranks.feature[n_features:]]
    places, columns = _cells(varies)
    found = search.best_cuts(nodes[places], columns)
    return found.take(_winners(found, level.seeds, ranks))


def draw_features(can_split: Bools, seeds: Seeds, max_features: int) -> None:
    """Leave only each node's first features marked or, if none of them can split, the next one."""
    n_features = can_split.shape[1]
    priorities = _priorities(seeds[:, None], np.arange(n_features), n_features)
    is_drawn = priorities <= np.sort(priorities, axis=1)[:, max_features - 1, None]
    is_drawn &= can_split
    draws_on = where_true(np.logical_not(is_drawn.any(axis=1)))
    is_drawn[draws_on] = can_split[draws_on]
    can_split[...] = is_drawn
    _keep_first(can_split, seeds, draws_on)


def _priorities(seeds: Seeds, features: Ints, n_features: int) -> Ints:
    """Give each feature a random number at each node. No two at one node are equal."""
    feature_bits = n_features.bit_length()
    priorities = (nth_draw(seeds, features) >> np.uint64(feature_bits + 3)).view(np.int64)
    priorities <<= feature_bits
    priorities |= features
    return priorities


def _keep_first(is_tried: Bools, seeds: Seeds, places: Ints) -> None:
    """At the given nodes, leave only the first of the tried features marked."""
    if places.size:
        rows, features = _cells(is_tried[places])
        nodes = places[rows]
        first = _firsts(rows, _priorities(seeds[nodes], features, is_tried.shape[1]), len(places))
        is_tried[places] = False
        is_tried[nodes[first], features[first]] = True


def _winners(found: Splits, seeds: Seeds, ranks: Ranks) -> Ints:
    """Find each node's best split, and of equal ones the first by priority."""
    best = np.full(len(seeds), -np.inf)
    np.maximum.at(best, found.node, found.score)
    tied = where_true(found.score == best[found.node])
    nodes, columns = found.node[tied], found.column[tied]
    priorities = 2 * _priorities(seeds[nodes], ranks.feature[columns], ranks.n_features)
    priorities[columns >= ranks.n_features] += 1  # a feature's column with missing last comes first
    return tied[_firsts(nodes, priorities, len(seeds))]


def _firsts(nodes: Ints, priorities: Ints, n_nodes: int) -> Ints:
    """Find the place of each node's lowest priority."""
    lowest = np.full(n_nodes, _NEVER)
    np.minimum.at(lowest, nodes, priorities)
    return where_true(priorities == lowest[nodes])


def _cells(marked: Bools) -> tuple[Ints, Ints]:
    """Find the row and column of each mark, several times faster than `np.nonzero` does."""
    cells = where_true(marked.ravel())
    rows = cells // marked.shape[1]
    return rows, cells - rows * marked.shape[1]
