"""What a training column holds, judged from its cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import listing, option, require
from treecompile.formatting import number
from treecompile.ir.arrays import Floats
from treecompile.ir.cell_words import MISSING_WORDS, folded
from treecompile.ir.feature import LARGEST_EXACT_INTEGER
from treecompile.tables.cells.column import MOST_STRAY_WORDS, Column
from treecompile.tables.cells.numbers import CODE, NONE_WORDS, is_plain_number
from treecompile.tables.cells.percents import full_percentage
from treecompile.tables.options import require_unicode
from treecompile.tables.wording import option_listing

FEWEST_ROWS_TO_JUDGE = 20
MOST_WORDS_TO_JUDGE = 200

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\.\d\d?\.\d{4}"
    rf"|\d\d?[- ]{_MONTH}[- ,]+\d\d(\d\d)?|{_MONTH}\.? \d\d?,? \d{{4}})([ T,].*)?",
    re.IGNORECASE,
)
_MEASURE = re.compile(r"-?[\d.,]*\d[.,]? ?(\D+)")


@dataclass(frozen=True)
class Typed:
    values: "pd.Series[Any]"
    caller_note: str = ""  # what a caller of the generated code must know
    remarks: list[str] = field(default_factory=list)  # what only the one who trains must know
    full_percentage: float | None = None

    @property
    def is_text(self) -> bool:
        dtype = self.values.dtype
        return isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind not in "biuf"


def infer(column: Column, other_remedy: str) -> Typed:
    """Read a column as its schema says or, with none, as the kind that its cells spell.

    `other_remedy` tells how to have a number column with stray words read as text.
    """
    if column.declared_order is not None:
        return _as_ordered(column, column.declared_order)
    if column.has_category_type:
        return as_categories(column)
    if is_text(column):
        return as_text(column)
    return _as_booleans(column) if column.is_boolean else as_numbers(column, other_remedy)


def is_text(column: Column) -> bool:
    """Tell whether a column holds words, or digits that a number would not keep."""
    if column.is_parsed or column.is_boolean:
        return False
    if column.has_text_type or column.merges_whole_numbers:
        return True
    return not column.is_mostly_numbers or bool(_leading_zero_code(column))


def as_numbers(column: Column, other_remedy: str = "") -> Typed:
    values = pd.Series(column.numbers(other_remedy), copy=False)
    notes = []
    if column.holds_shares:
        notes.append("12% is the number 0.12")
    elif not column.is_parsed:
        decimal = column.file_decimal or "."
        dressed = next((word for word in column.values if not is_plain_number(word, decimal)), None)
        if dressed:
            notes.append(f"{dressed} is the number {column.values[dressed]:.15g}")
    if column.sentinels:
        spellings = (number(value) for value in column.sentinels)
        notes.append(f"{' or '.join(spellings)} means missing")
    remarks = _gap_remarks(column)
    if column.merges_whole_numbers:
        remarks.append("some of these whole numbers are the same double, and count as one")
    return Typed(values, "; ".join(notes), remarks, full_percentage(column))


def as_categories(column: Column, order: Sequence[str] | None = None) -> Typed:
    """Read a column as categories, which stay numbers unless that would lose digits."""
    if order is not None:
        return _as_ordered(column, [word.strip() for word in order])
    if column.is_boolean:
        return _as_booleans(column)
    if not _are_exact_numbers(column):
        return as_text(column)
    typed = as_numbers(column)
    known = typed.values.dropna().sort_values()
    return replace(typed, values=_number_categories(typed.values, known))


def boolean_series(flags: Floats) -> "pd.Series[Any]":
    return pd.Series(flags).astype("boolean" if np.isnan(flags).any() else bool)


def is_whole(numbers: "pd.Series[Any]") -> bool:
    present = numbers.dropna().to_numpy()
    return bool(((np.abs(present) < LARGEST_EXACT_INTEGER) & (present == np.floor(present))).all())


def is_mostly_distinct(n_distinct: int, n_values: int) -> bool:
    return n_values >= FEWEST_ROWS_TO_JUDGE and n_distinct > 0.9 * n_values


def holds_dates(column: Column) -> bool:
    """Tell whether most of the words in a column of text are dates."""
    sample = list(islice(column.sampled_words, MOST_WORDS_TO_JUDGE))
    return 2 * sum(_DATE.fullmatch(word) is not None for word in sample) > len(sample)


def _leading_zero_code(column: Column) -> str | None:
    code = column.words.first_matching(f"^{CODE.pattern}$")
    return None if code is None or column.words.first_matching("[.,]") else code


def _are_exact_numbers(column: Column) -> bool:
    if column.has_text_type:
        return False
    exact = (abs(value) < LARGEST_EXACT_INTEGER for value in column.values.values())
    return bool(column.values) and all(exact) and not _leading_zero_code(column)


def _number_categories(
    numbers: "pd.Series[Any]", known: "pd.Series[Any]", ordered: bool = False
) -> "pd.Series[Any]":
    categories = pd.Index(known.unique())
    dtype = pd.CategoricalDtype(
        categories.astype(np.int64) if is_whole(known) else categories, ordered
    )
    return pd.Series(
        pd.Categorical.from_codes(categories.get_indexer(pd.Index(numbers)), dtype=dtype)
    )


def _gap_remarks(column: Column) -> list[str]:
    words = () if column.is_parsed else column.words
    return [f"{word} is read as missing" for word in sorted(NONE_WORDS.intersection(words))]


def _as_booleans(column: Column) -> Typed:
    return Typed(boolean_series(column.booleans()), remarks=_gap_remarks(column))


def _as_ordered(column: Column, order: list[str]) -> Typed:
    require_unicode("ordered", order)
    is_numeric = _are_exact_numbers(column) and all(map(is_plain_number, order))
    ranks = [float(word) for word in order] if is_numeric else []
    require(
        all(order) and len(set(ranks or order)) == len(order),
        f"{option('ordered')} must name each value of {column.name!r} once, "
        f"but gives {listing(order)}.",
    )
    for word in column.values if is_numeric else column.words:
        if word not in order and column.values.get(word) not in ranks:
            raise column.refusal(
                word,
                f"but {option('ordered')} gives only {listing(order)}. Add it there, or add "
                f"{option_listing('na', word)} if it means missing.",
            )
    if is_numeric:
        return Typed(
            _number_categories(pd.Series(column.numbers()), pd.Series(ranks), ordered=True)
        )
    return Typed(pd.Series(column.categories(order, ordered=True)))


def as_text(column: Column) -> Typed:
    """Read a column as categories that are text, even where they spell numbers."""
    words = sorted(column.words)
    code = _leading_zero_code(column)
    remarks = [
        f"{word} is a category; {option_listing('na', word)} makes it missing"
        for word in words
        if word in MISSING_WORDS
    ]
    first_spelling: dict[str, str] = {}
    for word in words:
        first = first_spelling.setdefault(folded(word), word)
        if first != word:
            remarks.append(f"{first!r} and {word!r} are different categories")
            break
    measure = len(words) > MOST_STRAY_WORDS and _MEASURE.fullmatch(words[0])
    if measure and all(word.endswith(measure[1]) for word in words if word not in MISSING_WORDS):
        remarks.append(f"{words[0]!r} is text; remove the unit to have it read as a number")
    caller_note = f"codes such as {code} are text, with their leading zeros" if code else ""
    if not column.has_text_type and column.merges_whole_numbers:
        caller_note = "these whole numbers are text, since doubles would merge some of them"
    return Typed(pd.Series(column.categories(words)), caller_note, remarks)
