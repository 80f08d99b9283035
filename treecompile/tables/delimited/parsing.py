"""From rows of text to Arrow columns of text."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from treecompile.errors import TreecompileError
from treecompile.ir.arrays import Ints
from treecompile.tables.cells.arrow_text import TEXT, starts_with_any
from treecompile.tables.delimited.checking import CheckedRows
from treecompile.tables.delimited.layout import Layout
from treecompile.tables.delimited.lines import Lines
from treecompile.tables.delimited.ordinary import BREAK, has_header, has_space_before_quote
from treecompile.tables.delimited.records import FILLER, SPACES, read_record

_BYTES_AT_ONCE = 2**21  # Arrow needs several times as many to parse them
_CODED = pa.dictionary(pa.int32(), TEXT)  # each distinct cell is then stored just once


class Parsed(NamedTuple):
    table: Any  # Arrow's, with null for an empty cell
    lines: Ints  # where each row starts
    n_bytes: int


def parse_checked(rows: CheckedRows, places: Sequence[int]) -> Parsed:
    """Parse the columns at `places`."""
    texts = (b"".join(group) for group in _groups(rows.texts))
    try:
        tables = [_parse(text, rows.layout, places, rows.has_quoted_breaks) for text in texts]
    except pa.ArrowInvalid as error:
        raise TreecompileError(f"Cannot read the table: {error}") from None
    return Parsed(pa.concat_tables(tables), rows.lines, rows.n_bytes)


def _groups(texts: Sequence[bytes | memoryview]) -> Iterator[Sequence[bytes | memoryview]]:
    """Take the texts a few at a time, in at least one group."""
    start = n_bytes = 0
    for index, text in enumerate(texts):
        if n_bytes >= _BYTES_AT_ONCE:
            yield texts[start:index]
            start, n_bytes = index, 0
        n_bytes += len(text)
    yield texts[start:]


def parse_while_plain(lines: Lines, layout: Layout, places: Sequence[int]) -> Iterator[Parsed]:
    """Parse batches with no check beforehand, and stop at the first that turns out to need one."""
    if layout.sep == SPACES or layout.widest > len(layout.names):
        return
    while batch := lines.peek():
        text = batch.encode()
        if (table := _parse_if_plain(text, layout, places)) is None:
            return
        yield Parsed(table, np.arange(lines.number, lines.number + len(table)), len(text))
        lines.skip(batch, len(table))


def _parse_if_plain(text: bytes, layout: Layout, places: Sequence[int]) -> Any | None:
    """Parse a text whose every line is a full row, and give None if some line may not be."""
    if has_header(text, layout) or has_space_before_quote(text):
        return None
    last_line = text[text.rfind(b"\n", 0, -1) + 1 :].decode()
    try:
        if read_record(0, last_line, iter(()), layout.sep).extent < 2:
            return None  # it may be a title, which only the lines that follow can show
        table = _parse(text, layout, places, has_quoted_breaks=False)
    except (TreecompileError, pa.ArrowInvalid):  # a quote is open, or a row is ragged
        return None
    if b'"' in text and len(table) != np.count_nonzero(np.frombuffer(text, np.uint8) == BREAK):
        return None
    may_have_empty_row = all(c.null_count or starts_with_any(c, FILLER) for c in table.columns)
    return None if may_have_empty_row else table


def _parse(text: bytes, layout: Layout, places: Sequence[int], has_quoted_breaks: bool) -> Any:
    types = {str(place): _CODED if place in layout.repetitive else TEXT for place in places}
    if not text:
        return pa.schema(types).empty_table()
    reading = pa.csv.ReadOptions(
        use_threads=False,
        block_size=len(text) + 1,
        column_names=list(map(str, range(layout.widest))),
    )
    parsing = pa.csv.ParseOptions(
        delimiter=layout.sep,
        quote_char='"' if b'"' in text else False,  # which is quicker
        newlines_in_values=has_quoted_breaks,
        ignore_empty_lines=False,
    )
    converting = pa.csv.ConvertOptions(
        check_utf8=False,  # Python has just encoded it
        column_types=types,
        include_columns=list(types),
        null_values=[""],
        strings_can_be_null=True,
    )
    # On Python 3.10, each call of `read_csv` would search the whole heap for a reference cycle.
    return pa.csv.open_csv(_in_arrow_memory(text), reading, parsing, converting).read_all()


def _in_arrow_memory(text: bytes) -> Any:
    """Copy the text. A thread of Arrow's that frees Python's own while Python exits aborts it."""
    buffer = pa.allocate_buffer(len(text))
    memoryview(buffer).cast("B")[:] = text
    return pa.BufferReader(buffer)
