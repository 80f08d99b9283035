"""A quick proof that every line of a batch is one full row, which spares reading each in Python."""

import re

import numpy as np

from treecompile.tables.delimited.layout import Layout
from treecompile.tables.delimited.records import FILLER, SPACES

_BREAK = ord("\n")


def count_if_ordinary(text: bytes, layout: Layout) -> int:
    """Count the lines if all are full rows with no title, header or odd quote, and else give 0."""
    sep, width = layout.sep.encode(), layout.widest
    if layout.sep == SPACES or _has_header(text, layout):
        return 0
    padding = sep * (width - len(layout.names))
    if padding and text.count(padding + b"\n") != text.count(b"\n"):
        return 0
    if b'"' in text:
        return 0 if _has_empty_row(text, sep) else _count_with_quotes(text, sep, width)
    codes = np.frombuffer(text, np.uint8)
    starts = np.append(0, np.flatnonzero(codes[:-1] == _BREAK) + 1)
    n_separators = np.add.reduceat((codes == sep[0]).view(np.uint8), starts, dtype=np.uint32)
    if (n_separators != width - 1).any():
        return 0
    first_bytes = codes[starts].tobytes()
    may_be_empty = any(filler in first_bytes for filler in FILLER.encode() + sep)
    return 0 if may_be_empty and _has_empty_row(text, sep) else len(starts)


def _has_header(text: bytes, layout: Layout) -> bool:
    header = layout.header and layout.header.text.encode()
    return bool(header and (text.startswith(header) or b"\n" + header in text))


def _has_empty_row(text: bytes, sep: bytes) -> bool:
    return bool(re.search(b'\n[%s"]*?\n' % re.escape(FILLER.encode() + sep), b"\n" + text))


def _count_with_quotes(text: bytes, sep: bytes, width: int) -> int:
    if b' "' not in text and (n_lines := _count_if_even(text, sep, width)):
        return n_lines
    # Quoted cells may hold separators. Once they are gone, any quote that is left is an odd one.
    border = b"[%s\n]" % re.escape(sep)
    quoted_cell = b'"(?<=%s")[^"\n]*(?:""[^"\n]*)*"(?=%s)' % (border, border)
    unquoted = re.sub(quoted_cell, b"", b"\n" + text)[1:]
    return 0 if b'"' in unquoted else _count_if_even(unquoted, sep, width)


def _count_if_even(text: bytes, sep: bytes, width: int) -> int:
    content = bytes(range(256)).translate(None, sep + b'"\n')
    # Two quotes with no separator between them change nothing.
    skeleton = text.translate(None, content).replace(b'""', b"")
    n_lines = len(skeleton) // width
    return n_lines if skeleton == (sep * (width - 1) + b"\n") * n_lines else 0
