"""The format that a file's name says it has, and the errors of a file that is damaged."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeAlias
from zipfile import BadZipFile

from treecompile.errors import TreecompileError

Format: TypeAlias = Literal["text", "parquet", "arrow", "excel", "other"]

_SUFFIXES: dict[Format, str] = {
    "parquet": ".parquet .parq .pq",
    "arrow": ".arrow .arrows .feather .ipc",
    "excel": ".xlsx .xlsm",
    "other": ".xls .xlsb .ods .json .jsonl .ndjson .xml .html .orc .avro .pkl .npy .h5 .db .sqlite "
    ".zip .7z .tar .bz2 .xz .zst",
}
# What the readers of the formats raise on a damaged file. That of XML is a SyntaxError.
_DAMAGE = (
    *(OSError, EOFError, BadZipFile, zlib.error, SyntaxError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError),
)


def format_of(path: Path) -> Format:
    """Tell a file's format from its name. Any name that says nothing else is delimited text."""
    suffix = path.suffix.lower()
    return next((name for name, known in _SUFFIXES.items() if suffix in known.split()), "text")


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turn the errors of a format's reader into one message that names the file."""
    try:
        yield
    except TreecompileError:
        raise
    except _DAMAGE as error:
        cause = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
        raise TreecompileError(f"Cannot read {name}: {cause}.") from None
