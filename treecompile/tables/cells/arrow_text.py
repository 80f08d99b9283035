"""Work on a whole column of text at once, in Arrow. Python then sees only its distinct cells."""

from collections.abc import Collection, ItemsView, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treecompile.ir.arrays import Array, Floats, Ints

TEXT = pa.large_string()

_FIRST_CELLS = 64  # that are tried before a whole column is, since a failure is slow
_WORDS_PER_SLICE = 1024


def texts(words: Collection[str]) -> Any:
    return pa.array(list(words), TEXT)


def whole(array: Any) -> Any:
    """Join the chunks of an array, if it has any."""
    if isinstance(array, pa.ChunkedArray):
        return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array


def distinct_cells(text: Any) -> tuple[Array, Any]:
    """Give each cell's position among the distinct texts, or -1 for null, and those texts."""
    encoded = whole(text).dictionary_encode()
    indices = encoded.indices
    if indices.null_count or not pa.types.is_signed_integer(indices.type):
        indices = indices.cast(pa.int64()).fill_null(-1)
    return indices.to_numpy(), encoded.dictionary.cast(TEXT)


def plain_numbers(text: Any, gaps: Collection[str], decimal: str | None) -> Floats | None:
    """Read a column in which every cell is a plain number or a gap, and give None for any other."""
    if decimal != "." and pc.any(pc.match_substring(text, ".")).as_py():
        return None  # the point may stand between thousands
    if decimal == ",":
        text = pc.replace_substring(text, ",", ".")
    if _doubles(text[:_FIRST_CELLS]) is not None and (numbers := _doubles(text)) is not None:
        return numbers
    if _doubles(_without_gaps(text[:_FIRST_CELLS], gaps)) is None:
        return None
    return _doubles(_without_gaps(text, gaps))


def has_padded_code(text: Any) -> bool:
    """Tell whether some cell is a whole number with a leading zero, such as 02134."""
    may_be = pc.and_(pc.less(text, "1"), pc.greater(pc.binary_length(text), 1))
    return bool(pc.any(pc.match_substring_regex(text.filter(may_be), r"^\s*0\d+\s*$")).as_py())


def _doubles(text: Any) -> Floats | None:
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def _without_gaps(text: Any, gaps: Collection[str]) -> Any:
    trimmed = pc.ascii_trim_whitespace(text)
    return pc.if_else(pc.is_in(trimmed, texts(gaps)), None, trimmed)


class Words(Mapping[str, int]):
    """How often each text occurs in a column, in order of first use.

    The texts become Python's only as they are asked for, since a column may have millions.
    """

    def __init__(self, spellings: Any, counts: Ints, gaps: Collection[str]) -> None:
        words = pc.utf8_trim_whitespace(spellings)
        if not words.equals(spellings):
            codes, words = distinct_cells(words)
            counts = np.bincount(codes, counts).astype(np.int64)
        is_gap = pc.is_in(words, texts(gaps)).to_numpy(zero_copy_only=False)
        is_word = (counts > 0) & ~is_gap
        self._words = words if is_word.all() else words.filter(is_word)
        self._counts = counts[is_word]

    def __len__(self) -> int:
        return len(self._counts)

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), _WORDS_PER_SLICE):
            yield from self._words.slice(start, _WORDS_PER_SLICE).to_pylist()

    def __getitem__(self, word: str) -> int:
        return self._as_dict[word]

    def items(self) -> ItemsView[str, int]:
        return self._as_dict.items()

    @property
    def n_cells(self) -> int:
        return int(self._counts.sum())

    def first_matching(self, pattern: str) -> str | None:
        """Find the first word in which a regular expression finds a match."""
        place = pc.index(pc.match_substring_regex(self._words, pattern), True).as_py()
        return None if place < 0 else self._words[place].as_py()

    def sample(self, most: int) -> dict[str, int]:
        """Give all the words or, if there are more than `most`, some that are evenly spread."""
        places = np.arange(0, len(self), max(-(-len(self) // most), 1))
        words, counts = self._words.take(places).to_pylist(), self._counts[places].tolist()
        return dict(zip(words, counts, strict=True))

    @cached_property
    def _as_dict(self) -> dict[str, int]:
        return dict(zip(self, self._counts.tolist(), strict=True))
