"""From checked rows to Arrow columns of text."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.csv

from treecompile.errors import TreecompileError
from treecompile.tables.cells.arrow_text import TEXT
from treecompile.tables.delimited.checking import CheckedRows

_BYTES_PER_CHUNK = 2**20  # which stays in the processor's cache


def parse_columns(rows: CheckedRows, places: Sequence[int]) -> dict[int, Any]:
    """Parse the columns at `places`, with null for an empty cell. This uses up the rows' text."""
    if not rows.texts:
        return {place: pa.array([], TEXT) for place in places}
    keys = list(map(str, places))
    reading = pa.csv.ReadOptions(
        use_threads=False,
        block_size=_BYTES_PER_CHUNK + max(map(len, rows.texts)),
        column_names=list(map(str, range(rows.layout.widest))),
    )
    parsing = pa.csv.ParseOptions(
        delimiter=rows.layout.sep,
        newlines_in_values=rows.has_quoted_breaks,
        ignore_empty_lines=False,
    )
    converting = pa.csv.ConvertOptions(
        check_utf8=False,  # Python has just encoded it
        column_types=dict.fromkeys(keys, TEXT),
        include_columns=keys,
        null_values=[""],
        strings_can_be_null=True,
    )
    chunks = map(pa.BufferReader, _chunks(rows.texts))
    try:
        tables = [pa.csv.read_csv(chunk, reading, parsing, converting) for chunk in chunks]
    except pa.ArrowInvalid as error:
        raise TreecompileError(f"Cannot read the table: {error}") from None
    return dict(zip(places, pa.concat_tables(tables).columns, strict=True))


def _chunks(texts: list[bytes]) -> Iterator[bytes]:
    """Join the texts a few at a time, and let go of each, so that the file is never held twice."""
    texts.reverse()
    while texts:
        taken, n_bytes = [], 0
        while texts and n_bytes < _BYTES_PER_CHUNK:
            taken.append(texts.pop())
            n_bytes += len(taken[-1])
        yield b"".join(taken)
