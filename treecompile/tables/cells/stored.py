"""One column as its file stores it: its type, if it has one, and its cells as text."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treecompile.containers.columns import is_arrow_text
from treecompile.errors import TreecompileError
from treecompile.ir import Label
from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.ir.cell_words import MISSING_WORDS
from treecompile.tables.cells import arrow_text
from treecompile.tables.cells.arrow_text import TEXT, Words, value_type
from treecompile.tables.options import ReadOptions

_MOST_CELLS_TO_JUDGE = 2000


@dataclass(frozen=True)
class StoredColumn:
    """The cells of one column, before anything is made of what they spell."""

    name: str
    array: Any  # Arrow's. From a text file it is text, perhaps coded, with null for an empty cell
    lines: Ints  # where each cell is in the file
    options: ReadOptions
    file_decimal: str | None = "."
    is_typed: bool = False  # a schema gave its type, and `lines` are the numbers of rows
    holds_shares: bool = False  # a workbook displays its 0.12 as 12%
    keeps_spelling: bool = False  # the caller wants its words, even if they are numbers

    @property
    def gaps(self) -> frozenset[str]:
        return self.options.gaps

    @property
    def has_number_type(self) -> bool:
        return bool(pa.types.is_integer(self._type) or pa.types.is_floating(self._type))

    @property
    def has_integer_type(self) -> bool:
        return bool(pa.types.is_integer(self._type))

    @property
    def stored_dtype(self) -> np.dtype[Any]:
        """The dtype of a column that `has_number_type`."""
        return np.dtype(self._type.to_pandas_dtype())

    @property
    def has_text_type(self) -> bool:
        """Whether a schema says that it is text, whatever its cells spell."""
        return self.is_typed and is_arrow_text(self._type)

    @property
    def has_date_type(self) -> bool:
        kind = self.array.type
        return bool(pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and kind.tz is None))

    @property
    def has_category_type(self) -> bool:
        return self.is_typed and bool(pa.types.is_dictionary(self.array.type))

    @property
    def is_coded_text(self) -> bool:
        """Whether it is stored as its `distinct` texts and a code for each cell."""
        return bool(pa.types.is_dictionary(self.array.type)) and is_arrow_text(self._type)

    @property
    def declared_order(self) -> list[str] | None:
        """Its categories from first to last, if a schema says that they have an order."""
        if not (self.has_category_type and self.array.type.ordered):
            return None
        categories = arrow_text.whole(self.array).dictionary.cast(TEXT).to_pylist()
        return [word for word in map(str.strip, categories) if word not in self.gaps]

    @cached_property
    def text(self) -> Any:
        """The cells as Arrow text."""
        if (text := arrow_text.as_text(self.array)) is None:
            raise TreecompileError(
                f"The column {self.name!r} holds values of the type {self._type}, which are no "
                "numbers, text or dates. Convert it to one of those, or leave it out."
            )
        return text

    @property
    def last_cell(self) -> str:
        """Its text in the last row, which is empty unless the column is stored as text."""
        return (self.array[-1].as_py() or "") if is_arrow_text(self._type) else ""

    @cached_property
    def distinct(self) -> tuple[Array, Any]:
        """Each cell's position among the distinct texts, or -1 for null, and those texts."""
        return arrow_text.distinct_cells(self.array if self.is_coded_text else self.text)

    @cached_property
    def counts(self) -> Ints:
        """How often each of the `distinct` texts occurs."""
        codes, spellings = self.distinct
        present = codes[codes >= 0] if self.array.null_count else codes
        return np.bincount(present, minlength=len(spellings))

    @cached_property
    def words(self) -> Words:
        """How often each text occurs, without the spaces around it. Gaps are not words."""
        return Words(self.distinct[1], self.counts, self.gaps)

    @cached_property
    def sampled_words(self) -> dict[str, int]:
        """The same for a sample of a long column, by which to judge it, and without NA and such."""
        words = self.words_among(_MOST_CELLS_TO_JUDGE, self.gaps | MISSING_WORDS)
        if words.n_cells < _MOST_CELLS_TO_JUDGE / 10:  # it is short, or nearly all gaps
            words = self.words
        return {word: n for word, n in words.items() if word not in MISSING_WORDS}

    def padded_spellings(self) -> dict[Label, list[str]]:
        """List, by word, its spellings with white space other than spaces around it."""
        spellings = self.distinct[1]
        kept = pc.utf8_trim(spellings, " ")
        found: dict[Label, list[str]] = {}
        is_padded = pc.not_equal(kept, pc.utf8_trim_whitespace(spellings))
        padded = kept.filter(is_padded).unique()
        pairs = zip(pc.utf8_trim_whitespace(padded).to_pylist(), padded.to_pylist(), strict=True)
        for word, spelling in sorted(pairs):
            found.setdefault(word, []).append(spelling)
        return found

    def words_among(self, n_cells: int, gaps: frozenset[str]) -> Words:
        """Count the words in so many cells, picked at random."""
        cells = arrow_text.whole(self.array) if self.is_coded_text else self.text
        codes, spellings = arrow_text.distinct_cells(arrow_text.sampled(cells, n_cells).cast(TEXT))
        return Words(spellings, np.bincount(codes[codes >= 0], minlength=len(spellings)), gaps)

    def categories(self, known: list[str], ordered: bool = False) -> pd.Categorical:
        """Read it as the `known` words. Any other cell is missing."""
        codes, spellings = self.distinct
        found = pc.index_in(pc.utf8_trim_whitespace(spellings), arrow_text.texts(known))
        table = np.append(found.fill_null(-1).to_numpy(), [-1])
        table = table.astype(np.min_scalar_type(-len(known) - 1))  # as pandas will hold the codes
        dtype = pd.CategoricalDtype(known, ordered)
        return pd.Categorical.from_codes(table.take(codes), dtype=dtype, validate=False)

    def refusal(self, word: str, problem: str, *, exactly: bool = False) -> TreecompileError:
        """Make an error about the first cell that holds `word`, with or without spaces."""
        codes, spellings = self.distinct
        fits = pc.equal(spellings if exactly else pc.utf8_trim_whitespace(spellings), word)
        line = self.lines[np.argmax(np.append(fits.to_numpy(zero_copy_only=False), False)[codes])]
        place = f"{'Row' if self.is_typed else 'Line'} {line}"
        return TreecompileError(f"{place} has {word!r} in the column {self.name!r}, {problem}")

    @property
    def _type(self) -> Any:
        return value_type(self.array.type)

    def _spread(self, value_of: Mapping[str, float]) -> Floats:
        """Give each cell the value of its word, or NaN."""
        codes, spellings = self.distinct
        values = [value_of.get(cell.strip(), np.nan) for cell in spellings.to_pylist()]
        return np.array([*values, np.nan], float)[codes]
