"""An open file, read in blocks of checked rows that pandas parses."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, require, suggestion
from treecompile.tables.column import Column
from treecompile.tables.layout import find_layout
from treecompile.tables.options import ReadOptions
from treecompile.tables.records import FILLER, SPACES, Record, filled_records, read_record
from treecompile.tables.source import read_lines, settled_by_format, source_name
from treecompile.tables.spelling import GAP_WORDS
from treecompile.tables.wording import count

HEAD_LINES = 200

# From version 3.1 pandas always rounds correctly, and warns about the argument.
_IS_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_CORRECT_ROUNDING: dict[str, Any] = {"float_precision": "round_trip"} if _IS_OLD_PANDAS else {}


@contextmanager
def open_table(path: Path, options: ReadOptions, expected: Collection[str]) -> Iterator["Table"]:
    notes: list[str] = []
    with closing(read_lines(path, options, notes)) as lines:
        yield Table(source_name(path), lines, settled_by_format(path, options), expected, notes)


class Table:
    def __init__(
        self,
        source: str,
        lines: Iterator[str],
        options: ReadOptions,
        expected: Collection[str],
        notes: list[str],
    ) -> None:
        self.source, self.options, self._notes = source, options, notes
        numbered = islice(enumerate(lines, 1), options.skip_lines, None)
        head = list(islice(numbered, HEAD_LINES))
        for line, text in head:
            _refuse_binary(line, text)
        self.layout = find_layout(head, options, expected, source)
        self.names = self.layout.names
        self._lines = chain((pair for pair in head if pair[0] >= self.layout.first_line), numbered)
        self._skipped = Counter({"title line": len(self.layout.title_lines)})

    def place(self, name: str) -> int:
        places = [place for place, known in enumerate(self.names) if known == name.strip()]
        if not places:
            hint = suggestion(name, self.names)
            raise TreecompileError(f"There is no column {name!r} in {self.source}. {hint}")
        require(
            len(places) == 1,
            f"Columns {' and '.join(str(place + 1) for place in places)} of {self.source} have the "
            f"same name, {name!r}. Rename them in the file, or with --header --names a,b,c.",
        )
        return places[0]

    def take_notes(self) -> list[str]:
        """What was passed over since the last call."""
        skipped = [count(n, what) for what, n in self._skipped.items() if n]
        notes = self._notes + ([f"Skipped {', '.join(skipped)}."] if skipped else [])
        self._notes, self._skipped = [], Counter()
        return notes

    def blocks(
        self, places: Collection[int], as_text: Collection[int], n_rows: float
    ) -> Iterator[dict[int, Column]]:
        """The columns at `places`, in at least one block. Those `as_text` keep their spelling."""
        for lines, texts in self._checked_rows(n_rows):
            yield self._parse(lines, texts, sorted(set(places)), as_text)

    def _checked_rows(self, n_rows: float) -> Iterator[tuple[list[int], list[str]]]:
        sep, header = self.layout.sep, self.layout.header
        header_text, filler = header and header.text, FILLER + sep
        n_separators = -1 if sep == SPACES else self.layout.widest - 1
        is_padded = self.layout.widest > len(self.names)
        lines: list[int] = []
        texts: list[str] = []
        for line, text in self._lines:
            is_ordinary = text.count(sep) == n_separators and '"' not in text and text.strip(filler)
            if is_padded or not is_ordinary or text == header_text:
                record = read_record(line, text, self._lines, sep)
                if self._is_header(record):
                    self._skipped["repeated header"] += 1
                    if texts and read_record(lines[-1], texts[-1], iter(()), sep).extent == 1 < len(
                        self.names
                    ):
                        self._skipped["title line"] += 1
                        del lines[-1], texts[-1]
                    continue
                if not self._is_data(record):
                    continue
                text = record.text
            if len(texts) >= n_rows:
                yield lines, texts
                lines, texts = [], []
            lines.append(line)
            texts.append(text)
        yield lines, texts

    def _is_header(self, record: Record | None) -> bool:
        header = self.layout.header
        return bool(header and record and record.cells == header.cells and len(self.names) > 1)

    def _is_data(self, record: Record) -> bool:
        """False for a row that holds nothing. A ragged row is refused."""
        width, n_cells, extent = len(self.names), len(record.cells), record.extent
        if not extent and not (width == 1 and '"' in record.text):
            self._skipped["empty row"] += n_cells >= width
            return False
        if extent <= width <= n_cells <= self.layout.widest:
            return True
        if extent == 1 and self._is_header(
            next(filled_records(self._lines, self.layout.sep), None)
        ):
            self._skipped.update(["title line", "repeated header"])
            return False
        raise TreecompileError(
            f"Line {record.line} of {self.source} has {count(n_cells, 'cell')}, but the table has "
            f"{count(width, 'column')}: {record.text.strip()[:60]!r}. Correct the line, or give "
            "--sep or --skip-lines if the separator or the header was mistaken."
        )

    def _parse(
        self,
        lines: Sequence[int],
        texts: Sequence[str],
        places: list[int],
        as_text: Collection[int],
    ) -> dict[int, Column]:
        data = "".join(texts).encode()
        if b"\0" in data:
            for line, text in zip(lines, texts, strict=True):
                _refuse_binary(line, text)
        plain = self.layout.plain_columns.difference(as_text)
        cells = self._read_csv(data, places, plain)
        # Where the first lines misled, the spelling is needed after all.
        doubtful = [place for place in plain & set(places) if cells[place].dtype.kind not in "if"]
        whole = [p for p in plain & set(places) if p not in doubtful and not (cells[p] % 1).any()]
        if whole and _has_leading_zero(data, self.layout.sep):
            doubtful += whole
        if doubtful:
            cells |= self._read_csv(data, doubtful, frozenset())
        numbers = np.array(lines, np.int64)
        return {
            place: Column(
                self.names[place], cells[place], numbers, self.options.gaps, self.layout.decimal
            )
            for place in places
        }

    def _read_csv(
        self, data: bytes, places: Sequence[int], plain: frozenset[int]
    ) -> dict[int, "pd.Series[float | str]"]:
        # A first line of full width spares pandas from guessing it, even when there are no rows.
        header = self.layout.sep.join(f"c{place}" for place in range(self.layout.widest)) + "\n"
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such a column is read again
            frame = pd.read_csv(
                io.BytesIO(header.encode() + data),
                sep=self.layout.sep,
                usecols=list(places),
                index_col=False,
                dtype={f"c{place}": object for place in places if place not in plain},
                keep_default_na=False,
                na_values={f"c{place}": [*GAP_WORDS, *self.options.gaps] for place in plain},
                decimal=self.layout.decimal or ".",
                skipinitialspace=True,
                skip_blank_lines=False,
                **_CORRECT_ROUNDING,
            )
        return {place: frame[f"c{place}"] for place in places}


def _has_leading_zero(data: bytes, sep: str) -> bool:
    padded = b"\n" + data
    return any(re.search(re.escape(start).encode() + rb'[ "]*0\d', padded) for start in (sep, "\n"))


def _refuse_binary(line: int, text: str) -> None:
    if "\0" in text:
        raise TreecompileError(
            f"Line {line} holds a zero byte, which is not text. If the file is UTF-16, add "
            "--encoding utf-16-le."
        )
