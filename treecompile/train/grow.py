"""Growing trees from the roots down, a level of several trees at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from treecompile.ir import Ragged
from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.train.choice import choose_splits
from treecompile.train.criteria import Criterion
from treecompile.train.level import Level
from treecompile.train.ranks import Ranks
from treecompile.train.search import Search
from treecompile.train.seeds import Seeds, draw, offspring
from treecompile.train.settings import Settings
from treecompile.train.splits import Splits

Progress: TypeAlias = Callable[[float], None]

# Trees grow together to share numpy's cost per call, within these limits on memory.
_ROWS_AT_ONCE = 1 << 19
_CELLS_AT_ONCE = 1 << 24


@dataclass(frozen=True, eq=False)
class Layer:
    """What is kept of a level. The next layer holds its left children, then its right ones."""

    depth: int
    weight: Array
    impurity: Floats
    splits: Splits
    values: Ragged  # empty for the nodes that split
    value_columns: Ints


def grow(
    ranks: Ranks, criterion: Criterion, settings: Settings, on_progress: Progress
) -> Iterator[Layer]:
    seeds = draw(settings.seed, settings.n_trees)
    n_rows, n_features = ranks.n_rows, ranks.n_features
    at_once = max(1, min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // n_features) // n_rows)
    for first in range(0, settings.n_trees, at_once):
        trees = seeds[first : first + at_once]
        weights = row_weights(trees, n_rows, settings.bootstrap)
        roots = Level.of_roots(weights, offspring(trees, 1), n_features)
        for layer, done in _grow_together(ranks, criterion, settings, roots):
            yield layer
            on_progress((first + done * len(trees)) / settings.n_trees)


def row_weights(seeds: Seeds, n_rows: int, bootstrap: bool) -> Ints:
    """How often each tree draws each row."""
    if not bootstrap:
        return np.ones((len(seeds), n_rows), np.int64)
    picks = ((draw(seeds, n_rows) >> np.uint64(32)) * np.uint64(n_rows)) >> np.uint64(32)
    cells = picks.view(np.int64) + n_rows * np.arange(len(seeds))[:, None]
    return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)


def _grow_together(
    ranks: Ranks, criterion: Criterion, settings: Settings, level: Level
) -> Iterator[tuple[Layer, float]]:
    """Each layer, and about how much of the work is done with it."""
    n_samples = len(level.rows)
    while True:
        layer = _split_level(ranks, criterion, settings, level)
        if not len(layer.splits):
            yield layer, 1.0
            return
        parents = level.read(ranks, layer.splits.node, layer.splits.column)
        level = level.below(parents, layer.splits.goes_right(ranks, parents))
        yield layer, max(1 - len(level.rows) / n_samples, level.depth / settings.max_depth)


def _split_level(ranks: Ranks, criterion: Criterion, settings: Settings, level: Level) -> Layer:
    summary = criterion.summarise(level)
    fewest_rows = max(settings.min_samples_split, 2 * settings.min_samples_leaf)
    nodes = np.flatnonzero(~summary.is_pure & (level.nodes.lengths >= fewest_rows))
    splits = Splits.none()
    if nodes.size and level.depth < settings.max_depth:
        search = Search(ranks, criterion, level, summary, settings.min_samples_leaf)
        splits = choose_splits(search, level, nodes, ranks.feature, settings.max_features)
    is_leaf = np.ones(len(level.nodes), bool)
    is_leaf[splits.node] = False
    kept = is_leaf[summary.values.owners]
    return Layer(
        depth=level.depth,
        weight=summary.weight,
        impurity=summary.impurity,
        splits=splits,
        values=summary.values.filtered(kept),
        value_columns=summary.value_columns[kept],
    )
