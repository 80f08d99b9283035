"""Any file as lines of delimited text, so that every format is read by the same rules."""

import gzip
import io
import sys
import zlib
from collections.abc import Generator, Iterator
from contextlib import nullcontext
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from treecompile.errors import TreecompileError, listing, require, suggestion
from treecompile.tables.options import ReadOptions

_GZIP_START = b"\x1f\x8b"
_PARQUET = (".parquet", ".pq")
_EXCEL = (".xlsx", ".xlsm")
_UNSUPPORTED = (".xls", ".ods", ".zip", ".json", ".jsonl")


def source_name(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def settled_by_format(path: Path, options: ReadOptions) -> ReadOptions:
    """The options, plus what is known of the text that a typed format turns into."""
    if path.suffix.lower() in _PARQUET:
        return replace(options, sep=",", header=True, no_header=False, skip_lines=0)
    return replace(options, sep=",") if path.suffix.lower() in _EXCEL else options


def read_lines(path: Path, options: ReadOptions, notes: list[str]) -> Generator[str, None, None]:
    name, suffix = source_name(path), path.suffix.lower()
    require(suffix not in _UNSUPPORTED, f"Cannot read {name}. Save it as CSV, Parquet or .xlsx.")
    try:
        if suffix in _PARQUET:
            yield from _parquet_lines(path)
        elif suffix in _EXCEL:
            yield from _excel_lines(path, options.sheet, notes)
        else:
            yield from _text_lines(path, options.encoding or "utf-8-sig")
    except TreecompileError:
        raise
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 16, 0) : error.end + 8]
        raise TreecompileError(
            f"Cannot read {name} as {options.encoding or 'UTF-8'} text, near {near!r}. Name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except (OSError, EOFError, ValueError, LookupError, BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise TreecompileError(f"Cannot read {name}: {cause}.") from None


def _text_lines(path: Path, encoding: str) -> Iterator[str]:
    opened: Any = nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb")
    with opened as file:
        stream = io.BufferedReader(file)
        is_gzip = stream.peek(2).startswith(_GZIP_START)
        with io.TextIOWrapper(gzip.open(stream) if is_gzip else stream, encoding) as text:
            yield text.readline().removeprefix("\ufeff")  # --encoding utf-8 keeps the mark
            yield from text


def _parquet_lines(path: Path) -> Iterator[str]:
    arrow, parquet, csv = (_extra(f"pyarrow{part}", "parquet") for part in ("", ".parquet", ".csv"))
    with path.open("rb") as file:
        table = parquet.ParquetFile(file)
        # A float32 is printed with too few digits to be read back as the same double.
        schema = arrow.schema(
            field.with_type(arrow.float64()) if arrow.types.is_floating(field.type) else field
            for field in table.schema_arrow
        )
        yield pd.DataFrame(columns=schema.names).to_csv(index=False, lineterminator="\n")
        for batch in table.iter_batches():
            written = io.BytesIO()
            csv.write_csv(batch.cast(schema), written, csv.WriteOptions(include_header=False))
            yield from io.StringIO(written.getvalue().decode(), newline=None)


def _excel_lines(path: Path, sheet: str | None, notes: list[str]) -> Iterator[str]:
    _extra("openpyxl", "excel")
    with pd.ExcelFile(path, engine="openpyxl") as book:
        sheets = list(map(str, book.sheet_names))
        chosen = sheet or sheets[0]
        require(chosen in sheets, f"{path} has no sheet {chosen!r}. {suggestion(chosen, sheets)}")
        if sheet is None and len(sheets) > 1:
            notes.append(f"Read the first of the sheets {listing(sheets)}; --sheet picks another.")
        cells = pd.read_excel(book, chosen, header=None, dtype=object, na_filter=False)
    yield from io.StringIO(cells.to_csv(header=False, index=False), newline=None)


def _extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise TreecompileError(
            f"Reading this file needs {module}: pip install 'treecompile[{extra}]'"
        ) from None
