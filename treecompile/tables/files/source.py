"""Any file as delimited text, so that every format is read by the same rules."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from treecompile.errors import TreecompileError, require
from treecompile.tables import limits
from treecompile.tables.files.typed_files import Findings, excel_batches, parquet_batches
from treecompile.tables.options import ReadOptions

BATCH_LENGTH = 2**16  # a batch with one odd line is checked line by line

_GZIP_START = b"\x1f\x8b"
_READ_AHEAD = 2**17  # what gzip may have read and not yet unpacked
_PARQUET = (".parquet", ".pq")
_EXCEL = (".xlsx", ".xlsm")
_UNSUPPORTED = (".xls", ".ods", ".zip", ".json", ".jsonl")
# What the readers of the formats raise on a damaged file. That of XML is a SyntaxError.
_DAMAGE = (EOFError, ValueError, TypeError, LookupError, RuntimeError, SyntaxError, zlib.error)


def source_name(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def settled_by_format(path: Path, options: ReadOptions) -> ReadOptions:
    """The options, plus what is known of the text that a typed format turns into."""
    if path.suffix.lower() in _PARQUET:
        return replace(options, sep=",", header=True, no_header=False, skip_lines=0)
    return replace(options, sep=",") if path.suffix.lower() in _EXCEL else options


def read_batches(
    path: Path, options: ReadOptions, findings: Findings
) -> Generator[str, None, None]:
    """Runs of whole lines. Only the last line, or one that is too long, has no line break."""
    name, suffix = source_name(path), path.suffix.lower()
    require(suffix not in _UNSUPPORTED, f"Cannot read {name}. Save it as CSV, Parquet or .xlsx.")
    try:
        if suffix in _PARQUET + _EXCEL:
            size, sheet = path.stat().st_size, options.sheet
            is_excel = suffix in _EXCEL
            batches = excel_batches(path, sheet, findings) if is_excel else parquet_batches(path)
            yield from _within_expansion(batches, lambda: size)
        else:
            yield from _text_batches(path, options.encoding or "utf-8-sig")
    except TreecompileError:
        raise
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 16, 0) : error.end + 8]
        raise TreecompileError(
            f"Cannot read {name} as {options.encoding or 'UTF-8'} text, near {near!r}. Name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except (OSError, BadZipFile, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or error
        raise TreecompileError(f"Cannot read {name}: {cause}.") from None


class _CountingReader(io.BufferedReader):
    """A pipe has neither a size nor a position."""

    n_read = 0

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self.n_read += len(data)
        return data


def _text_batches(path: Path, encoding: str) -> Iterator[str]:
    opened: Any = nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb")
    with opened as file:
        stream = _CountingReader(file)
        is_gzip = stream.peek(2).startswith(_GZIP_START)
        with io.TextIOWrapper(gzip.open(stream) if is_gzip else stream, encoding) as text:
            batches = _batches_of(text)
            yield from _within_expansion(batches, lambda: stream.n_read) if is_gzip else batches


def _batches_of(text: io.TextIOBase) -> Iterator[str]:
    start = text.read(BATCH_LENGTH).removeprefix("\ufeff")  # --encoding utf-8 keeps the mark
    while start:
        yield start + text.readline(limits.ROW_LENGTH.most + 1)
        start = text.read(BATCH_LENGTH)


def _within_expansion(batches: Iterator[str], n_packed: Callable[[], int]) -> Iterator[str]:
    """Text that unpacks too well is held back, so that a refusal does not wait for its parsing."""
    held, n_unpacked = [], 0
    for batch in batches:
        held.append(batch)
        n_unpacked += len(batch)
        limits.check_expansion(n_unpacked, n_packed())
        if n_unpacked <= limits.MOST_EXPANSION * (n_packed() - _READ_AHEAD):
            yield from held
            held.clear()
    yield from held
