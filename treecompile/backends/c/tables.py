"""Large models as constant tables beside fixed kernels."""

from dataclasses import dataclass

import numpy as np

from treecompile.backends.c.constants import Constant, narrowed
from treecompile.backends.c.costs import fewest_rows_for_block
from treecompile.backends.c.ranks import Ranking, rank_splits
from treecompile.backends.c.slices import BLOCK_ROWS, MOST_LEAVES, Slices, lower_slices
from treecompile.backends.c.walk import Walk, lower_walk
from treecompile.ir import Forest, Model
from treecompile.ir.arrays import Ints

_WALK_BLOCK_BYTES = 2**19  # the ranks of a block stay in cache while each tree streams past
_FEWEST_ROWS_TO_WALK_TOGETHER = 64


@dataclass(frozen=True)
class Tables:
    ranking: Ranking
    rank_bytes: int
    walk: Walk
    slices: Slices | None  # None when the trees are so large that batches walk too
    has_row_per_leaf: bool  # the kernel's leaf number indexes the values directly
    value_rows: Ints  # the rows of the forest's leaf values, as the tables repeat them
    block_rows: int
    fewest_block_rows: int
    constants: list[Constant]


def lower_tables(model: Model) -> Tables:
    forest = model.forest
    ranking = rank_splits(model)
    rank_bytes = 2 if ranking.most_ranks <= 2**16 else 4
    # Each raw score still adds its trees in their order.
    trees = np.argsort(forest.first_score, kind="stable")
    slices = lower_slices(forest, ranking, trees)
    fewest_rows = fewest_rows_for_block(forest, slices)
    is_sliced = fewest_rows <= BLOCK_ROWS and slices.most_leaves <= MOST_LEAVES

    value_row, value_rows = forest.value_row, np.arange(len(forest.values))
    has_row_per_leaf = is_sliced and (forest.width == 1 or 4 * len(value_rows) > len(forest.leaves))
    if has_row_per_leaf:
        value_row, value_rows = value_row.copy(), value_row[slices.leaves]
        value_row[slices.leaves] = np.arange(len(slices.leaves))
    walk = lower_walk(forest, ranking, trees, value_row)

    arrays = {
        "keys": ranking.keys,
        "remap": narrowed(ranking.remap) if ranking.remap.size else None,
        "nodes": walk.nodes,
        "sides": walk.sides,
        "roots": narrowed(walk.roots),
        "first_scores": narrowed(forest.first_score[trees]),
    }
    if is_sliced:
        arrays |= _slice_arrays(forest, slices, has_row_per_leaf)
    row_bytes = 2 * len(ranking.inputs) * rank_bytes + 8 * model.output.n_raw
    walk_rows = int(np.clip(_WALK_BLOCK_BYTES // row_bytes // 8 * 8, 256, 8192))
    return Tables(
        ranking=ranking,
        rank_bytes=rank_bytes,
        walk=walk,
        slices=slices if is_sliced else None,
        has_row_per_leaf=has_row_per_leaf,
        value_rows=value_rows,
        block_rows=BLOCK_ROWS if is_sliced else walk_rows,
        fewest_block_rows=fewest_rows if is_sliced else _FEWEST_ROWS_TO_WALK_TOGETHER,
        constants=[Constant(name, items) for name, items in arrays.items() if items is not None],
    )


def _slice_arrays(forest: Forest, slices: Slices, has_row_per_leaf: bool) -> dict[str, Ints]:
    arrays = {
        "takes_missing": slices.takes_missing.astype(np.int64),
        "split_counts": slices.n_splits,
        "source_leaves": slices.source_leaf,
        "conditions": slices.condition,
    }
    if len(slices.terms):
        arrays |= {"term_counts": slices.terms.lengths, "terms": slices.terms.items}
    if not has_row_per_leaf:
        arrays["leaf_rows"] = forest.value_row[slices.leaves]
    return {name: narrowed(items) for name, items in arrays.items()}
