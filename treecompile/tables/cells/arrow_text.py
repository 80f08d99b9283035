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
_PADDED = r"^\s*0\d+\s*$"
_WORDS_PER_SLICE = 1024
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C14)  # any large number mixes the bits


def texts(words: Collection[str]) -> Any:
    return pa.array(list(words), TEXT)


def as_text(array: Any) -> Any | None:
    """Spell the cells of any array, or give None if its type has no spelling."""
    if pa.types.is_duration(array.type):  # Arrow would print a number and drop its unit
        return None
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return array.cast(TEXT)
    return None


def whole(array: Any) -> Any:
    """Join the chunks of an array, if it has any."""
    if isinstance(array, pa.ChunkedArray):
        return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array


def distinct_cells(text: Any) -> tuple[Array, Any]:
    """Give each cell's position among the distinct texts, or -1 for null, and those texts."""
    encoded = whole(text.dictionary_encode())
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
    for chunk in _chunks(text):
        offsets, content = _buffers(chunk)
        if len(content) < 2:
            continue
        first_bytes = content.take(offsets[:-1], mode="clip")
        rows = np.flatnonzero(first_bytes <= ord("0"))  # a zero, a sign or a space
        starts = offsets[rows]
        goes_on = (offsets[rows + 1] - starts > 1) & (
            content.take(starts + 1, mode="clip") != ord(".")
        )
        rows = rows[goes_on & (first_bytes[rows] != ord("-"))]
        if len(rows) and pc.any(pc.match_substring_regex(chunk.take(rows), _PADDED)).as_py():
            return True
    return False


def fewest_distinct(text: Any) -> int:
    """Count some of the distinct cells, by their first and last bytes, ten times as fast as all."""
    keys = [np.zeros(0, np.uint64)]
    for chunk in _chunks(text):
        offsets, content = _buffers(chunk)
        padded = np.concatenate([content, np.zeros(8, np.uint8)])
        eight_bytes_at: Array = np.ndarray(len(content) + 1, "<u8", padded, strides=(1,))
        starts, lengths = offsets[:-1], np.diff(offsets)
        # A shift takes away the bytes that follow a short cell.
        n_spare_bits = (8 * (8 - lengths.clip(1, 8))).astype(np.uint64)
        first = eight_bytes_at[starts] << n_spare_bits
        last = eight_bytes_at[starts + (lengths - 8).clip(0)] << n_spare_bits
        keys.append((first * _MULTIPLIER + last)[lengths > 0])
    ordered = np.sort(np.concatenate(keys))
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + min(len(ordered), 1)


def _chunks(text: Any) -> list[Any]:
    chunks = text.chunks if isinstance(text, pa.ChunkedArray) else [text]
    return [chunk for chunk in chunks if chunk.buffers()[2] and len(chunk)]


def _buffers(chunk: Any) -> tuple[Ints, Array]:
    """Give where each cell starts, and then where the last one ends, and the bytes of them all."""
    _, offsets, content = chunk.buffers()
    starts = np.frombuffer(offsets, np.int64)[chunk.offset : chunk.offset + len(chunk) + 1]
    return starts - starts[0], np.frombuffer(content, np.uint8)[starts[0] : starts[-1]]


def _doubles(text: Any) -> Floats | None:
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def _without_gaps(text: Any, gaps: Collection[str]) -> Any:
    trimmed = pc.ascii_trim_whitespace(text)
    return pc.if_else(pc.is_in(trimmed, texts(gaps)), None, trimmed)


def sampled(text: Any, n_cells: int) -> Any:
    """Pick so many cells at random, but the same ones every time."""
    if text.null_count > len(text) / 2:
        text = text.drop_null()
    if len(text) <= n_cells:
        return text
    places = np.sort(np.random.default_rng(0).choice(len(text), n_cells, replace=False))
    if not isinstance(text, pa.ChunkedArray):
        return text.take(places)
    ends = np.cumsum([0, *map(len, text.chunks)])
    # Arrow would join all the chunks in order to take from them.
    parts = zip(text.chunks, ends, np.split(places, places.searchsorted(ends[1:-1])), strict=False)
    return pa.concat_arrays([chunk.take(these - start) for chunk, start, these in parts])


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

    @cached_property
    def _as_dict(self) -> dict[str, int]:
        return dict(zip(self, self._counts.tolist(), strict=True))
