"""Columns that only tell the rows apart, which a model could do nothing with but memorise."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from treecompile.ir.arrays import Floats
from treecompile.tables import kinds
from treecompile.tables.cells.column import Column

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid))|.*[a-z](Id|ID)")
_NUMBER_NAME = re.compile(r"(?i:(.*[\W_])?(#|no\.?|nr\.?|num|number|key|code))|.*[a-z](No|Number)")

_MOST_COPIES = 20  # of each row on average, for an identifier to be looked for among them
_SHARE_OF_EQUAL_STEPS = 0.75
_SHARE_OF_DISTINCT_CODES = 0.98
_SMALLEST_CODE = 10_000
_STANDARD_ERRORS = 2.75  # which a column of noise passes about once in 200 tables


def is_free_text(column: Column) -> bool:
    """Tell whether a column of text holds names, codes or remarks that hardly ever repeat."""
    if kinds.is_mostly_distinct(column.fewest_words, len(column.lines)):
        return True
    n_words, n_values = len(column.words), column.words.n_cells
    is_unique = n_words == n_values >= len(column.lines) - 1
    has_id_name = bool(_ID_NAME.fullmatch(column.name))
    return kinds.is_mostly_distinct(n_words, n_values) or (is_unique and has_id_name)


def identifies_rows(
    name: str,
    column: "pd.Series[Any]",
    labels: "pd.Series[Any]",
    n_distinct_rows: Callable[[], int],
) -> bool:
    """Tell whether a column of numbers is a counter, or a code that is different in each row.

    A quantity can be different in each row too. So numbers in no order are taken for codes only
    if they look like codes and say nothing about the label.
    """
    if column.dtype.kind != "f" or not kinds.is_whole(column.head(100)):
        return False
    if (column.max() - column.min() + 1) * _MOST_COPIES < column.count() or not kinds.is_whole(
        column
    ):
        return False
    numbers = column.dropna().unique()
    if _ID_NAME.fullmatch(name) and len(numbers) >= max(len(column) - 1, 2):
        return True
    if len(numbers) < max(kinds.FEWEST_ROWS_TO_JUDGE, len(column) / _MOST_COPIES):
        return False
    is_counter = _is_counter(name, numbers)
    if not (is_counter or _looks_like_codes(name, numbers)):
        return False
    n_rows = float(column.count())
    if len(numbers) < _SHARE_OF_DISTINCT_CODES * n_rows:  # whole rows may be what repeats
        n_rows *= n_distinct_rows() / len(column)
    if is_counter or _ID_NAME.fullmatch(name):
        return kinds.is_mostly_distinct(len(numbers), round(n_rows))
    return len(numbers) >= _SHARE_OF_DISTINCT_CODES * n_rows and not _tells_of(column, labels)


def _is_counter(name: str, numbers: Floats) -> bool:
    """Counters go up in equal steps or, where many rows are gone, evenly with the rows."""
    steps = np.diff(np.sort(numbers))
    if np.mean(steps == steps.min()) >= _SHARE_OF_EQUAL_STEPS:
        return True
    rises = np.diff(numbers) > 0
    is_in_order = rises.all() or not rises.any()
    return bool(is_in_order) and (_is_spread_evenly(numbers) or _is_named_as_code(name))


def _looks_like_codes(name: str, numbers: Floats) -> bool:
    low, high = int(numbers.min()), int(numbers.max())
    if low < 0:
        return False
    has_one_width = len(str(low)) == len(str(high))
    is_long = high >= _SMALLEST_CODE
    return _is_named_as_code(name) or (is_long and (has_one_width or _is_spread_evenly(numbers)))


def _is_named_as_code(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name) or _NUMBER_NAME.fullmatch(name))


def _is_spread_evenly(numbers: Floats) -> bool:
    """Apply the Kolmogorov-Smirnov test for a uniform distribution, at the 1% level."""
    shares = (np.sort(numbers) - numbers.min()) / np.ptp(numbers)
    distance = np.abs(shares - np.linspace(0, 1, len(numbers))).max()
    return bool(distance < 1.63 / np.sqrt(len(numbers)))


def _tells_of(column: "pd.Series[Any]", labels: "pd.Series[Any]") -> bool:
    """Test whether the label differs between the halves of a column, or between its eighths."""
    rows = column.dropna().drop_duplicates().sort_values().index
    actual = labels.loc[rows]
    if actual.dtype.kind == "f":
        actual = actual.rank() * 4 // (len(actual) + 1)
    classes, _ = pd.factorize(actual)
    for n_bins in (2, 8):
        counts = np.zeros((n_bins, classes.max() + 1))
        np.add.at(counts, (np.arange(len(rows)) * n_bins // len(rows), classes), 1)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(rows)
        chi_squared = (np.square(counts - expected) / expected).sum()
        freedom = max((n_bins - 1) * classes.max(), 1)
        # The cube root of chi squared is close to normal (Wilson and Hilferty).
        variance = 2 / (9 * freedom)
        if np.cbrt(chi_squared / freedom) > 1 - variance + _STANDARD_ERRORS * np.sqrt(variance):
            return True
    return False
