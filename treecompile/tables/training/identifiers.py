"""Columns that only tell the rows apart, which a model could do nothing with but memorise."""

import math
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

_SAMPLED_PER_ROOT = 20  # of the number of rows, which makes 40 repeats expected
_FEWEST_SAMPLED_WORDS = 1000
_FEWEST_EXPECTED_REPEATS = 30  # chance gives a tenth of them less than once in a billion times

_MOST_COPIES = 20  # of each row on average, for an identifier to be looked for among them
_SHARE_OF_EQUAL_STEPS = 0.75
_SHARE_OF_DISTINCT_CODES = 0.98
_SHARE_OF_JUMPS = 0.01  # among a counter's steps
_SMALLEST_CODE = 10_000
_STANDARD_ERRORS = 2.75  # which a column of noise passes about once in 200 tables


def is_free_text(column: Column) -> bool:
    """Tell whether a column of text holds names, codes or remarks that hardly ever repeat."""
    if _hardly_repeats_in_a_sample(column):
        return True
    n_words, n_values = len(column.words), column.words.n_cells
    is_unique = n_words == n_values >= len(column.lines) - 1
    has_id_name = bool(_ID_NAME.fullmatch(column.name))
    return kinds.is_mostly_distinct(n_words, n_values) or (is_unique and has_id_name)


def _hardly_repeats_in_a_sample(column: Column) -> bool:
    """Show that a long column is mostly distinct, without the cost of counting all its words.

    If a tenth of its words were repeats, a sample would hold at least `expected` on average.
    """
    n_cells = len(column.lines) - column.array.null_count
    n_sampled = round(_SAMPLED_PER_ROOT * math.sqrt(len(column.lines)))
    if n_sampled > n_cells / 2 or len(column.sampled_words) < _FEWEST_SAMPLED_WORDS:
        return False
    words = column.words_among(n_sampled, column.gaps)
    expected = 0.1 * words.n_cells * n_sampled / len(column.lines)
    return expected >= _FEWEST_EXPECTED_REPEATS and words.n_cells - len(words) <= expected / 10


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
    values = column.to_numpy()
    span = np.fmax.reduce(values) - np.fmin.reduce(values) + 1
    is_present = ~np.isnan(values)
    n_rows = float(np.count_nonzero(is_present))
    if not span * _MOST_COPIES >= n_rows:  # it is NaN if there are no values
        return False
    numbers = np.sort(values)[: int(n_rows)]
    numbers = numbers[np.append(True, numbers[1:] != numbers[:-1])]
    if not kinds.is_whole(pd.Series(numbers, copy=False)):
        return False
    if _ID_NAME.fullmatch(name) and len(numbers) >= max(len(column) - 1, 2):
        return True
    if len(numbers) < max(kinds.FEWEST_ROWS_TO_JUDGE, len(column) / _MOST_COPIES):
        return False
    is_counter = _is_counter(name, numbers, values[is_present])
    if not (is_counter or _looks_like_codes(name, numbers)):
        return False
    if len(numbers) < _SHARE_OF_DISTINCT_CODES * n_rows:  # whole rows may be what repeats
        n_rows *= n_distinct_rows() / len(column)
    if is_counter or _ID_NAME.fullmatch(name):
        return kinds.is_mostly_distinct(len(numbers), round(n_rows))
    if len(numbers) < _SHARE_OF_DISTINCT_CODES * n_rows:
        return False
    is_first = is_present
    if len(numbers) < np.count_nonzero(is_present):
        is_first = is_present & ~column.duplicated().to_numpy()
    return not _tells_of(numbers, values[is_first], labels[is_first])


def _is_counter(name: str, numbers: Floats, by_row: Floats) -> bool:
    """Counters go up in equal steps or, where many rows are gone, evenly with the rows.

    Here and below, `numbers` are the distinct ones in ascending order.
    """
    steps = np.diff(numbers)
    if np.mean(steps == steps.min()) >= _SHARE_OF_EQUAL_STEPS:
        return True
    is_in_order = _first_come_in_order(by_row[:100]) and _first_come_in_order(by_row)
    if not is_in_order:
        return False
    is_even = _is_spread_evenly(numbers) or _is_spread_evenly(_without_jumps(steps))
    return is_even or _is_named_as_code(name)


def _without_jumps(steps: Floats) -> Floats:
    """Add up the steps again, with the longest cut short. Those near an end lead to outliers."""
    margin = len(steps) // 20 + 1
    kept = steps.copy()
    kept[margin:-margin] = steps[margin:-margin].clip(max=np.quantile(steps, 1 - _SHARE_OF_JUMPS))
    return np.append(0, kept.cumsum())


def _first_come_in_order(by_row: Floats) -> bool:
    """Tell whether each new number is above all those before it, or each is below."""
    rises = np.diff(pd.unique(by_row)) > 0
    return bool(rises.all() or not rises.any())


def _looks_like_codes(name: str, numbers: Floats) -> bool:
    low, high = int(numbers[0]), int(numbers[-1])
    if low < 0:
        return False
    has_one_width = len(str(low)) == len(str(high))
    is_long = high >= _SMALLEST_CODE
    return _is_named_as_code(name) or (is_long and (has_one_width or _is_spread_evenly(numbers)))


def _is_named_as_code(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name) or _NUMBER_NAME.fullmatch(name))


def _is_spread_evenly(numbers: Floats) -> bool:
    """Apply the Kolmogorov-Smirnov test for a uniform distribution, at the 1% level."""
    shares = (numbers - numbers[0]) / (numbers[-1] - numbers[0])
    distance = np.abs(shares - np.linspace(0, 1, len(numbers))).max()
    return bool(distance < 1.63 / np.sqrt(len(numbers)))


def _tells_of(numbers: Floats, by_row: Floats, labels: "pd.Series[Any]") -> bool:
    """Test whether the label differs between the halves of a column, or between its eighths."""
    if labels.dtype.kind == "f":
        labels = labels.rank() * 4 // (len(labels) + 1)
    classes, distinct = pd.factorize(labels)
    eighths = np.zeros(len(by_row), np.uint8)
    for eighth in range(1, 8):
        eighths += by_row >= numbers[math.ceil(eighth * len(numbers) / 8)]
    by_eighth = np.bincount(classes * 8 + eighths, minlength=len(distinct) * 8).reshape(-1, 8)
    for counts in (by_eighth.reshape(-1, 2, 4).sum(axis=2), by_eighth):
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(by_row)
        chi_squared = (np.square(counts - expected) / expected).sum()
        freedom = max((counts.shape[0] - 1) * (counts.shape[1] - 1), 1)
        # The cube root of chi squared is close to normal (Wilson and Hilferty).
        variance = 2 / (9 * freedom)
        if np.cbrt(chi_squared / freedom) > 1 - variance + _STANDARD_ERRORS * np.sqrt(variance):
            return True
    return False
