"""Rough costs in processor cycles, by which the compiler chooses a kernel and tunes it."""

import numpy as np

from treecompile.ir import Forest
from treecompile.ir.arrays import Floats
from treecompile.targets.c.lanes import Lanes
from treecompile.targets.c.slices import Slices

_INSTRUCTIONS_PER_CYCLE = 3.5
_CYCLES_PER_STEP = 2.5  # of a walk
_CYCLES_PER_BITMAP = 5.0  # to fill one, or to split by one
_CYCLES_PER_TERM = 1.5
_CACHED_BITMAPS = 16_000  # past these, each costs about double


def still_walking(forest: Forest) -> Floats:
    """The share of walks that go on past each depth, if rows spread as the training rows did."""
    weight = forest.weight.clip(min=np.finfo(np.float32).tiny)
    share = (weight / weight[forest.tree]).clip(max=1)
    totals = np.array([share[splits].sum() for splits in forest.splits_by_level])
    # Rounded, so that the last bit of a sum cannot change the generated code.
    return (totals / forest.n_trees).round(6)


def steps_before_checking(walking: Floats, n_walks: int) -> int:
    """How deep `n_walks` walks in step should go unchecked: while one of them is likely to."""
    return max(int(np.count_nonzero((1 - walking.clip(max=1)) ** n_walks < 0.5)), 1)


def walk_cycles(forest: Forest, steps: float) -> float:
    """For one row."""
    return _CYCLES_PER_STEP * forest.n_trees * (1 + steps)


def lane_cycles(lanes: Lanes) -> float:
    """For one row with AVX2, whose shuffle reads 16 columns. AVX-512 takes a third or less."""
    n_splits, _, n_trees = lanes.splits.shape
    instructions = 6 + 4 * -(-lanes.n_columns // 16)
    return n_splits * -(-n_trees // 32) * instructions / _INSTRUCTIONS_PER_CYCLE + 2 * n_trees


def fewest_rows_for_block(slices: Slices, row_cycles: float) -> int:
    """Fewer rows than this are quicker one at a time. It may be more than a block holds."""
    block_cycles = _CYCLES_PER_BITMAP * (len(slices.condition) + slices.n_bitmaps)
    block_cycles += _CYCLES_PER_TERM * len(slices.terms.items)
    block_cycles *= 2 if slices.n_bitmaps > _CACHED_BITMAPS else 1
    return int(block_cycles / row_cycles) + 2
