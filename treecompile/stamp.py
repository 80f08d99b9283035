"""The mark by which a later run knows a file as ours, unedited, and of which model.

A stamp holds two hashes: that of the model's family, and that of the file with its stamp blank.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256

BLANK_STAMP = "treecompile:blank"
# Binary formats record the lengths of their parts, so this blank is as long as a filled stamp.
BLANK_BINARY_STAMP = b"treecompile:" + b"_" * 16 + b":" + b"_" * 16
EXAMPLE_FAMILY = "example"

_TEXT_STAMP = re.compile(r"treecompile:(\w+):([0-9a-f]{16})")
_BINARY_STAMP = re.compile(rb"treecompile:(\w{16})=([0-9a-f]{16})")
_HEADER_LENGTH = 400


@dataclass(frozen=True)
class Stamp:
    family: str
    is_edited: bool


def family(features: Iterable[str], targets: Iterable[str], is_example: bool) -> str:
    """Hash the names of the features and labels, which a model shares with its retrainings."""
    return EXAMPLE_FAMILY if is_example else _digest(json.dumps([sorted(features), list(targets)]))


def stamped(content: str | bytes, family: str) -> str | bytes:
    """Fill in the blank stamp of a file. A binary one must hold it where no checksum covers it."""
    if isinstance(content, str):
        return stamped_text(content, family)
    stamp = f"treecompile:{family:_<16}={_digest(content)}"
    return content.replace(BLANK_BINARY_STAMP, stamp.encode(), 1)


def stamped_text(text: str, family: str) -> str:
    """Fill in the BLANK_STAMP, which must come before any of the user's own words."""
    return text.replace(BLANK_STAMP, f"treecompile:{family}:{_digest(text)}", 1)


def read_stamp(content: bytes) -> Stamp | None:
    """Find the stamp of a file. In text, other line endings do not count as an edit."""
    text = re.sub(r"\r\n?", "\n", content.decode(errors="replace"))
    if in_text := _TEXT_STAMP.search(text, endpos=_HEADER_LENGTH):
        blank_text = text.replace(in_text[0], BLANK_STAMP, 1)
        return Stamp(in_text[1], is_edited=_digest(blank_text) != in_text[2])
    if found := _BINARY_STAMP.search(content):
        blank = content.replace(found[0], BLANK_BINARY_STAMP, 1)
        return Stamp(found[1].decode().rstrip("_"), is_edited=_digest(blank) != found[2].decode())
    return None


def _digest(content: str | bytes) -> str:
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return sha256(data).hexdigest()[:16]
