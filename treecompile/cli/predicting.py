"""`predict`: a table in and CSV out, a chunk at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from treecompile.atomic import replacing
from treecompile.cli.console import note, write_output
from treecompile.compiled.chunks import ChunkScorer
from treecompile.errors import listing, require
from treecompile.ir import Model, Output, shapes
from treecompile.ir.arrays import Array
from treecompile.tables import ReadOptions, read_rows

_ANSWERS_PER_PART = 250_000
_NEEDS_QUOTES = re.compile('[",\r\n]')


@dataclass(frozen=True)
class Columns:
    proba: bool = False
    raw: bool = False
    keep: tuple[str, ...] = ()


def write_predictions(
    model: Model, data: Path, reading: ReadOptions, columns: Columns, out: Path | None, force: bool
) -> None:
    parts = _csv_parts(model, data, reading, columns)
    if out is None or str(out) == "-":
        for part in parts:
            write_output(part)
        return

    def check_room() -> None:
        require(force or not out.exists(), f"{out} exists. Choose another file, or pass --force.")

    check_room()
    with (
        replacing(out, check_room) as staged,
        staged.open("w", encoding="utf-8", newline="") as file,
    ):
        file.writelines(parts)


def _csv_parts(model: Model, data: Path, reading: ReadOptions, columns: Columns) -> Iterator[str]:
    speller, scorer = _Speller(), ChunkScorer(model)
    header = speller.lines([np.array([name], object) for name in _header(model, columns)])
    n_rows = _ANSWERS_PER_PART // model.output.n_outputs + 1
    for rows in read_rows(
        data, reading, model.features, keep=columns.keep, positional=model.positional
    ):
        kept = [rows.kept[name].to_numpy(object) for name in columns.keep]
        for start in range(0, len(rows.features) or 1, n_rows):
            part = slice(start, start + n_rows)
            answers = _answers(
                model.output, scorer.raw_scores(model.binder.rows(rows.features[part])), columns
            )
            # The header waits for the first answers, so that a refusal leaves no output.
            yield header + speller.lines([*(cells[part] for cells in kept), *answers])
            header = ""
        for line in rows.notes:
            note(line)
    if speller.formula is not None:
        note(f"Cells such as {speller.formula!r} begin with ' so that no spreadsheet runs them.")


def _header(model: Model, columns: Columns) -> list[str]:
    require(
        model.output.is_classifier or not columns.proba,
        "--proba is for classifiers, and this model predicts a number.",
    )
    predictions, probabilities = shapes.column_names(model.output)
    n_raw = model.output.n_raw
    raw = ["raw"] if n_raw == 1 else [f"raw_{k}" for k in range(n_raw)]
    header = [*columns.keep, *predictions, *probabilities * columns.proba, *raw * columns.raw]
    repeated = [name for name, count in Counter(header).items() if count > 1]
    require(not repeated, f"--keep would give two columns named {listing(repeated)}.")
    return header


def _answers(output: Output, raw: Array, columns: Columns) -> list[Array]:
    answers = []
    if output.is_classifier:
        pairs = zip(output.targets, output.class_indices(raw).T, strict=True)
        answers += [target.labels[indices] for target, indices in pairs]
    if columns.proba or not output.is_classifier:
        answers += list(output.outputs(raw).T)
    return answers + list(raw.T) * columns.raw


class _Speller:
    """Writes CSV. Answers repeat, so spelling each just once is far quicker than `to_csv`."""

    formula: str | None = None  # one that was disarmed

    def lines(self, columns: list[Array]) -> str:
        cells = list(map(self._column, columns))
        if len(cells) == 1:
            lines = [cell or '""' for cell in cells[0]]
        else:
            lines = list(map(",".join, zip(*cells, strict=True)))
        return "\n".join([*lines, ""])

    def _column(self, cells: Array) -> list[str]:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        spell = repr if cells.dtype.kind in "biuf" else self._text
        return np.array(list(map(spell, distinct.tolist())), object)[codes].tolist()

    def _text(self, cell: Any) -> str:
        safe = shapes.spreadsheet_safe(cell)
        if safe is not cell:
            self.formula = cell
        text = str(safe)
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
