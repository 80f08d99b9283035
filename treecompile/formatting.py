"""Users' names and values as they appear in code, comments and CSV."""

import re
import unicodedata

# What a spreadsheet would run. A sign before digits and punctuation alone is just a number.
_FORMULA = re.compile(
    r"\s*(=|@.|[+-](?![\d.,\s]*([eE][+-]?\d+)?%?$|inf(inity)?$).*[A-Za-z(])", re.DOTALL
)
# The joiners and marks of direction that Persian, Hebrew, Indic scripts and emoji are typed with.
_TYPED_MARKS = "\u200c\u200d\u200e\u200f\u061c"


def number(value: float) -> str:
    """The shortest decimal that reads back as `value`, with no `.0` on a whole number."""
    return repr(float(value) + 0.0).removesuffix(".0")


def plain(text: str) -> str:
    """One line with no control characters, which is safe in a line comment or on a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def legible(text: str) -> str:
    """Text for people: as `plain` gives it, but with every kind of space and joiner as typed."""
    if text.isprintable():
        return text
    return "".join(
        c if c in _TYPED_MARKS or unicodedata.category(c) == "Zs" else plain(c) for c in text
    )


def quoted(text: str) -> str:
    """A Python string literal that is `plain`."""
    return '"' + plain(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def shown(label: str | float) -> str:
    return quoted(label) if isinstance(label, str) else repr(label)


def spreadsheet_safe(cell: str) -> str:
    """Put a ' before a CSV cell that a spreadsheet would run."""
    return f"'{cell}" if _FORMULA.match(cell) else cell
