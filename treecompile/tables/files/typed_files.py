"""Parquet files and workbooks as CSV. Each is measured first, as it may name more than it holds."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any
from zipfile import ZipFile

from treecompile.errors import TreecompileError, listing, require, suggestion
from treecompile.tables import limits

_CELLS_PER_BATCH = 500_000
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # in a number format, a % here scales nothing


@dataclass(frozen=True)
class Findings:
    """What a workbook tells beside its cells. It is complete before the first batch."""

    notes: list[str] = field(default_factory=list)
    share_places: set[int] = field(default_factory=set)  # the columns that display 0.12 as 12%


def parquet_batches(path: Path) -> Iterator[str]:
    arrow, parquet, writer = (_extra(f"pyarrow{p}", "parquet") for p in ("", ".parquet", ".csv"))
    with path.open("rb") as file:
        table = parquet.ParquetFile(file)
        limits.COLUMNS.check(len(table.schema), str(path))
        size = path.stat().st_size
        for n_unpacked in accumulate(_unpacked_sizes(table, file)):
            limits.check_expansion(n_unpacked, size)
        # A float32 is printed with too few digits to be read back as the same double.
        schema = arrow.schema(
            each.with_type(arrow.float64()) if arrow.types.is_floating(each.type) else each
            for each in table.schema_arrow
        )
        yield _csv_line(schema.names)
        for batch in table.iter_batches(_CELLS_PER_BATCH // (len(schema) or 1)):
            written = io.BytesIO()
            options = writer.WriteOptions(include_header=False)
            writer.write_csv(batch.cast(schema), written, options)
            yield _with_plain_breaks(written.getvalue().decode())


def _unpacked_sizes(table: Any, file: Any) -> Iterator[int]:
    """What the pages and cells take, and then the texts, of which every row may repeat one."""
    parquet, compute = (_extra(f"pyarrow.{part}", "parquet") for part in ("parquet", "compute"))
    metadata, columns = table.metadata, list(table.schema)
    for column in columns:
        require(
            not column.max_repetition_level,
            f"The column {column.path.partition('.')[0]!r} holds lists. Drop it from the file.",
        )
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        yield group.total_byte_size + group.num_rows * sum(max(c.length, 1) for c in columns)
    texts = [c.path for c in columns if c.physical_type == "BYTE_ARRAY" and c.path == c.name]
    coded = parquet.ParquetFile(file, metadata=metadata, read_dictionary=texts)
    for name in texts:
        with suppress(OSError, AttributeError):  # some encodings and types take no dictionary
            for batch in coded.iter_batches(columns=[name]):
                cells = batch.column(0)
                lengths = compute.binary_length(cells.dictionary).take(cells.indices)
                yield compute.sum(lengths, min_count=0).as_py()


def excel_batches(path: Path, sheet: str | None, findings: Findings) -> Iterator[str]:
    openpyxl, size = _extra("openpyxl", "excel"), path.stat().st_size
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
                f"Read the first of the sheets {listing(sheets)}; --sheet picks another."
            )
        rows = _sheet_rows(book[chosen], size, findings)
    width = max(map(len, rows), default=0)
    limits.check_expansion(width * len(rows), size)
    for row in rows:
        yield _csv_line(row + [""] * (width - len(row)))


def _sheet_rows(sheet: Any, file_size: int, findings: Findings) -> list[list[str]]:
    """Without the empty cells and rows at the ends."""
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
    return _with_plain_breaks(line.getvalue())


def _with_plain_breaks(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise TreecompileError(
            f"Reading this file needs {module}: pip install 'treecompile[{extra}]'"
        ) from None
