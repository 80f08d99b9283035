"""Dense histograms: every bin of every column, side by side in one row of numbers.

Adding up a leaf costs a step for each row and column. So columns with few values are bundled into
one, with a slot for each combination that occurs, and their bins are sums of those slots.
"""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np
import pandas as pd

from treecompile.ir.arrays import Array, Ints
from treecompile.ir.runs import Runs
from treecompile.train.data.ranks import Ranks
from treecompile.train.histograms.tally import differences

_CELLS_AT_ONCE = 1 << 15  # few enough for the working arrays to stay in cache
_FEWEST_ROWS_TO_BUNDLE = 500
_ROWS_PER_SLOT = 32  # a column saved in adding up rows repays reading a slot for so many of them


class _Bundle(NamedTuple):
    columns: list[int]
    codes: Ints  # of each row's combination
    n_codes: int


class Bins:
    """A column has a bin that starts it, and then one for each rank. Those split by set come last.

    A histogram has a row for each statistic, with the bins and then the slots of the bundles.
    """

    def __init__(self, ranks: Ranks) -> None:
        self.columns = np.argsort(ranks.splits_by_set, kind="stable")  # in the order of their bins
        self.runs = Runs.of_lengths(ranks.missing_rank[self.columns] + 2)
        self.n_bins = int(self.runs.ends[-1])
        self.n_ordered_columns = int(np.count_nonzero(~ranks.splits_by_set))
        self.n_ordered_bins = int(self.runs.lengths[: self.n_ordered_columns].sum())
        self._ends = self.runs.ends.tolist()
        firsts = self.runs.firsts.tolist()
        self._spans = list(zip(self.columns.tolist(), firsts, self._ends, strict=True))
        bin_of_rank_0 = np.empty(len(self.columns), np.int64)
        bin_of_rank_0[self.columns] = self.runs.firsts + 1

        self._restarts = self.runs.firsts[1:]
        self._place_rows(ranks, bin_of_rank_0)

    def _place_rows(self, ranks: Ranks, bin_of_rank_0: Ints) -> None:
        """Work out the cells that each row adds to, and the bins that each bundle's slots make."""
        cells, self.width = [], self.n_bins
        slots, bins = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for bundle in _bundles(ranks):
            if len(bundle.columns) == 1:
                cells.append(bin_of_rank_0[bundle.columns] + ranks.columns[bundle.columns[0]])
                continue
            cells.append(self.width + bundle.codes)
            example = np.empty(bundle.n_codes, np.int64)  # a row with each combination
            example[bundle.codes] = np.arange(ranks.n_rows)
            for column in bundle.columns:
                slots.append(self.width + np.arange(bundle.n_codes))
                bins.append(bin_of_rank_0[[column]] + ranks.columns[column, example])
            self.width += bundle.n_codes
        self._cells = np.stack(
            cells, axis=1, dtype=np.min_scalar_type(self.width), casting="unsafe"
        )
        order = np.concatenate(bins).argsort(kind="stable")
        self._slots_by_bin = np.concatenate(slots)[order]
        self._bundled_bins, n_slots = np.unique(np.concatenate(bins), return_counts=True)
        self._last_slots = n_slots.cumsum() - 1

    def column_around(self, bin_number: int) -> tuple[int, int, int]:
        """The column that a bin belongs to, with its first bin and the bin after its last."""
        return self._spans[bisect_right(self._ends, bin_number)]

    def add(self, histogram: Ints, statistics: Ints, rows: Ints) -> None:
        """Add the statistics of some rows to a histogram."""
        n_bundles = self._cells.shape[1]
        step = _CELLS_AT_ONCE // n_bundles + 1
        for first in range(0, len(rows), step):
            some = rows[first : first + step]
            cells = self._cells.take(some, axis=0).astype(np.intp).ravel()
            for index in range(len(statistics)):
                np.add.at(histogram[index], cells, statistics[index].take(some).repeat(n_bundles))

    def accumulate(self, histograms: Ints, totals: Ints, out: Ints) -> None:
        """For each bin of several histograms, sum its column up to and including it."""
        if self._bundled_bins.size:
            running = histograms.take(self._slots_by_bin, axis=-1, mode="wrap")
            np.add.accumulate(running, axis=-1, out=running)
            sums = running.take(self._last_slots, axis=-1, mode="wrap")
            histograms[..., self._bundled_bins] = differences(sums)
        # Every column adds up to the total, so taking that off starts the next one from zero.
        histograms[..., self._restarts] = -totals[..., None]
        np.add.accumulate(histograms[..., : self.n_bins], axis=-1, out=out)


def _bundles(ranks: Ranks) -> list[_Bundle]:
    """Join columns, from those with the fewest values up, while that adds few slots to read."""
    if ranks.n_rows < _FEWEST_ROWS_TO_BUNDLE:
        return [_Bundle([column], np.empty(0, np.int64), 0) for column in range(len(ranks.columns))]
    bundles: list[_Bundle] = []
    affordable = ranks.n_rows // _ROWS_PER_SLOT
    for feature in np.argsort(ranks.missing_rank[: ranks.n_features], kind="stable").tolist():
        columns = np.flatnonzero(ranks.feature == feature).tolist()
        own = _Bundle(columns, *_numbered(ranks.columns[feature]))
        if bundles and bundles[-1].n_codes <= affordable:
            last = bundles[-1]
            both = _Bundle(last.columns + columns, *_numbered(last.codes * own.n_codes + own.codes))
            if _n_read(both) - _n_read(last) - _n_read(own) <= affordable:
                bundles[-1] = both
                continue
        bundles.append(own)
    return bundles


def _n_read(bundle: _Bundle) -> int:
    return bundle.n_codes * len(bundle.columns)


def _numbered(values: Array) -> tuple[Ints, int]:
    codes, distinct = pd.factorize(values)
    return codes, len(distinct)
