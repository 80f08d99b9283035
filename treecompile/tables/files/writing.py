"""A table written block by block, in the format that its file's name says."""

import gzip
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.parquet

from treecompile.errors import TreecompileError, require
from treecompile.extras import optional_module
from treecompile.tables import limits
from treecompile.tables.cells.arrow_text import value_type
from treecompile.tables.files.csv_text import CsvSpeller
from treecompile.tables.files.formats import format_of

_SEPARATORS = {".tsv": "\t", ".tab": "\t", ".psv": "|"}
_GZIP_LEVEL = 4  # higher ones take several times as long on digits, and save little
_MOST_SHEET_COLUMNS = 2**14
_LONGEST_SHEET_CELL = 2**15 - 1
_MOST_SHEET_DIGITS = 15


class Writer(Protocol):
    def prepare(self, table: Any) -> Any:
        """Do the part of the work on one block that any thread can."""

    def write(self, path: Path, blocks: Iterator[Any]) -> None:
        """Write one or more prepared blocks."""

    def notes(self) -> list[str]:
        """Say what had to be changed."""


def writer_for(path: Path, names: list[str]) -> Writer:
    """Choose the writer for a file's name, and for a table with these columns."""
    is_packed = path.suffix.lower() == ".gz"
    inner = path.with_suffix("") if is_packed else path
    kind = format_of(inner)
    if kind == "text":
        return CsvWriter(names, _SEPARATORS.get(inner.suffix.lower(), ","), is_packed=is_packed)
    require(
        not is_packed and kind != "other" and path.suffix.lower() != ".xlsm",
        f"Cannot write {path}. End its name in .csv, .tsv, .csv.gz, .parquet, .arrow or .xlsx.",
    )
    return _SheetWriter(names) if kind == "excel" else _ArrowWriter(path)


class CsvWriter:
    def __init__(self, names: list[str], sep: str = ",", *, is_packed: bool = False) -> None:
        self._speller, self._is_packed = CsvSpeller(sep), is_packed
        self._header = self._packed(self._speller.header(names))

    def prepare(self, table: Any) -> bytes:
        return self._packed(self._speller.lines(table))

    def with_header(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Put the header on the first block, so that a refusal there leaves no output."""
        yield self._header + next(blocks)
        yield from blocks

    def write(self, path: Path, blocks: Iterator[bytes]) -> None:
        with path.open("wb") as file:
            file.writelines(self.with_header(blocks))

    def notes(self) -> list[str]:
        if (formula := self._speller.formula) is None:
            return []
        return [f"Cells such as {formula!r} begin with ' so that no spreadsheet runs them."]

    def _packed(self, text: bytes) -> bytes:
        # Pieces of gzip that follow one another are one gzip file.
        return gzip.compress(text, _GZIP_LEVEL, mtime=0) if self._is_packed else text


class _ArrowWriter:
    """Writes Parquet, or one of Arrow's own two formats."""

    def __init__(self, name: Path) -> None:
        self._name = name

    def prepare(self, table: Any) -> Any:
        # Each block has dictionaries of its own, and a file has one type for each column.
        fields = (field.with_type(value_type(field.type)) for field in table.schema)
        return table.cast(pa.schema(fields))

    def write(self, path: Path, blocks: Iterator[Any]) -> None:
        first = next(blocks)
        with path.open("wb") as file, self._opened(file, first.schema) as writer:
            writer.write_table(first)
            for table in blocks:
                try:
                    alike = table.cast(first.schema)
                except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                    raise TreecompileError(
                        f"A kept column changes its type from one file to the next: {error}."
                    ) from None
                writer.write_table(alike)

    def notes(self) -> list[str]:
        return []

    def _opened(self, file: Any, schema: Any) -> Any:
        if format_of(self._name) == "parquet":
            # Looking for repeats among probabilities would take longer than all the rest.
            repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
            return pa.parquet.ParquetWriter(file, schema, use_dictionary=repeating)
        is_stream = self._name.suffix.lower() == ".arrows"
        return pa.ipc.new_stream(file, schema) if is_stream else pa.ipc.new_file(file, schema)


class _SheetWriter:
    """Writes a workbook of one sheet."""

    def __init__(self, names: list[str]) -> None:
        self._openpyxl = optional_module("openpyxl", "'treecompile[excel]'")
        self._names = names
        require(
            len(names) <= _MOST_SHEET_COLUMNS,
            f"A sheet holds at most {_MOST_SHEET_COLUMNS:,} columns. Write CSV or Parquet instead.",
        )

    def prepare(self, table: Any) -> Any:
        return table

    def write(self, path: Path, blocks: Iterator[Any]) -> None:
        # Cells are slow to write, so a table that is too long is refused before any is.
        tables, n_rows = [], 1
        for table in blocks:
            tables.append(table)
            n_rows += table.num_rows
            limits.SHEET_ROWS.check(n_rows, "The output")
        book = self._openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet("predictions")
        try:
            sheet.append([self._cell(sheet, name) for name in self._names])
            for table in tables:
                for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
                    sheet.append([self._cell(sheet, value) for value in row])
        finally:
            book.save(path)  # which also deletes the sheet's temporary file

    def notes(self) -> list[str]:
        return []

    def _cell(self, sheet: Any, value: Any) -> Any:
        is_short_integer = isinstance(value, int) and abs(value) < 10**_MOST_SHEET_DIGITS
        is_date = hasattr(value, "year") and getattr(value, "tzinfo", None) is None
        if value is None or is_short_integer or is_date:
            return value
        text = str(value)
        illegal = self._openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE
        require(
            len(text) <= _LONGEST_SHEET_CELL and not illegal.search(text),
            f"A sheet cannot hold the text {text[:40]!r}. Write CSV or Parquet instead.",
        )
        # Left to itself, openpyxl would drop a double's 17th digit and take =1+1 for a formula.
        cell = self._openpyxl.cell.WriteOnlyCell(sheet, text)
        cell.data_type = "n" if isinstance(value, float) and math.isfinite(value) else "s"
        return cell
