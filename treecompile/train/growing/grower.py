"""Growing trees from the roots down, a level of several trees at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from treecompile.ir import Ragged, limits
from treecompile.ir.arrays import Array, Bools, Floats, Ints
from treecompile.ir.runs import where_true
from treecompile.train.criteria.base import Criterion, Summary
from treecompile.train.data.ranks import Ranks
from treecompile.train.growing.pruning import PruningBound
from treecompile.train.histograms.level import Level
from treecompile.train.progress import Progress
from treecompile.train.seeds import Seeds, offspring
from treecompile.train.settings import Settings
from treecompile.train.splitting.feature_sampling import choose_splits
from treecompile.train.splitting.search import Search
from treecompile.train.splitting.splits import Splits

# Trees grow together to share numpy's cost per call, within these limits on memory.
_ROWS_AT_ONCE = 1 << 19
_CELLS_AT_ONCE = 1 << 24

_WORKING_BYTES_PER_CELL = 64
_LARGEST_HEAP_BLOCK = 31 << 20


@dataclass(frozen=True, eq=False)
class Layer:
    """What is kept of a level. The next layer holds its left children, then its right ones."""

    depth: int
    weight: Array
    impurity: Floats
    splits: Splits
    values: Ragged  # empty for the nodes that split, unless pruning may undo that
    value_columns: Ints


def trees_at_once(ranks: Ranks) -> int:
    """Count the trees that can grow together within the limits on memory."""
    return max(1, min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // ranks.n_features) // ranks.n_rows)


def grow(
    ranks: Ranks,
    criterion: Criterion,
    settings: Settings,
    weights: Ints,
    seeds: Seeds,
    on_progress: Progress | None = None,
) -> Iterator[Layer]:
    """Grow one tree for each seed and row of `weights`, and yield the layers in order."""
    keep_freed_memory(weights.size * ranks.n_features)
    level = Level.of_roots(weights, offspring(seeds, 1))
    n_samples, summary = len(level.rows), criterion.summarise(level)
    bound = PruningBound(settings, summary)
    while True:
        layer = _split_level(ranks, criterion, settings, level, summary, bound.is_open)
        yield layer
        if not len(layer.splits):
            return
        parents = level.read(ranks, layer.splits.node, layer.splits.column)
        level = level.below(parents, layer.splits.goes_right(ranks, parents))
        limits.DEPTH.check(level.depth)
        summary = criterion.summarise(level)
        bound.descend(parents.nodes, level, summary)
        if on_progress:
            on_progress(max(1 - len(level.rows) / n_samples, level.depth / settings.max_depth))


def keep_freed_memory(n_cells: int) -> None:
    """Allocate and free one large block. glibc then reuses that much, and faults in fewer pages."""
    np.empty(min(_WORKING_BYTES_PER_CELL * n_cells, _LARGEST_HEAP_BLOCK), np.uint8)


def _split_level(
    ranks: Ranks,
    criterion: Criterion,
    settings: Settings,
    level: Level,
    summary: Summary,
    is_open: Bools,
) -> Layer:
    nodes = where_true(is_open & ~summary.is_pure & (level.nodes.lengths >= settings.fewest_rows))
    splits = Splits.none()
    if nodes.size and level.depth < settings.max_depth:
        search = Search(ranks, criterion, level, summary, settings)
        splits = choose_splits(search, level, nodes, ranks, settings.max_features)
    may_be_leaf = np.ones(len(level.nodes), bool)
    may_be_leaf[splits.node] = settings.prunes
    kept = may_be_leaf[summary.values.owners]
    return Layer(
        depth=level.depth,
        weight=summary.weight,
        impurity=summary.impurity,
        splits=splits,
        values=summary.values.filtered(kept),
        value_columns=summary.value_columns[kept],
    )
