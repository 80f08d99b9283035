"""From checked rows to Arrow columns of text."""

from collections.abc import Sequence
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
    longest = max(map(len, rows.texts))
    data = b"".join(rows.texts)
    rows.texts.clear()
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(
                use_threads=False,
                block_size=max(_BYTES_PER_CHUNK, longest + 1),
                column_names=list(map(str, range(rows.layout.widest))),
            ),
            pa.csv.ParseOptions(
                delimiter=rows.layout.sep,
                newlines_in_values=rows.has_quoted_breaks,
                ignore_empty_lines=False,
            ),
            pa.csv.ConvertOptions(
                check_utf8=False,  # Python has just encoded it
                column_types=dict.fromkeys(keys, TEXT),
                include_columns=keys,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        raise TreecompileError(f"Cannot read the table: {error}") from None
    return dict(zip(places, table.columns, strict=True))
