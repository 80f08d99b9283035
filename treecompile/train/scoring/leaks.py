"""Columns that alone give the label, which were most likely filled in after it was known."""

from functools import partial

import numpy as np
import pandas as pd

from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.train.data.labels import Labels
from treecompile.train.data.repeats import copies_of
from treecompile.train.data.table import Table
from treecompile.train.seeds import draw

# How much neighbours' labels may differ, as a share of how much those of any two rows do.
_MOST_DIFFERENCE_OF_CLASSES = 0.06
_MOST_DIFFERENCE_OF_NUMBERS = 0.01
_FEWEST_DIFFERENCES = 8  # that chance must give, for their absence to mean anything
_FOR_COUNTERS = 4  # times as much, since a label that comes in runs is enough to flatter them
_RUNS_APART = 25  # further on is one part in so many of the table
_LEAST_PRESENT = 0.75  # of a column, for it to be judged without its gaps too
_MOST_ROWS = 50_000
_MOST_LEAKS = 5  # of a number; more are a series of it, such as a population year by year


def likely_leaks(table: Table, labels: Labels) -> list[str]:
    """Name the columns in whose order nearly every row has the label of its neighbour."""
    rows = _sample(table, labels)
    actual = labels.values[rows, 0]
    if not labels.are_classes:
        actual = pd.Series(actual).rank().to_numpy()  # so that no outlier decides
    allowed = _allowed_difference(actual, labels.are_classes)
    if not allowed:
        return []
    leaks, has_runs = [], labels.are_classes and _come_in_runs(labels.values[:, 0])
    for feature, whole in zip(table.features, table.encoded.T, strict=False):
        if feature.is_date and not labels.are_classes:
            continue  # any smooth series follows its date, which the score on later rows shows up
        by_set, column = feature.is_category and not feature.ordered, whole[rows]
        difference = partial(_difference, by_set=by_set, of_classes=labels.are_classes)
        is_counter = has_runs and not feature.is_date and _follows_the_rows(whole)
        is_leak = difference(column, actual) <= allowed * (_FOR_COUNTERS if is_counter else 1)
        is_present = ~np.isnan(column)
        if not is_leak and _LEAST_PRESENT <= is_present.mean() < 1:
            rest = actual[is_present]
            allowed_there = _allowed_difference(rest, labels.are_classes)
            is_leak = allowed_there > 0 and difference(column[is_present], rest) <= allowed_there
        if is_leak:
            leaks.append(feature.name)
    return leaks if labels.are_classes or len(leaks) <= _MOST_LEAKS else []


def _allowed_difference(actual: Array, of_classes: bool) -> float:
    """The most that neighbours' labels differ in a leak, or 0 if these labels cannot show one."""
    if not of_classes:
        has_evidence = len(actual) >= 2 * _FEWEST_DIFFERENCES
        return float(_MOST_DIFFERENCE_OF_NUMBERS * 2 * actual.var()) if has_evidence else 0
    by_chance = 1 - np.square(np.bincount(actual) / len(actual)).sum()
    has_evidence = by_chance * len(actual) >= _FEWEST_DIFFERENCES
    return float(_MOST_DIFFERENCE_OF_CLASSES * by_chance) if has_evidence else 0


def _come_in_runs(classes: Array) -> bool:
    """Tell whether a row shares its class with the next far more often than with one further on."""
    step = max(len(classes) // _RUNS_APART, 1)
    near, far = (np.mean(classes[apart:] != classes[:-apart]) for apart in (1, step))
    return bool(near * 2 < far)


def _follows_the_rows(column: Floats) -> bool:
    """Tell whether a column rises with every row of the table, or falls, as a clock would."""
    later, earlier = column[1:], column[:-1]
    return bool((later > earlier).all() or (later < earlier).all())


def _sample(table: Table, labels: Labels) -> Ints:
    """Shuffle the rows, so that their order in the file tells nothing, and leave out copies."""
    copies = copies_of(table, labels)
    rows = np.arange(len(table)) if copies is None else np.unique(copies, return_index=True)[1]
    rows = rows[labels.weights[rows] > 0]
    return rows[draw(0, len(rows)).argsort()[:_MOST_ROWS]]


def _difference(column: Floats, actual: Array, *, by_set: bool, of_classes: bool) -> float:
    """The mean difference between the labels of rows that are neighbours in a column."""
    order = column.argsort(kind="stable")
    steps = np.diff(actual[order])
    if by_set:
        codes = np.nan_to_num(column[order], nan=-1)
        steps = steps[codes[1:] == codes[:-1]]
        if 2 * len(steps) < len(column):  # most categories have one row, which proves nothing
            return np.inf
    if not of_classes:
        return float(np.square(steps).mean())
    # In order of a number, the label must change once for each class after the first.
    n_needed = 0 if by_set else np.count_nonzero(np.bincount(actual)) - 1
    if 2 * n_needed > len(steps):
        return np.inf
    n_changes = max(int(np.count_nonzero(steps) - n_needed), 0)
    # Two standard errors more, since a sound column can do well by luck on a small table.
    return float(n_changes + 2 * np.sqrt(n_changes)) / (len(steps) - n_needed)
