"""A table of delimited text, or a workbook's sheet, with whatever titles and gaps it has."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from treecompile.tables import limits
from treecompile.tables.cells.column import Column
from treecompile.tables.delimited.checking import CheckedRows, checked_rows
from treecompile.tables.delimited.layout import Head, find_layout
from treecompile.tables.delimited.lines import Lines
from treecompile.tables.delimited.parsing import parse_columns
from treecompile.tables.files.contents import Contents, PendingBlock
from treecompile.tables.files.formats import format_of
from treecompile.tables.files.source import read_batches, source_name
from treecompile.tables.files.workbooks import Findings
from treecompile.tables.options import ReadOptions
from treecompile.tables.wording import count

HEAD_LINES = 200


@contextmanager
def open_text(path: Path, options: ReadOptions, expected: Collection[str]) -> Iterator[Contents]:
    """Find a file's layout from its first lines. The `expected` names help to find the header."""
    source, findings = source_name(path), Findings()
    if format_of(path) == "excel":
        options = replace(options, sep=",")
    with closing(read_batches(path, options, findings)) as batches:
        lines = Lines(batches)
        head = _head(islice(lines, options.skip_lines, None))
        layout = find_layout(head, options, expected, source)
        if layout.n_titles:
            titles = count(layout.n_titles, "title line")
            findings.notes.append(f"Skipped {titles} above the header.")
        lines.put_back([text for line, text in head if line >= layout.first_line])

        def pending_blocks(
            places: Sequence[int], *, most_rows: int | None, keeps_gaps: bool
        ) -> Iterator[PendingBlock]:
            if most_rows is None and path.is_file():
                limits.BYTES.check(path.stat().st_size, source)
            notes = findings.notes
            for rows in checked_rows(lines, layout, most_rows=most_rows, keeps_gaps=keeps_gaps):
                if skipped := [count(n, what) for what, n in rows.skipped.items() if n]:
                    notes = [*notes, f"Skipped {', '.join(skipped)}."]
                yield PendingBlock(rows.n_rows, notes, partial(columns, rows, places))
                notes = []

        def columns(rows: CheckedRows, places: Sequence[int]) -> dict[int, Column]:
            starts = rows.lines
            return {
                place: Column(
                    layout.names[place],
                    array,
                    starts,
                    options,
                    layout.decimal,
                    holds_shares=place in findings.share_places,
                )
                for place, array in parse_columns(rows, places).items()
            }

        yield Contents(layout.names, layout.n_index_columns, layout.decimal, pending_blocks)


def _head(lines: Iterator[tuple[int, str]]) -> Head:
    head, length = [], 0
    for line, text in islice(lines, HEAD_LINES):
        head.append((line, text))
        length += len(text)
        if length > limits.ROW_LENGTH.most:
            break
    return head
