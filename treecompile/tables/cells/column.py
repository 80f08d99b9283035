"""One column of a file, read as text, numbers, booleans or dates, for training and prediction."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property
from itertools import accumulate, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treecompile.containers.dates import MICROSECONDS
from treecompile.errors import option
from treecompile.ir.arrays import Array, Bools, Floats
from treecompile.ir.cell_words import BOOLEANS, MISSING_WORDS
from treecompile.ir.feature import LARGEST_EXACT_INTEGER
from treecompile.tables.cells import arrow_text, dates
from treecompile.tables.cells.numbers import (
    NONE_WORDS,
    UNIT,
    is_number,
    parse_number,
    proven_decimals,
)
from treecompile.tables.cells.stored import StoredColumn
from treecompile.tables.wording import option_listing, option_with

MOST_STRAY_WORDS = 5

_MOST_DATES_TO_JUDGE = 20


class Column(StoredColumn):
    """Judges what a column's cells spell, and reads them as that kind."""

    @cached_property
    def is_parsed(self) -> bool:
        """Whether it is plain numbers, which tell all that their spelling does."""
        if self.keeps_spelling or self.has_text_type or (numbers := self._plain_numbers) is None:
            return False
        if self.merges_whole_numbers:
            return False
        has_fractions = (numbers[:100] > np.floor(numbers[:100])).any()
        return self.is_typed or bool(has_fractions) or not arrow_text.has_padded_code(self._texts)

    @cached_property
    def merges_whole_numbers(self) -> bool:
        """Whether it has two different whole numbers that are one double."""
        if pa.types.is_floating(self._type):
            return False
        if (numbers := self._plain_numbers) is None:
            return self._merges_decorated_numbers
        is_large = (numbers >= LARGEST_EXACT_INTEGER) | (numbers <= -LARGEST_EXACT_INTEGER)
        if not is_large.any():
            return False
        large = pc.ascii_trim(self.text.filter(is_large), " +")
        whole = large.filter(pc.match_substring_regex(large, r"^-?\d+([.,]0*)?$"))
        digits = pc.replace_substring_regex(whole, r"[.,]0*$", "")
        return len(digits.unique()) > len(digits.cast(pa.float64()).unique())

    @property
    def _merges_decorated_numbers(self) -> bool:
        """The same for numbers with marks, such as those between thousands."""
        if self.has_date_type or self.has_text_type or not self.is_mostly_numbers:
            return False
        fraction = re.compile(rf"[{self._decimal or '.'}]\d*")
        large = {
            w: n
            for w, n in self.values.items()
            if abs(n) >= LARGEST_EXACT_INTEGER and "e" not in w.lower()
        }
        digits = {(n, re.sub(r"\D", "", fraction.sub("", w))) for w, n in large.items()}
        return len(digits) > len(set(large.values()))

    @property
    def is_boolean(self) -> bool:
        if self.is_parsed or self.has_text_type or not self.sampled_words:
            return False
        return all(word.lower() in BOOLEANS for word in self.sampled_words) and all(
            word.lower() in BOOLEANS or word in MISSING_WORDS for word in self.words
        )

    @cached_property
    def is_mostly_numbers(self) -> bool:
        counts = self.sampled_words
        n_cells = sum(counts.values())
        strays = (n for word, n in counts.items() if not is_number(word))
        # Many different words among the numbers are codes, as on tickets.
        return all(
            n_stray_cells < n_cells * (0.5 if n_strays <= MOST_STRAY_WORDS else 0.1)
            for n_strays, n_stray_cells in enumerate(accumulate(strays), 1)
        )

    @cached_property
    def is_dates(self) -> bool:
        """Whether most of its first words are dates. `dates` may still find fault with one."""
        if self.has_date_type or self.is_parsed:
            return self.has_date_type
        first = list(islice(self.sampled_words, _MOST_DATES_TO_JUDGE))
        is_date = (dates.looks_like_date(word, self.options.date_format) for word in first)
        return 2 * sum(is_date) > len(first)

    @cached_property
    def cells(self) -> "pd.Series[Any]":
        """Its numbers if it `is_parsed`, and else its text, which is empty for null."""
        if self.is_parsed:
            return pd.Series(self._plain_numbers, copy=False)
        text = self.text if self.is_typed else pc.ascii_ltrim(self.text, " ")
        return pd.Series(pd.arrays.ArrowExtensionArray(text.fill_null("")), copy=False)

    @cached_property
    def values(self) -> dict[str, float]:
        """The number that each word spells, or NaN. Words such as NA are left out."""
        decimal = self._decimal or "."
        return {w: parse_number(w, decimal) for w in self.words if w not in MISSING_WORDS}

    @property
    def strays(self) -> list[str]:
        """The words that spell no number."""
        return [word for word, value in self.values.items() if math.isnan(value)]

    @property
    def sentinels(self) -> list[float]:
        """The gaps that a model can be taught to take for missing."""
        return sorted(filter(math.isfinite, _gap_numbers(self.gaps, self.file_decimal)))

    @property
    def has_percent_signs(self) -> bool:
        return self._plain_numbers is None and any("%" in word for word in self.words)

    def numbers(self, other_remedy: str = "", *, takes_booleans: bool = False) -> Floats:
        """Read it as numbers, or refuse a cell. `other_remedy` ends the message about a word."""
        if (numbers := self._plain_numbers) is None:
            values = self.values
            if takes_booleans:
                values = {word: BOOLEANS.get(word.lower(), n) for word, n in values.items()}
            self._refuse_strays(values, other_remedy)
            self._refuse_unclear_decimal()
            self._refuse_mixed_units()
            numbers = self._spread(values)
        gaps = list(_gap_numbers(self.gaps, self.file_decimal))
        return np.where(np.isin(numbers, gaps), np.nan, numbers) if gaps else numbers

    def booleans(self) -> Floats:
        """Read a column that `is_boolean` as 0, 1 and NaN."""
        return self._spread({word: BOOLEANS[word.lower()] for word in self.values})

    def dates(self) -> Array:
        """Read it as `datetime64[us]` with NaT for missing, or refuse a cell."""
        if self.has_date_type:
            return self.array.to_numpy(zero_copy_only=False).astype(MICROSECONDS)
        has_options = self.options.date_format or self.options.na
        if not has_options and (found := dates.iso_dates(self.text)) is not None:
            return found
        words = [word for word in self.words if word not in MISSING_WORDS and word != "NaT"]
        try:
            found = dates.read_dates(words, self.options.date_format)
        except dates.UnclearDate as fault:
            raise self.refusal(fault.word, fault.problem) from None
        places = self._spread({word: place for place, word in enumerate(words)})
        with_gap = np.append(found, np.datetime64("NaT", "us"))
        return with_gap[np.nan_to_num(places, nan=-1).astype(np.intp)]

    def select(self, rows: Bools) -> "Column":
        array = self.array if self.is_typed else self.text  # codes would keep the other rows' words
        return replace(self, array=array.filter(rows), lines=self.lines[rows])

    @cached_property
    def _plain_numbers(self) -> Floats | None:
        if self.has_number_type:
            return self.array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if self.has_date_type:
            return None
        # "None" is left to the slower way, after which training remarks on it.
        gaps = (MISSING_WORDS - NONE_WORDS) | self.gaps
        numbers = arrow_text.plain_numbers(self._texts, gaps, self.file_decimal)
        if numbers is None or not self.is_coded_text:
            return numbers
        return np.append(numbers, np.nan).take(self.distinct[0])

    @property
    def _texts(self) -> Any:
        """Each text that it holds: just once if it is coded, and else cell by cell."""
        return self.distinct[1] if self.is_coded_text else self.text

    @cached_property
    def _decimal(self) -> str | None:
        if self.file_decimal:
            return self.file_decimal
        proven = proven_decimals(self.words)
        return proven.pop() if len(proven) == 1 else None

    def _refuse_strays(self, values: Mapping[str, float], other_remedy: str) -> None:
        word = next((word for word, value in values.items() if math.isnan(value)), None)
        if word is None:
            return
        if is_number(word):
            raise self.refusal(
                word,
                f"but the decimal mark is {self._decimal or '.'!r} elsewhere. Correct "
                f"the cell, or name the mark with {option('decimal')}{other_remedy}.",
            )
        raise self.refusal(
            word,
            f"where a number is expected. Correct the cell, or add {option_listing('na', word)} "
            f"if it means missing{other_remedy}.",
        )

    def _refuse_unclear_decimal(self) -> None:
        if self._decimal is None:
            for word, value in self.values.items():
                if abs((other := parse_number(word, ",")) - value) > 0:
                    raise self.refusal(
                        word,
                        f"which is {value:g} with {option_with('decimal', '.')} and {other:g} with "
                        f"{option_with('decimal', ',')} so add one of the two.",
                    )

    def _refuse_mixed_units(self) -> None:
        # Zero is the same in any unit, and a bare amount goes with any currency.
        example_of = {
            unit[0] if (unit := UNIT.search(word)) else "": word
            for word, value in reversed(self.values.items())
            if value
        }
        if "%" not in example_of:
            example_of.pop("", None)
        if len(example_of) > 1:
            word, other, *_ = example_of.values()
            raise self.refusal(word, f"which also has {other!r}. Write them in the same unit.")


@cache
def _gap_numbers(gaps: frozenset[str], decimal: str | None) -> frozenset[float]:
    """Give the numbers among the gaps, so that `--na -200` also covers -200.0."""
    return frozenset(parse_number(gap, decimal or ".") for gap in gaps if is_number(gap))
