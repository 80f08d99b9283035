"""Which features each node tries, and which of their splits it takes."""

import numpy as np

from treecompile.ir.arrays import Bools, Ints
from treecompile.train.level import Level
from treecompile.train.search import Search
from treecompile.train.seeds import Seeds, draw
from treecompile.train.splits import Splits

_NEVER = np.iinfo(np.int64).max


def choose_splits(
    search: Search, level: Level, nodes: Ints, feature_of_column: Ints, max_features: int
) -> Splits:
    """The best split of each of `nodes` that has any.

    A node tries features in a random order of its own, and the earliest of equal splits wins.
    """
    n_features = level.is_constant.shape[1]
    turns = _turns(level.seeds[nodes], n_features)
    is_tried = ~level.is_constant[nodes]
    if max_features < n_features:
        is_tried &= turns <= np.sort(turns, axis=1)[:, max_features - 1, None]
    places, features = _cells(is_tried)
    found = search.best_cuts(nodes[places], features)
    constant = np.flatnonzero(found.n_ranks == 1)
    level.is_constant[found.node[constant], found.column[constant]] = True

    if max_features < n_features:
        has_choice = np.zeros(len(level.nodes), bool)
        has_choice[found.node[found.n_ranks > 1]] = True
        stuck = np.flatnonzero(~has_choice[nodes])
        if stuck.size:
            found = Splits.join([found, _first_varying(search, level, nodes[stuck], turns[stuck])])

    place = np.empty(len(level.nodes), np.int64)
    place[nodes] = np.arange(len(nodes))
    places = place[found.node]
    turn = turns.take(places * n_features + feature_of_column[found.column])
    is_twin = found.column >= n_features
    return found.take(_winners(found, places, 2 * turn + is_twin, len(nodes)))


def _turns(seeds: Seeds, n_features: int) -> Ints:
    """For each node, a distinct random number for each feature."""
    feature_bits = n_features.bit_length()
    turns = (draw(seeds, n_features) >> np.uint64(feature_bits + 3)).view(np.int64)
    turns <<= feature_bits
    turns |= np.arange(n_features)
    return turns


def _first_varying(search: Search, level: Level, nodes: Ints, turns: Ints) -> Splits:
    """Nodes that drew only constant features go on to the first that is not."""
    places, features = _cells(~level.is_constant[nodes])
    level.is_constant[nodes[places], features] = ~search.varies(nodes[places], features)
    is_constant = level.is_constant[nodes]
    first = np.where(is_constant, _NEVER, turns).argmin(axis=1)
    has_one = ~is_constant.all(axis=1)
    return search.best_cuts(nodes[has_one], first[has_one])


def _winners(found: Splits, places: Ints, turn: Ints, n_nodes: int) -> Ints:
    best = np.full(n_nodes, -np.inf)
    np.maximum.at(best, places, found.score)
    tied = np.flatnonzero((found.score == best[places]) & (found.score > -np.inf))
    places, turn = places[tied], turn[tied]
    earliest = np.full(n_nodes, _NEVER)
    np.minimum.at(earliest, places, turn)
    return tied[turn == earliest[places]]


def _cells(marked: Bools) -> tuple[Ints, Ints]:
    """As `np.nonzero`, which is several times slower on a matrix."""
    cells = np.flatnonzero(marked)
    rows = cells // marked.shape[1]
    return rows, cells - rows * marked.shape[1]
