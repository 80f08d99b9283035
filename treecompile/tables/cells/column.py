"""One column of a file, read as text, numbers or booleans. Training and prediction share these."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError
from treecompile.ir.arrays import Array, Bools, Floats, Ints
from treecompile.ir.cell_words import BOOLEANS, MISSING_WORDS
from treecompile.tables.cells.numbers import UNIT, is_number, parse_number, proven_decimals
from treecompile.tables.wording import option

MOST_STRAY_WORDS = 5


@dataclass(frozen=True)
class Column:
    name: str
    cells: "pd.Series[Any]"  # the file's text, or numbers where pandas found only plain ones
    lines: Ints
    gaps: frozenset[str]
    file_decimal: str | None
    holds_shares: bool  # a workbook displays its 0.12 as 12%

    @property
    def is_parsed(self) -> bool:
        return self.cells.dtype.kind == "f"

    @cached_property
    def words(self) -> dict[str, int]:
        """How often each text occurs, without the spaces around it. Gaps are not words."""
        codes, spellings = self._distinct
        words: dict[str, int] = {}
        for word, n in zip(map(str.strip, spellings), np.bincount(codes).tolist(), strict=True):
            if word not in self.gaps:
                words[word] = words.get(word, 0) + n
        return words

    @cached_property
    def values(self) -> dict[str, float]:
        """The number that each word spells, or NaN. Words such as NA are left out."""
        return {
            word: parse_number(word, self._decimal or ".")
            for word in self.words
            if word not in MISSING_WORDS
        }

    @property
    def strays(self) -> list[str]:
        return [word for word, value in self.values.items() if math.isnan(value)]

    @property
    def is_boolean(self) -> bool:
        if self.is_parsed or self.words.keys() <= MISSING_WORDS:
            return False
        return all(word.lower() in BOOLEANS or word in MISSING_WORDS for word in self.words)

    @cached_property
    def is_mostly_numbers(self) -> bool:
        n_cells = sum(self.words.values()) - sum(self.words.get(word, 0) for word in MISSING_WORDS)
        strays = (
            n for word, n in self.words.items() if not (word in MISSING_WORDS or is_number(word))
        )
        # Many different words among the numbers are codes, as on tickets.
        return all(
            n_stray_cells < n_cells * (0.5 if n_strays <= MOST_STRAY_WORDS else 0.1)
            for n_strays, n_stray_cells in enumerate(accumulate(strays), 1)
        )

    def select(self, rows: Bools) -> "Column":
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])

    def categories(self, known: list[str], ordered: bool = False) -> pd.Categorical:
        """Cells that are not `known`, with or without the spaces around them, are missing."""
        code_of = {word.strip(): code for code, word in enumerate(known)}
        code_of |= {word: code for code, word in enumerate(known)}
        codes, spellings = self._distinct
        found = [code_of.get(cell, code_of.get(cell.strip(), -1)) for cell in spellings]
        dtype = pd.CategoricalDtype(known, ordered)
        return pd.Categorical.from_codes(np.array(found, np.int64)[codes], dtype=dtype)

    def booleans(self) -> Floats:
        return self._spread({word: BOOLEANS[word.lower()] for word in self.values})

    def numbers(self, other_remedy: str = "") -> Floats:
        if self.is_parsed:
            numbers = self.cells.to_numpy(np.float64)
        else:
            self._refuse_strays(other_remedy)
            self._refuse_unclear_decimal()
            self._refuse_mixed_units()
            numbers = self._spread(self.values)
        gaps = list(_gap_numbers(self.gaps, self.file_decimal))
        return np.where(np.isin(numbers, gaps), np.nan, numbers) if gaps else numbers

    @property
    def sentinels(self) -> list[float]:
        """The gaps that a model can be taught to take for missing."""
        return sorted(filter(math.isfinite, _gap_numbers(self.gaps, self.file_decimal)))

    def refusal(self, word: str, problem: str) -> TreecompileError:
        """An error about the first cell that holds `word`."""
        line = self.lines[np.argmax(self._spread({word: 1}) == 1)]
        return TreecompileError(f"Line {line} has {word!r} in the column {self.name!r}, {problem}")

    @cached_property
    def _distinct(self) -> tuple[Array, list[str]]:
        codes, spellings = pd.factorize(self.cells)
        return codes, spellings.tolist()

    @cached_property
    def _decimal(self) -> str | None:
        if self.file_decimal:
            return self.file_decimal
        proven = proven_decimals(self.words)
        return proven.pop() if len(proven) == 1 else None

    def _spread(self, value_of: dict[str, float]) -> Floats:
        codes, spellings = self._distinct
        return np.array([value_of.get(cell.strip(), np.nan) for cell in spellings], float)[codes]

    def _refuse_strays(self, other_remedy: str) -> None:
        if strays := self.strays:
            word = strays[0]
            if is_number(word):
                raise self.refusal(
                    word,
                    f"but the decimal mark is {self._decimal or '.'!r} elsewhere. Correct "
                    f"the cell, or name the mark with --decimal{other_remedy}.",
                )
            raise self.refusal(
                word,
                f"where a number is expected. Correct the cell, or add {option('--na', word)} "
                f"if it means missing{other_remedy}.",
            )

    def _refuse_unclear_decimal(self) -> None:
        if self._decimal is None:
            for word, value in self.values.items():
                if abs((other := parse_number(word, ",")) - value) > 0:
                    raise self.refusal(
                        word,
                        f"which is {value:g} with --decimal . and {other:g} with --decimal , "
                        "so add one of the two.",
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
    """`--na -200` also covers -200.0."""
    return frozenset(parse_number(gap, decimal or ".") for gap in gaps if is_number(gap))
