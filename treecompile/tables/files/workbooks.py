"""A workbook's sheet as CSV, since it may have titles and gaps just as a text file may."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from treecompile.errors import listing, option, require, suggestion
from treecompile.extras import optional_module
from treecompile.tables import limits

_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # in a number format, a % here scales nothing


@dataclass(frozen=True)
class Findings:
    """What a workbook tells beside its cells. It is complete before the first batch."""

    notes: list[str] = field(default_factory=list)
    share_places: set[int] = field(default_factory=set)  # the columns that display 0.12 as 12%


def excel_batches(path: Path, sheet: str | None, findings: Findings) -> Iterator[str]:
    """Give a sheet's lines. The file is measured first, as it may name more than it holds."""
    openpyxl, size = optional_module("openpyxl", "'treecompile[excel]'"), path.stat().st_size
    with ZipFile(path) as archive:
        n_unpacked = sum(part.file_size for part in archive.infolist())
    limits.check_expansion(n_unpacked, size)
    limits.BYTES.check(n_unpacked, str(path))
    book = openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)
    with closing(book):
        sheets = [each.title for each in book.worksheets]
        chosen = sheet or sheets[0]
        require(chosen in sheets, f"{path} has no sheet {chosen!r}. {suggestion(chosen, sheets)}")
        if sheet is None and len(sheets) > 1:
            findings.notes.append(
                f"Read the first of the sheets {listing(sheets)}; {option('sheet')} picks another."
            )
        rows = _sheet_rows(book[chosen], size, findings)
    width = max(map(len, rows), default=0)
    limits.check_expansion(width * len(rows), size)
    for row in rows:
        yield _csv_line(row + [""] * (width - len(row)))


def _sheet_rows(sheet: Any, file_size: int, findings: Findings) -> list[list[str]]:
    """Read the cells as text, without the empty cells and rows at the ends."""
    rows: list[list[str]] = []
    n_unpacked = 0
    votes_for_shares = Counter[int]()
    sheet.reset_dimensions()  # writers often state them wrongly
    for cells in sheet.rows:
        row = list(map(_cell_text, cells))
        n_unpacked += len(row) + sum(map(len, row))
        limits.check_expansion(n_unpacked, file_size)
        limits.SHEET_ROWS.check(len(rows) + 1, "The workbook")
        rows.append(_without_empty_end(row))
        for place, cell in enumerate(cells):
            if cell.data_type == "n" and cell.value:
                votes_for_shares[place] += 1 if _shows_percent(cell.number_format) else -1
    findings.share_places.update(+votes_for_shares)
    return _without_empty_end(rows)


def _shows_percent(number_format: str) -> bool:
    return "%" in number_format and "%" in _LITERAL.sub("", number_format)


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":  # an error, such as #DIV/0!
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _without_empty_end(items: list[Any]) -> list[Any]:
    while items and not items[-1]:
        items.pop()
    return items


def _csv_line(cells: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().replace("\r\n", "\n").replace("\r", "\n")
