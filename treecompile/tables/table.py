"""An open file, whose checked rows pandas parses block by block."""

import io
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, require, suggestion
from treecompile.tables.checking import CheckedRows, checked_rows
from treecompile.tables.column import Column
from treecompile.tables.layout import Layout, find_layout
from treecompile.tables.options import ReadOptions
from treecompile.tables.records import NumberedLines
from treecompile.tables.source import read_lines, settled_by_format, source_name
from treecompile.tables.spelling import GAP_WORDS, NONE_WORDS
from treecompile.tables.wording import count

HEAD_LINES = 200

# From version 3.1 pandas always rounds correctly, and warns about the argument.
_IS_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_CORRECT_ROUNDING: dict[str, Any] = {"float_precision": "round_trip"} if _IS_OLD_PANDAS else {}


class Block(NamedTuple):
    columns: dict[int, Column]  # by position in the file
    notes: list[str]  # what was skipped since the block before


@dataclass(frozen=True)
class Table:
    source: str
    layout: Layout
    gaps: frozenset[str]
    lines: NumberedLines
    opening_notes: list[str]

    @property
    def names(self) -> list[str]:
        return self.layout.names

    def require_column(self, name: str) -> None:
        if name.strip() not in self.names:
            hint = suggestion(name, self.names)
            raise TreecompileError(f"There is no column {name!r} in {self.source}. {hint}")

    def place(self, name: str) -> int:
        self.require_column(name)
        places = [place for place, known in enumerate(self.names) if known == name.strip()]
        require(
            len(places) == 1,
            f"Columns {' and '.join(str(place + 1) for place in places)} of {self.source} have the "
            f"same name, {name!r}. Rename them in the file, or with --header --names a,b,c.",
        )
        return places[0]

    def blocks(
        self,
        places: Collection[int],
        as_text: Collection[int],
        n_rows: float,
        keeps_gaps: bool = False,
    ) -> Iterator[Block]:
        """The columns at `places`, in at least one block. Those `as_text` keep their spelling."""
        notes = self.opening_notes
        for rows in checked_rows(self.lines, self.layout, n_rows, keeps_gaps):
            if skipped := [count(n, what) for what, n in rows.skipped.items() if n]:
                notes = [*notes, f"Skipped {', '.join(skipped)}."]
            yield Block(self._parse(rows, sorted(places), as_text), notes)
            notes = []

    def _parse(
        self, rows: CheckedRows, places: Sequence[int], as_text: Collection[int]
    ) -> dict[int, Column]:
        sep = self.layout.sep
        # A header of full width spares pandas from guessing it, even when there are no rows.
        header = sep.join(map(_key, range(self.layout.widest))) + "\n"
        data = "".join([header, *rows.texts]).encode()
        if b"\0" in data:
            _refuse_binary(zip(rows.lines, rows.texts, strict=True))
        plain = self.layout.plain_columns.intersection(places).difference(as_text)
        cells = self._read_csv(data, places, plain)

        # Where pandas found a word, or may have dropped a leading zero, the spelling is needed.
        doubtful = {place for place in plain if cells[place].dtype.kind not in "if"}
        whole = {p for p in plain - doubtful if not (cells[p] > np.floor(cells[p])).any()}
        if whole and any(re.search(rf'\{s}[ "]*0\d'.encode(), data) for s in (sep, "\n")):
            doubtful |= whole
        if doubtful:
            cells |= self._read_csv(data, sorted(doubtful), ())
        lines = np.array(rows.lines, np.int64)
        return {
            place: Column(self.names[place], cells[place], lines, self.gaps, self.layout.decimal)
            for place in places
        }

    def _read_csv(
        self, data: bytes, places: Sequence[int], plain: Collection[int]
    ) -> dict[int, "pd.Series[Any]"]:
        gaps = sorted(GAP_WORDS - NONE_WORDS | self.gaps)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such a column is read again
            frame = pd.read_csv(
                io.BytesIO(data),
                sep=self.layout.sep,
                usecols=list(places),
                index_col=False,
                dtype={_key(place): object for place in places if place not in plain},
                keep_default_na=False,
                na_values={_key(place): gaps for place in plain},
                decimal=self.layout.decimal or ".",
                skipinitialspace=True,
                skip_blank_lines=False,
                **_CORRECT_ROUNDING,
            )
        return {place: frame[_key(place)] for place in places}


@contextmanager
def open_table(path: Path, options: ReadOptions, expected: Collection[str]) -> Iterator[Table]:
    """`expected` are names that the caller looks for, which help to find the header."""
    source, notes = source_name(path), list[str]()
    with closing(read_lines(path, options, notes)) as lines:
        options = settled_by_format(path, options)
        numbered = islice(enumerate(lines, 1), options.skip_lines, None)
        head = list(islice(numbered, HEAD_LINES))
        _refuse_binary(iter(head))
        layout = find_layout(head, options, expected, source)
        if layout.n_titles:
            notes.append(f"Skipped {count(layout.n_titles, 'title line')} above the header.")
        rest = chain((pair for pair in head if pair[0] >= layout.first_line), numbered)
        yield Table(source, layout, options.gaps, rest, notes)


def _key(place: int) -> str:
    return f"c{place}"


def _refuse_binary(lines: NumberedLines) -> None:
    for line, text in lines:
        if "\0" in text:
            raise TreecompileError(
                f"Line {line} holds a zero byte, which is not text. If the file is UTF-16, add "
                "--encoding utf-16-le."
            )
