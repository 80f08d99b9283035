"""Rough costs in processor cycles, by which the compiler chooses a kernel."""

import numpy as np

from treecompile.backends.c.slices import BLOCK_ROWS, Slices
from treecompile.ir import Forest

_CYCLES_PER_STEP = 4.0  # of a walk
_CYCLES_PER_BITMAP = 7.0  # to fill one, or to split by one
_CYCLES_PER_TERM = 2.0
_CACHED_BITMAPS = 16_000  # past these, each costs about double


def walk_cycles(forest: Forest) -> float:
    """For one row, taking rows to spread over the leaves as the training rows did."""
    weight = forest.weight.clip(min=np.finfo(np.float32).tiny)
    visits = (weight / weight[forest.tree]).clip(max=1)
    return _CYCLES_PER_STEP * float(visits.sum().round())


def block_cycles(slices: Slices) -> float:
    """For one block, however few rows it holds."""
    cycles = _CYCLES_PER_BITMAP * (len(slices.condition) + slices.n_bitmaps)
    cycles += _CYCLES_PER_TERM * len(slices.terms.items)
    return cycles * (2 if slices.n_bitmaps > _CACHED_BITMAPS else 1)


def fewest_rows_for_block(forest: Forest, slices: Slices) -> int:
    """Fewer rows than this are quicker walked. Past BLOCK_ROWS, walking is always quicker."""
    return min(int(block_cycles(slices) / walk_cycles(forest)) + 2, BLOCK_ROWS + 1)
