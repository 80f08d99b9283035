"""Where each row starts and how many cells it has: pandas tells neither, and pads short rows."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, TypeAlias

from treecompile.errors import TreecompileError
from treecompile.tables import limits

NumberedLines: TypeAlias = Iterator[tuple[int, str]]

SPACES = " "  # as a separator: any run of spaces and tabs
NO_SEPARATOR = "\x1f"  # for a table of one column
FILLER = ",; \t\n"  # what spreadsheets pad rows with

csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.ROW_LENGTH.most))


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
    """The row that starts with `text`. It takes lines from `rest` while a quote is open."""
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
        cells = next(_split_cells(chain([text], continuation()), sep))
        if len(taken) > 1:  # a stray quote would swallow the rows up to the next one
            next(_split_cells(taken, sep, strict=True))
    except csv.Error:
        raise TreecompileError(
            f'Line {line} opens a quote (") that is not closed. Close it or remove it.'
        ) from None
    extent = len(cells)
    while extent and not cells[extent - 1].strip(FILLER):
        extent -= 1
    return Record(line, "".join(taken), cells, extent)


def filled_records(lines: NumberedLines, sep: str) -> Iterator[Record]:
    n_skipped = 0
    for line, text in lines:
        record = read_record(line, text, lines, sep)
        n_skipped = 0 if record.extent else n_skipped + 1
        limits.SKIPPED_LINES.check(n_skipped, "The table")
        if record.extent:
            yield record


def _split_cells(lines: Iterable[str], sep: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=strict)
