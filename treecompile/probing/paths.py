"""Rows that reach chosen splits."""

import numpy as np

from treecompile.ir import Model
from treecompile.ir.arrays import Bools, Floats, Ints


def is_whole(model: Model) -> Bools:
    """Mark the columns that probes fill with whole numbers: codes, and the seconds of dates."""
    return np.array([column.kind != "number" for column in model.columns])


def steer(model: Model, rows: Floats, splits: Ints) -> None:
    """Change each encoded row as little as will take it to its split, if any row can get there."""
    forest = model.forest
    row_of_test, branches = _paths(model, splits)
    tests, must_go_right = forest.parent[branches], forest.is_right_child(branches)
    n_features = len(model.columns)
    cells, cell_of_test = np.unique(
        row_of_test * n_features + forest.feature[tests], return_inverse=True
    )
    cell_rows, cell_features = np.divmod(cells, n_features)
    values = rows[cell_rows, cell_features]
    steps_by_one = is_whole(model)[cell_features]
    highest = np.array([f.unknown_code if f.is_category else np.inf for f in model.columns])

    # A cell that fails a test starts again from the lowest cut of any of its tests, and then
    # keeps leaping past the next cut of whichever tests it still fails.
    padded_cuts = np.append(forest.cuts.items, np.inf)

    def next_cuts(chosen: Ints, passed: Ints | int) -> Floats:
        cut = padded_cuts[forest.cuts.starts[chosen] + passed]
        return np.where(passed < forest.cuts.lengths[chosen], cut, np.inf)

    failing = forest.goes_right(tests, values[cell_of_test]) != must_go_right
    lowest = np.full(len(cells), np.inf)
    np.minimum.at(lowest, cell_of_test, next_cuts(tests, 0))
    moving = np.unique(cell_of_test[failing])
    values[moving] = np.where(np.isinf(lowest), 0.0, lowest)[moving]
    live = np.flatnonzero(np.isin(cell_of_test, moving))
    while live.size:
        owners = cell_of_test[live]
        failed = live[forest.goes_right(tests[live], values[owners]) != must_go_right[live]]
        owners = cell_of_test[failed]
        cut = next_cuts(tests[failed], forest.cuts.count_below(tests[failed], values[owners]))
        with np.errstate(over="ignore"):
            np.maximum.at(
                values, owners, np.where(steps_by_one[owners], cut + 1, np.nextafter(cut, np.inf))
            )
        # When no value is left, the path can only be taken by a missing one.
        spent = ~(values[owners] > cut) | (values[owners] > highest[cell_features[owners]])
        values[owners[spent]] = np.nan
        live = live[np.isin(cell_of_test[live], owners[~np.isnan(values[owners])])]
    rows[cell_rows, cell_features] = values


def _paths(model: Model, splits: Ints) -> tuple[Ints, Ints]:
    """List every node but the root on the way to each split, with the position of that split."""
    forest = model.forest
    owners, nodes = [np.arange(0)], [np.arange(0)]
    owner, node = np.arange(len(splits)), splits
    while (below_root := node >= forest.n_trees).any():
        owners.append(owner[below_root])
        nodes.append(node[below_root])
        owner, node = owners[-1], forest.parent[nodes[-1]]
    return np.concatenate(owners), np.concatenate(nodes)
