"""Rows that are copies but for a few columns, as after a join of one row to many.

A sample shows which columns to leave out: without them, many more rows are equal, and equal rows
have one label. The other columns are then judged as any table is.

No table shows whether such rows are copies, or customers and the like who will come again.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from treecompile.ir.arrays import Ints
from treecompile.ir.derived import Derived
from treecompile.train.data.labels import Labels
from treecompile.train.data.repeats import copies_of, row_hashes
from treecompile.train.data.table import Table
from treecompile.train.seeds import draw, fractions

_SAMPLED_PER_ROOT = 50  # of the number of rows, which shows 1,000 pairs if each row has a copy
_MOST_COLUMNS = 200  # that are left out in turn
_MOST_LEFT_OUT = 5  # together
_MOST_DIFFERENCE = 0.05  # between the labels of equal rows, as a share of that between any two
_FEWEST_DIFFERENCES = 8  # that chance must give, for their absence to mean anything
_LEAST_GAIN = 1.05  # in equal rows, for which more columns are left out
_LEAST_SHARE = 0.1  # of rows that have such a copy, below which they hardly move a score


class NearCopies(NamedTuple):
    numbers: Ints  # of the rows, which only near copies share
    differing: list[str]  # the columns in which they differ


def near_copies_of(table: Table, labels: Labels) -> NearCopies | None:
    """Find the near copies, or give None if there are few."""
    left_out = _differing_columns(table, labels)
    if not left_out:
        return None
    kept = [index for index in range(len(table.features)) if index not in left_out]
    features = tuple(table.features[index] for index in kept)
    narrower = replace(table, features=features, derived=Derived(), encoded=table.encoded[:, kept])
    copies = copies_of(narrower, labels)
    if copies is None or np.mean(np.bincount(copies)[copies] > 1) < _LEAST_SHARE:
        return None
    return NearCopies(copies, [table.features[index].name for index in sorted(left_out)])


def _differing_columns(table: Table, labels: Labels) -> list[int]:
    """Find the columns without which the most rows are equal, with equal labels."""
    n_rows, width = len(table), len(table.features)
    rows = np.flatnonzero(fractions(draw(0, n_rows)) < _SAMPLED_PER_ROOT / math.sqrt(n_rows))
    label = row_hashes(labels.values[rows].astype(np.float64))
    by_chance = 1 - np.square(np.unique(label, return_counts=True)[1] / len(rows)).sum()
    # A row's hash is the sum of its cells', so a column is left out by one subtraction.
    cells = [
        row_hashes(np.column_stack([np.full(len(rows), index), table.encoded[rows, index]]))
        for index in range(width)
    ]
    whole = np.sum(cells, axis=0)
    n_exact = _n_repeats(whole)
    n_exact_differing = _n_differing(whole, label)
    best, most = list[int](), n_exact
    for left_out in _choices(cells):
        rest = whole - sum(cells[at] for at in left_out)
        n_repeats = _n_repeats(rest)
        expected = by_chance * (n_repeats - n_exact)
        if n_repeats > _LEAST_GAIN * most and expected >= _FEWEST_DIFFERENCES:
            n_differing = _n_differing(rest, label) - n_exact_differing
            if n_differing <= _MOST_DIFFERENCE * expected:
                best, most = left_out, n_repeats
    return best


def _choices(cells: list[Ints]) -> Iterator[list[int]]:
    """Give each column alone, and then the few that have the most values, but never all."""
    finest = sorted(range(len(cells)), key=lambda index: _n_repeats(cells[index]))
    if len(cells) > 1:
        yield from ([index] for index in finest[:_MOST_COLUMNS])
    yield from (finest[:n] for n in range(2, min(_MOST_LEFT_OUT + 1, len(cells))))


def _n_repeats(hashes: Ints) -> int:
    return len(hashes) - len(pd.unique(hashes))


def _n_differing(hashes: Ints, label: Ints) -> int:
    """Count the rows whose label is not that of the equal row before them."""
    order = hashes.argsort()
    return int(((np.diff(hashes[order]) == 0) & (np.diff(label[order]) != 0)).sum())
