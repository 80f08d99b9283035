"""Where each row starts and how many cells it has: a quick parser tells neither."""

import csv
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple, TypeAlias

from treecompile.errors import TreecompileError
from treecompile.tables import limits

NumberedLines: TypeAlias = Iterator[tuple[int, str]]

SPACES = " "  # as a separator: any run of spaces and tabs
NO_SEPARATOR = "\x1f"  # for a table of one column
FILLER = ",; \t\n"  # what spreadsheets pad rows with

_FIELD_LIMIT_LOCK = threading.Lock()


class Record(NamedTuple):
    line: int
    text: str
    cells: list[str]
    extent: int  # how many there are up to the last that holds something

    @property
    def trimmed(self) -> list[str]:
        """The cells up to the last that holds something, without the spaces around them."""
        return [cell.strip() for cell in self.cells[: self.extent]]


def read_record(line: int, text: str, rest: NumberedLines, sep: str) -> Record:
    """Read the row that starts with `text`. This takes lines from `rest` while a quote is open."""
    if sep == SPACES:
        text = text.replace("\t", " ").strip(" \n") + "\n"
    taken = [text]

    def continuation() -> Iterator[str]:
        length = len(text)
        for _, more in rest:
            length += len(more)
            if length > limits.ROW_LENGTH.most:
                break
            taken.append(more)
            yield more
        raise csv.Error

    try:
        cells = _split_cells(chain([text], continuation()), sep)
        if len(taken) > 1:  # a stray quote would swallow the rows up to the next one
            _split_cells(taken, sep, strict=True)
    except csv.Error:
        raise TreecompileError(
            f'Line {line} opens a quote (") that is not closed. Close it or remove it.'
        ) from None
    extent = len(cells)
    while extent and not cells[extent - 1].strip(FILLER):
        extent -= 1
    return Record(line, "".join(taken), cells, extent)


def filled_records(lines: NumberedLines, sep: str) -> Iterator[Record]:
    """Give the rows that hold something."""
    n_skipped = 0
    for line, text in lines:
        record = read_record(line, text, lines, sep)
        n_skipped = 0 if record.extent else n_skipped + 1
        limits.SKIPPED_LINES.check(n_skipped, "The table")
        if record.extent:
            yield record


def plain_text(record: Record, sep: str, width: int) -> str:
    """Write a row with just `width` cells, as any parser reads it: no space is before a quote."""
    if len(record.cells) == width and sep != SPACES and ' "' not in record.text:
        return record.text
    cells = record.cells
    if sep != SPACES and " " in record.text:
        # A category may start with a space, so an unquoted cell gets its own back.
        spaced = []
        with suppress(csv.Error):  # a line break may now be outside the quotes
            spaced = _split_cells([record.text], sep, skips_spaces=False)
        if len(spaced) == len(cells):
            pairs = zip(spaced, cells, strict=True)
            cells = [full if full.lstrip(" ") == cell else cell for full, cell in pairs]
    quoted = ['"' + cell.replace('"', '""') + '"' for cell in cells[:width]]
    return sep.join(quoted) + sep * (width - len(quoted)) + "\n"


def _split_cells(
    lines: Iterable[str], sep: str, *, strict: bool = False, skips_spaces: bool = True
) -> list[str]:
    # The limit is the whole process's, so it is raised only for as long as one row takes.
    with _FIELD_LIMIT_LOCK:
        limit = csv.field_size_limit(2 * limits.ROW_LENGTH.most)
        try:
            return next(
                csv.reader(lines, delimiter=sep, skipinitialspace=skips_spaces, strict=strict)
            )
        finally:
            csv.field_size_limit(limit)
