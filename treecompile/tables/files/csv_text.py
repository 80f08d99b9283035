"""Arrow tables as CSV, with numbers as Python prints them and no formulas for a spreadsheet."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treecompile.errors import TreecompileError
from treecompile.formatting import spreadsheet_safe
from treecompile.tables.cells.arrow_text import TEXT, as_text, distinct_cells, whole

# Between these, Arrow prints a fraction just as Python does.
_LEAST_FRACTION, _MOST_FRACTION = 1e-4, 1e9


class CsvSpeller:
    def __init__(self, sep: str) -> None:
        self.formula: str | None = None  # a cell that was disarmed
        self._sep = sep
        self._needs_quotes = re.compile(f'["{sep}\r\n]')

    def header(self, names: list[str]) -> bytes:
        return self.lines(pa.table([[name] for name in names], names=names))

    def lines(self, table: Any) -> bytes:
        """Write the rows of a table, each with its line break."""
        if not table.num_rows:
            return b""
        pairs = zip(table.column_names, table.columns, strict=True)
        *others, last = (self._column(name, whole(array)).fill_null("") for name, array in pairs)
        if not others:  # an empty line would be no row
            last = pc.if_else(pc.equal(last, ""), pa.scalar('""', TEXT), last)
        lines = _joined([*others, _joined([last, pa.scalar("", TEXT)], "\n")], self._sep)
        _, offsets, text = lines.buffers()
        return text[: np.frombuffer(offsets, np.int64)[len(lines)]].to_pybytes()

    def _column(self, name: str, array: Any) -> Any:
        if pa.types.is_dictionary(array.type):
            return self._column(name, array.dictionary).take(array.indices)
        if pa.types.is_boolean(array.type):
            return pc.if_else(array, pa.scalar("True", TEXT), pa.scalar("False", TEXT))
        if pa.types.is_floating(array.type):
            return _floats(array.cast(pa.float64()))
        if (text := as_text(array)) is None:
            raise TreecompileError(
                f"The column {name!r} holds values of the type {array.type}, which CSV cannot "
                "hold. Write a .parquet file instead."
            )
        if pa.types.is_integer(array.type):
            return text
        is_odd = pc.match_substring_regex(text, f'^[^0-9A-Za-z]|["{self._sep}\r\n]')
        return _respelled(text, is_odd.fill_null(False), self._text)

    def _text(self, cell: str) -> str:
        safe = spreadsheet_safe(cell)
        if safe is not cell:
            self.formula = cell
        return '"' + safe.replace('"', '""') + '"' if self._needs_quotes.search(safe) else safe


def _floats(array: Any) -> Any:
    sizes = np.abs(array.to_numpy(zero_copy_only=False))
    is_usual = (sizes >= _LEAST_FRACTION) & (sizes < _MOST_FRACTION) & (sizes != np.floor(sizes))
    is_odd = pc.and_(pa.array(~is_usual), array.is_valid())
    return _respelled(array.cast(TEXT), is_odd, lambda cell: repr(float(cell)))


def _respelled(text: Any, is_odd: Any, spell: Callable[[str], str]) -> Any:
    """Have Python spell the odd cells, each distinct one just once."""
    if not pc.any(is_odd).as_py():
        return text
    codes, distinct = distinct_cells(text.filter(is_odd))
    spelled = pa.array(list(map(spell, distinct.to_pylist())), TEXT)
    return pc.replace_with_mask(text, is_odd, spelled.take(codes))


def _joined(columns: list[Any], sep: str) -> Any:
    return pc.binary_join_element_wise(*columns, pa.scalar(sep, TEXT))
