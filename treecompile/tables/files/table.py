"""An open file, whose checked rows pandas parses block by block."""

import io
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, require, suggestion
from treecompile.ir.cell_words import MISSING_WORDS
from treecompile.tables import limits
from treecompile.tables.cells.column import Column
from treecompile.tables.cells.numbers import NONE_WORDS
from treecompile.tables.delimited.checking import CheckedRows, checked_rows
from treecompile.tables.delimited.layout import Head, Layout, find_layout
from treecompile.tables.delimited.lines import Lines
from treecompile.tables.files.source import read_batches, settled_by_format, source_name
from treecompile.tables.files.typed_files import Findings
from treecompile.tables.options import ReadOptions
from treecompile.tables.wording import count

HEAD_LINES = 200
_SCAN_BYTES = 2**17  # stays in the processor's cache

# From version 3.1 pandas always rounds correctly, and warns about the argument.
_IS_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_CORRECT_ROUNDING: dict[str, Any] = {"float_precision": "round_trip"} if _IS_OLD_PANDAS else {}


class Block(NamedTuple):
    columns: dict[int, Column]  # by position in the file
    notes: list[str]  # what was skipped since the block before


@dataclass(frozen=True)
class Table:
    source: str
    file_size: int  # 0 for a pipe
    layout: Layout
    gaps: frozenset[str]
    lines: Lines
    findings: Findings

    @property
    def names(self) -> list[str]:
        return self.layout.names

    @cached_property
    def places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            places.setdefault(name, []).append(place)
        return places

    def require_column(self, name: str) -> None:
        if name.strip() not in self.places:
            hint = suggestion(name, self.names)
            raise TreecompileError(f"There is no column {name!r} in {self.source}. {hint}")

    def place(self, name: str) -> int:
        self.require_column(name)
        places = self.places[name.strip()]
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
        *,
        streams: bool = False,
        keeps_gaps: bool = False,
    ) -> Iterator[Block]:
        """The columns at `places`, in at least one block. Those `as_text` keep their spelling."""
        notes = self.findings.notes
        limits.BYTES.check(0 if streams else self.file_size, self.source)
        for rows in checked_rows(self.lines, self.layout, streams=streams, keeps_gaps=keeps_gaps):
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
        data, lines = b"".join([header.encode(), *rows.texts]), rows.lines
        rows.texts.clear()
        plain = self.layout.plain_columns.intersection(places).difference(as_text)
        worded = self.layout.worded_columns.intersection(places)
        cells = self._read_csv(data, places, plain, worded)

        # Where pandas found a word, or may have dropped a leading zero, the spelling is needed.
        doubtful = {place for place in plain if cells[place].dtype.kind not in "if"}
        for place in plain - doubtful:
            cells[place] = cells[place].astype(np.float64)
        if plain - doubtful:
            padded = (plain - doubtful) & _padded_places(data, self.layout, len(lines))
            doubtful |= {p for p in padded if not (cells[p] > np.floor(cells[p])).any()}
        # So it is where it took categories for numbers, as it may from version 3.1.
        doubtful |= {p for p in worded if cells[p].cat.categories.inferred_type != "string"}
        if doubtful:
            cells |= self._read_csv(data, sorted(doubtful), (), ())
        return {
            place: Column(
                self.names[place],
                cells[place],
                lines,
                self.gaps,
                self.layout.decimal,
                place in self.findings.share_places,
            )
            for place in places
        }

    def _read_csv(
        self, data: bytes, places: Sequence[int], plain: Collection[int], worded: Collection[int]
    ) -> dict[int, "pd.Series[Any]"]:
        gaps = sorted(MISSING_WORDS - NONE_WORDS | self.gaps)
        with warnings.catch_warnings(), _parser_errors():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such a column is read again
            frame = pd.read_csv(
                io.BytesIO(data),
                sep=self.layout.sep,
                usecols=list(places),
                index_col=False,
                dtype={
                    _key(p): "category" if p in worded else "object"
                    for p in places
                    if p not in plain
                },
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
    source, findings = source_name(path), Findings()
    with closing(read_batches(path, options, findings)) as batches:
        options, lines = settled_by_format(path, options), Lines(batches)
        head = _head(islice(lines, options.skip_lines, None))
        layout = find_layout(head, options, expected, source)
        if layout.n_titles:
            findings.notes.append(
                f"Skipped {count(layout.n_titles, 'title line')} above the header."
            )
        lines.put_back([text for line, text in head if line >= layout.first_line])
        file_size = path.stat().st_size if path.is_file() else 0
        yield Table(source, file_size, layout, options.gaps, lines, findings)


@contextmanager
def _parser_errors() -> Iterator[None]:
    try:
        yield
    except pd.errors.ParserError as error:
        if "out of memory" in str(error):
            raise MemoryError from None
        raise TreecompileError(f"Cannot read the table: {str(error).strip()}") from None


def _head(lines: Iterator[tuple[int, str]]) -> Head:
    head, length = [], 0
    for line, text in islice(lines, HEAD_LINES):
        head.append((line, text))
        length += len(text)
        if length > limits.ROW_LENGTH.most:
            break
    return head


def _key(place: int) -> str:
    return f"c{place}"


def _padded_places(data: bytes, layout: Layout, n_rows: int) -> set[int]:
    """The columns in which a cell may start with a zero and another digit."""
    codes = np.frombuffer(data, np.uint8, offset=data.index(b"\n"))
    width, n_cells_begun, places = len(layout.names), 0, set[int]()
    for start in range(0, len(codes), _SCAN_BYTES):
        part = codes[start : start + _SCAN_BYTES + 2]
        is_border = (part == ord(layout.sep)) | (part == ord("\n"))
        may_lead = is_border | (part == ord(" ")) | (part == ord('"'))
        is_padded = may_lead[:-2] & (part[1:-1] == ord("0")) & (part[2:] - ord("0") < 10)
        if is_padded.any():
            borders, found = np.flatnonzero(is_border), np.flatnonzero(is_padded)
            cells = n_cells_begun + borders.searchsorted(found, "right") - 1
            places.update(np.flatnonzero(np.bincount(cells % width)).tolist())
        n_cells_begun += int(np.count_nonzero(is_border[:_SCAN_BYTES]))
    # A separator inside quotes puts the count out, and then it could be any column.
    return set(range(width)) if places and n_cells_begun != n_rows * width + 1 else places
