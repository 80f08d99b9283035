"""Which of a model's categories a cell means, after a person or a program has respelled it."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import NamedTuple

from treecompile.errors import listing, option
from treecompile.ir import Feature
from treecompile.ir.cell_words import (
    BOOLEANS,
    MISSING_WORDS,
    PADDED_NUMBER,
    PLAIN_NUMBER,
    TRUTH_PAIRS,
    folded,
    spells_a_number,
)
from treecompile.ir.feature import LARGEST_EXACT_INTEGER
from treecompile.tables.cells.column import Column
from treecompile.tables.wording import option_listing

# How a program prints a number. 020 and 1.10 are not such, so they never went through one.
_PRINTED_NUMBER = re.compile(r"-?(0|[1-9]\d*)(?P<fraction>[.,]0+|\.\d*[1-9])?", re.ASCII)
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?[eE]\+(?P<exponent>\d\d)", re.ASCII)
_WHOLE_NUMBER = re.compile(r"-?\d+(\.0+)?", re.ASCII)


class Match(NamedTuple):
    text: str | None  # the category, the cell itself if the model never saw it, or None for missing
    is_unseen: bool = False
    is_respelled: bool = False


class Matcher:
    """Matches the cells of a file to the categories of one text feature."""

    def __init__(self, feature: Feature) -> None:
        self._feature = feature
        self._known = list(map(str, feature.words))

    def match(self, cell: str, column: Column) -> Match:
        """Find what a cell means, or refuse it if it could mean several things."""
        word = cell.strip()
        if self._feature.trims and word in self._feature.code_of:
            return Match(word)
        if cell in self._feature.code_of:
            return Match(cell)
        if fits := self._by_stripped.get(word):
            return Match(self._only(fits, cell, column))
        # A schema has null for missing, so its words are text, unless training read them otherwise.
        has_gap_words = not column.is_typed or self._feature.trims
        is_nan = word == "nan" and column.has_number_type
        if is_nan or word in (column.gaps if has_gap_words else column.options.na):
            return Match(None)
        if fits := self._by_folded.get(folded(word)):
            category = self._only(fits, cell, column)
            if word in MISSING_WORDS and category.strip() not in MISSING_WORDS:
                raise column.refusal(
                    word,
                    f"which may be missing or the category {category!r}. Write the category as "
                    f"the model does, or add {option_listing('na', word)} if it means missing.",
                )
            return Match(category, is_respelled=True)
        if has_gap_words and word in MISSING_WORDS:
            return Match(None)
        if code := self._code_behind(word, column):
            return Match(code, is_respelled=True)
        if word.lower() in BOOLEANS and self._spells_booleans:
            raise column.refusal(
                word, f"but the model knows the text {listing(self._known)}. Write it that way."
            )
        if self._feature.may_be_numbers and spells_a_number(word):
            raise column.refusal(
                word,
                f"but the model does not record whether the categories {listing(self._known)} "
                f"belong to this column. Load it with its training rows as {option('sample')}.",
            )
        return Match(word, is_unseen=True)

    def _code_behind(self, word: str, column: Column) -> str | None:
        """Find the code, such as 02134, that a program has saved as a number, such as 2134.0."""
        if rounded := _ROUNDED_NUMBER.fullmatch(word):
            if as_long := self._by_length.get(int(rounded["exponent"]) + 1):
                raise self._damaged(word, as_long[0], "all its digits", column)
            return None
        if not (printed := _PRINTED_NUMBER.fullmatch(word)):
            return None
        number = float(word.replace(",", "."))
        fits = self._by_number.get(number, [])
        # The point, like a schema's type, shows that the column was numbers and so lost its zeros.
        was_number = bool(printed["fraction"]) or column.has_number_type
        if fits and abs(number) >= LARGEST_EXACT_INTEGER:
            if was_number and not column.has_integer_type:
                raise self._damaged(word, fits[0], "all its digits", column)
            fits = [code for code in fits if code.strip().lstrip("0") == word]
        if not fits:
            return None
        if len(fits) > 1 and was_number:
            raise column.refusal(word, _several(fits))
        if _WHOLE_NUMBER.fullmatch(fits[0].strip()) and (was_number or fits == [f"{word}.0"]):
            return fits[0]
        raise self._damaged(word, fits[0], "its zeros", column)

    def _only(self, fits: list[str], cell: str, column: Column) -> str:
        if len(fits) > 1:
            raise column.refusal(cell, _several(fits), exactly=True)
        return fits[0]

    def _damaged(self, word: str, code: str, lost: str, column: Column) -> Exception:
        return column.refusal(
            word, f"but the model knows {code!r}. Save the column as text, with {lost}."
        )

    @cached_property
    def _by_stripped(self) -> dict[Hashable, list[str]]:
        return _grouped(self._known, str.strip)

    @cached_property
    def _by_folded(self) -> dict[Hashable, list[str]]:
        return _grouped(self._known, folded)

    @cached_property
    def _by_number(self) -> dict[Hashable, list[str]]:
        return _grouped((c for c in self._known if PLAIN_NUMBER.fullmatch(c.strip())), float)

    @cached_property
    def _by_length(self) -> dict[Hashable, list[str]]:
        """The codes that are all digits, by how many those are without leading zeros."""
        return _grouped(filter(str.isdecimal, self._known), lambda code: len(code.lstrip("0")))

    @cached_property
    def _spells_booleans(self) -> bool:
        return any(pair <= self._by_folded.keys() for pair in TRUTH_PAIRS)


def refuse_padded_category(feature: Feature, column: Column) -> None:
    """Refuse 07 for a feature that knows 7, but not whether as a number or as text."""
    for word in () if column.has_number_type else column.words:
        if PADDED_NUMBER.fullmatch(word) and float(word) in feature.code_of:
            raise column.refusal(
                word,
                f"which is the category {int(word)} only if the model was trained on numbers. Load "
                f"it with some of its training rows as {option('sample')}.",
            )


def _several(fits: list[str]) -> str:
    return f"which could be any of the categories {listing(fits)}. Write it as one of them."


def _grouped(texts: Iterable[str], key: Callable[[str], Hashable]) -> dict[Hashable, list[str]]:
    groups = defaultdict(list)
    for text in texts:
        groups[key(text)].append(text)
    return dict(groups)
