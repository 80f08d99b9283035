"""Large models as constant tables beside fixed kernels."""

from dataclasses import dataclass

import numpy as np

from treecompile.ir import Model
from treecompile.ir.arrays import Array
from treecompile.lowering.layouts.linked import sparse_leaves
from treecompile.targets.c import costs
from treecompile.targets.c.constants import Constant, leaf_constants, narrowed, narrowed_constants
from treecompile.targets.c.groups import grouped
from treecompile.targets.c.lanes import WIDEST_VECTOR, Lanes, lower_lanes
from treecompile.targets.c.layout import lay_out
from treecompile.targets.c.ranks import Ranking, rank_tests
from treecompile.targets.c.slices import BLOCK_ROWS, MOST_LEAVES, Slices, lower_slices
from treecompile.targets.c.walk import Walk, lower_walk

_WALK_BLOCK_BYTES = 2**19  # the ranks of a block stay in cache while each tree streams past
_FEWEST_ROWS_TO_WALK_TOGETHER = 32
_CACHED_LEAVES = 512
_LANES_MARGIN = 1.3  # in their favour, as their tables are half the size


@dataclass(frozen=True)
class Tables:
    n_trees: int
    group_size: int
    symmetric_depth: int  # or 0
    most_leaves: int
    has_row_per_leaf: bool  # otherwise leaves share the distinct rows of values
    is_sparse: bool  # those rows hold only their values that are not zero
    ranking: Ranking
    rank_bytes: int
    walk: Walk | None  # one row takes this, or else the lanes
    lanes: Lanes | None
    row_steps: int  # that one row takes in a group of trees before any check
    block_steps: int  # that the rows of a walked block take in a tree before any check
    slices: Slices | None  # None when the trees are so large that batches walk too
    block_rows: int
    fewest_block_rows: int
    constants: list[Constant]

    @property
    def leaf_bits(self) -> int:
        return (self.most_leaves - 1).bit_length()

    @property
    def trees_in_step(self) -> int:
        """How many trees of a group the batch kernel splits in turn, with their leaves in cache."""
        divisors = [n for n in range(1, 6) if self.group_size % n == 0]
        return max(n for n in divisors if n == 1 or n * self.most_leaves <= _CACHED_LEAVES)

    @property
    def stack_bytes(self) -> int:
        return self.n_trees if self.lanes else 2 * len(self.ranking.inputs) * self.rank_bytes


def lower_tables(model: Model) -> Tables:
    forest, group_size = grouped(model.forest)
    layout = lay_out(forest)
    ranking = rank_tests(layout.tests, model.features)
    rank_bytes = 2 if ranking.most_ranks <= 2**16 else 4
    walking, most_leaves = costs.still_walking(forest), int(layout.leaves.lengths.max())
    row_steps = costs.steps_before_checking(walking, group_size)
    slices, lanes = lower_slices(layout, ranking), lower_lanes(layout, ranking)
    row_cycles = costs.walk_cycles(forest, row_steps) * (1.5 if len(slices.terms) else 1)
    if lanes and costs.lane_cycles(lanes) < _LANES_MARGIN * row_cycles:
        row_cycles = costs.lane_cycles(lanes) / 2
    else:
        lanes = None
    walk = None if lanes else lower_walk(forest, layout, ranking)
    fewest_rows = costs.fewest_rows_for_block(slices, row_cycles)
    break_even = costs.fewest_rows_for_block(slices, costs.walk_cycles(forest, walking.sum()))
    is_sliced = bool(lanes or layout.symmetric_depth) or (
        break_even <= BLOCK_ROWS and most_leaves <= MOST_LEAVES
    )

    leaf_rows = forest.value_row[layout.leaves.items]
    cells = sparse_leaves(forest)
    has_row_per_leaf = not cells and (
        4 * len(forest.values) > len(leaf_rows) or (is_sliced and forest.width == 1)
    )
    indices: dict[str, Array | None] = {
        "remap": ranking.remap,
        "roots": walk.roots if walk else None,
        "first_leaves": layout.leaves.starts,
        "first_scores": forest.first_score[::group_size],
        "row_of_leaf": None if has_row_per_leaf else leaf_rows,
        "takes_missing": slices.takes_missing.astype(np.int64) if is_sliced else None,
        "conditions": slices.condition if is_sliced else None,
        "source_leaves": slices.source_leaf if is_sliced else None,
        "term_counts": slices.terms.lengths if is_sliced else None,
        "terms": slices.terms.items if is_sliced else None,
    }
    arrays: dict[str, Array | None] = {"keys": ranking.keys}
    if walk:
        arrays |= {"nodes": walk.nodes, "sides": walk.sides}
    if lanes:
        # Reads are of whole vectors, which may run past the end.
        spare = (0, WIDEST_VECTOR + int(lanes.widths.max()))
        arrays["lane_splits"] = np.pad(lanes.splits.ravel(), spare)
        arrays["column_bytes"] = np.pad(lanes.column_bytes.items, spare)
    arrays |= {name: narrowed(items) for name, items in indices.items() if items is not None}
    constants = [Constant(name, a) for name, a in arrays.items() if a is not None and a.size]
    if cells:
        constants += narrowed_constants(cells)
    else:
        constants += leaf_constants(forest, leaf_rows if has_row_per_leaf else None)

    row_bytes = 2 * len(ranking.inputs) * rank_bytes + 8 * model.output.n_raw
    walk_rows = int(np.clip(_WALK_BLOCK_BYTES // row_bytes // 8 * 8, 256, 8192))
    return Tables(
        n_trees=forest.n_trees,
        group_size=group_size,
        symmetric_depth=layout.symmetric_depth,
        most_leaves=most_leaves,
        has_row_per_leaf=has_row_per_leaf,
        is_sparse=bool(cells),
        ranking=ranking,
        rank_bytes=rank_bytes,
        walk=walk,
        lanes=lanes,
        row_steps=row_steps,
        block_steps=costs.steps_before_checking(walking, 2),
        slices=slices if is_sliced else None,
        block_rows=BLOCK_ROWS if is_sliced else walk_rows,
        fewest_block_rows=min(fewest_rows, BLOCK_ROWS)
        if is_sliced
        else _FEWEST_ROWS_TO_WALK_TOGETHER,
        constants=constants,
    )
