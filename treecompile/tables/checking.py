"""From the lines under the header to rows that all have the right number of cells."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, repeat

from treecompile.errors import TreecompileError
from treecompile.tables.layout import Layout
from treecompile.tables.records import (
    FILLER,
    SPACES,
    NumberedLines,
    Record,
    filled_records,
    read_record,
    split_cells,
)
from treecompile.tables.wording import count

LINES_PER_BATCH = 500


@dataclass
class CheckedRows:
    lines: list[int] = field(default_factory=list)  # where each row starts
    texts: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    empty_lines: list[int] = field(default_factory=list)  # of only separators, since the last row
    keeps_gaps: bool = False

    def add(self, lines: Sequence[int], texts: Sequence[str], layout: Layout) -> None:
        if self.keeps_gaps:
            self.lines += self.empty_lines
            self.texts += [_row_of_gaps(layout)] * len(self.empty_lines)
        else:
            self.skipped["empty row"] += len(self.empty_lines)
        self.empty_lines = []
        self.lines += lines
        self.texts += texts

    def end_section(self, layout: Layout) -> None:
        """Empty rows before another title or header, or at the end, are only spacing."""
        while self.texts and self.texts[-1] == _row_of_gaps(layout) and self.keeps_gaps:
            self.empty_lines.append(self.lines.pop())
            self.texts.pop()
        self.skipped["empty row"] += len(self.empty_lines)
        self.empty_lines = []


def _row_of_gaps(layout: Layout) -> str:
    return f'"" {layout.sep * (len(layout.names) - 1)}\n'


def checked_rows(
    lines: NumberedLines, layout: Layout, n_rows: float, keeps_gaps: bool
) -> Iterator[CheckedRows]:
    """At least one block, of about `n_rows` rows.

    With `keeps_gaps`, an empty row before the last full one is a row of missing values.
    """
    rows = CheckedRows(keeps_gaps=keeps_gaps)
    while batch := list(islice(lines, LINES_PER_BATCH)):
        numbers, texts = zip(*batch, strict=True)
        # A title at the end of a block is known only by the header that follows it.
        if len(rows.lines) >= n_rows and not _ends_in_title(rows, layout):
            yield rows
            rows = CheckedRows(empty_lines=rows.empty_lines, keeps_gaps=keeps_gaps)
        if _are_ordinary(texts, layout):
            rows.add(numbers, texts, layout)
        else:
            unread = iter(batch)
            rest = chain(unread, lines)
            for line, text in unread:
                _add(rows, read_record(line, text, rest, layout.sep), rest, layout)
    rows.end_section(layout)
    yield rows


def _are_ordinary(texts: Sequence[str], layout: Layout) -> bool:
    """A quick proof that every line is one full row, for the usual file."""
    sep, width = layout.sep, len(layout.names)
    if sep == SPACES or layout.widest > width or (layout.header and layout.header.text in texts):
        return False
    if not all(map(str.strip, texts, repeat(f'{FILLER}{sep}"'))):
        return False
    content = bytes(set(range(256)) - set(f'{sep}"\n'.encode()))
    # Two quotes with no separator between them change nothing.
    skeleton = "".join(texts).encode().translate(None, content).replace(b'""', b"")
    if skeleton == f"{sep * (width - 1)}\n".encode() * len(texts):
        return True
    try:
        return list(map(len, split_cells(texts, sep, strict=True))) == [width] * len(texts)
    except csv.Error:
        return False


def _add(rows: CheckedRows, record: Record, rest: NumberedLines, layout: Layout) -> None:
    width, n_cells, extent = len(layout.names), len(record.cells), record.extent
    if _is_header(record, layout):
        rows.skipped["repeated header"] += 1
        if _ends_in_title(rows, layout):
            rows.skipped["title line"] += 1
            del rows.lines[-1], rows.texts[-1]
        rows.end_section(layout)
    elif not extent and not (width == 1 and '"' in record.text):  # there "" is a missing value
        rows.empty_lines += [record.line] * (max(n_cells, 1) >= width)
    elif extent <= width <= n_cells <= layout.widest:
        rows.add([record.line], [record.text], layout)
    elif extent == 1 and _is_header(next(filled_records(rest, layout.sep), None), layout):
        rows.skipped.update(["title line", "repeated header"])
        rows.end_section(layout)
    else:
        raise TreecompileError(
            f"Line {record.line} has {count(n_cells, 'cell')}, but the table has "
            f"{count(width, 'column')}: {record.text.strip()[:60]!r}. Correct the line, or give "
            "--sep or --skip-lines if the separator or the header was mistaken."
        )


def _is_header(record: Record | None, layout: Layout) -> bool:
    header = layout.header
    return bool(header and record and record.cells == header.cells and len(layout.names) > 1)


def _ends_in_title(rows: CheckedRows, layout: Layout) -> bool:
    if not rows.lines or len(layout.names) == 1:
        return False
    return read_record(rows.lines[-1], rows.texts[-1], iter(()), layout.sep).extent == 1
