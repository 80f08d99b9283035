"""How people write numbers."""

import math
import re
from collections.abc import Iterable

from treecompile.ir.cell_words import PLAIN_NUMBER

NONE_WORDS = frozenset(["None", "none", "NONE"])  # gap words that could also mean zero
CODE = re.compile(r"0\d+")  # such as a postcode, whose zeros count
UNIT = re.compile("[%$€£¥₹₩₽₺₪]")

_LONGEST_DECORATED = 100  # characters; on long text, the patterns would take cubic time
_FULL_WIDTH = {ord(mark) + 0xFEE0: ord(mark) for mark in "0123456789.,+-$()"}  # as typed in Japan
TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2009\u2019\uffe5", "-   '¥") | _FULL_WIDTH
_DECORATED = re.compile(rf"([-+]?) *(?:{UNIT.pattern} *)?([-+]?)(.*?) *{UNIT.pattern}?")
_WORDY = re.compile("[A-DF-Za-df-z]")  # spares most text the slower patterns
DIGITS = {
    # Thousands come in threes, or in twos before the last three as in India.
    decimal: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{group} '])(\d{{3}}\2)*\d{{3}}|[1-9]\d?(,\d\d)+,\d{{3}})"
        rf"([{decimal}]\d*)?([eE][-+]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}


def is_plain_number(cell: str, decimal: str = ".") -> bool:
    """Tell whether a cell is a number as a program writes one, with no unit and no thousands."""
    if decimal == ",":
        return "." not in cell and is_plain_number(cell.replace(",", "."))
    return PLAIN_NUMBER.fullmatch(cell) is not None


def parse_number(cell: str, decimal: str) -> float:
    """Give the nearest double to `1.5`, `$1,200`, `12%`, `(30)` or `30-`, and NaN for a word."""
    if is_plain_number(cell, decimal):
        return float(cell.replace(",", "."))
    if len(cell) > _LONGEST_DECORATED or _WORDY.search(cell):
        return math.nan
    cell = cell.translate(TYPOGRAPHY)
    if cell.startswith("(") and cell.endswith(")"):
        cell = "-" + cell[1:-1]
    elif cell.endswith("-"):
        cell = "-" + cell[:-1]
    parts = _DECORATED.fullmatch(cell)
    if not parts or not DIGITS[decimal].fullmatch(parts[3]):
        return math.nan
    digits = re.sub(rf"[^\deE{decimal}+-]", "", parts[3]).replace(",", ".")
    plain = parts[1] + parts[2] + digits
    return float(plain) if is_plain_number(plain) else math.nan


def is_number(cell: str) -> bool:
    """Tell whether a cell spells a number with either decimal mark."""
    return is_plain_number(cell) or (not _WORDY.search(cell) and bool(_possible_decimals(cell)))


def _possible_decimals(cell: str) -> set[str]:
    return {decimal for decimal in ".," if not math.isnan(parse_number(cell, decimal))}


def proven_decimals(cells: Iterable[str]) -> set[str]:
    """Find the decimal marks that some cell needs: `1,5` a comma, while `1,500` needs neither."""
    proven: set[str] = set()
    for cell in cells:
        if ("." in cell or "," in cell) and not ("." in proven and is_plain_number(cell)):
            possible = _possible_decimals(cell)
            if len(possible) == 1:
                proven |= possible
            elif possible and cell.startswith(("$", "£")):
                proven.add(".")
    return proven
