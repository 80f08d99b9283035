"""Trees as flat arrays that a short loop can follow, comparing the values themselves."""

from dataclasses import dataclass

import numpy as np

from treecompile.ir import Forest, Model, Ragged
from treecompile.ir.arrays import Array, Floats
from treecompile.ir.predicting import shapley

_FEWEST_SPARSE_SCORES = 256  # vectors add a shorter row as quickly, zeros and all


def never_empty(cuts: Ragged) -> Ragged:
    """Give each split that only asks "is it missing?" a cut that no present value passes."""
    uncut = np.flatnonzero(cuts.lengths == 0)
    return cuts.replaced(uncut, Ragged(np.ones_like(uncut), np.full(len(uncut), np.inf)))


def sparse_leaves(forest: Forest) -> dict[str, Array] | None:
    """Give the `nonzero_cells`, if there are many classes and few in each leaf."""
    values = forest.values
    if forest.width < _FEWEST_SPARSE_SCORES or np.count_nonzero(values) > values.size / 32:
        return None
    return nonzero_cells(values)


def nonzero_cells(values: Floats) -> dict[str, Array]:
    """Store the rows of leaf values without their zeros, in compressed sparse row (CSR) form."""
    rows, scores = np.nonzero(values)
    return {
        "cell_starts": np.searchsorted(rows, np.arange(len(values) + 1)),
        "cell_scores": scores,
        "cell_values": values[rows, scores],
    }


def linked_arrays(model: Model) -> dict[str, Array]:
    """Flatten the forest into arrays that a loop follows from link to link.

    A node's link is its number k among the splits, or else the count of splits plus its row of
    values. The children of split k are nodes `n_trees + 2k` and the next.
    """
    forest, splits = model.forest, model.forest.splits
    links = forest.value_row + len(splits)
    links[splits] = np.arange(len(splits))
    cuts = never_empty(forest.cuts.take(splits))
    return {
        "links": links,
        "features": forest.feature[splits],
        "missing_right": forest.missing_right[splits].astype(np.int64),
        "cut_starts": cuts.starts,
        "cuts": cuts.items,
        "first_scores": forest.first_score,
        "values": forest.values.ravel(),
    }


@dataclass(frozen=True)
class Explaining:
    """What code for SHAP values needs beside the linked arrays. `shapley` has the method."""

    points: list[float]
    weights: list[float]
    base_values: list[float]
    unit: float  # of a raw score, for each unit of a leaf's value
    left_shares: Floats  # for each split

    @staticmethod
    def of(model: Model) -> "Explaining":
        forest = model.forest
        left_shares = shapley.branch_shares(forest)[forest.n_trees :: 2]
        points, weights = shapley.quadrature(forest)
        unit = model.output.scale / model.output.divisor
        return Explaining(
            points.tolist(),
            weights.tolist(),
            shapley.base_values(model).tolist(),
            unit,
            left_shares,
        )
