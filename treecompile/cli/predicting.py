"""`predict`: a table in and CSV out, a chunk at a time."""

import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from treecompile.atomic import replacing
from treecompile.cli.console import note
from treecompile.errors import listing, require
from treecompile.ir import Model, Output, shapes
from treecompile.ir.arrays import Array
from treecompile.runtime.chunks import ChunkScorer
from treecompile.tables import ReadOptions, read_rows


@dataclass(frozen=True)
class Columns:
    proba: bool = False
    raw: bool = False
    keep: tuple[str, ...] = ()


def write_predictions(
    model: Model, data: Path, reading: ReadOptions, columns: Columns, out: Path | None, force: bool
) -> None:
    if out is None or str(out) == "-":
        _write(model, data, reading, columns, sys.stdout)
        return
    require(force or not out.exists(), f"{out} exists. Choose another file, or pass --force.")
    with replacing(out) as staged, staged.open("w", encoding="utf-8", newline="") as file:
        _write(model, data, reading, columns, file)


def _write(model: Model, data: Path, reading: ReadOptions, columns: Columns, file: TextIO) -> None:
    header = _header(model, columns)
    escaper, scorer = _FormulaEscaper(), ChunkScorer(model)
    chunks = read_rows(
        data, reading, model.features, keep=columns.keep, positional=model.positional
    )
    for index, rows in enumerate(chunks):
        cells = [rows.kept[name].to_numpy(object) for name in columns.keep]
        cells += _answers(model.output, scorer.raw_scores(rows.features), columns)
        pd.DataFrame(dict(enumerate(map(escaper.escaped, cells)))).to_csv(
            file,
            header=index == 0 and escaper.escaped(np.array(header, object)).tolist(),
            index=False,
            lineterminator="\n",
        )
        for line in rows.notes:
            note(line)
    if escaper.example is not None:
        note(f"Cells such as {escaper.example!r} begin with ' so that no spreadsheet runs them.")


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


class _FormulaEscaper:
    example: str | None = None

    def escaped(self, cells: Array) -> Array:
        if cells.dtype != object:
            return cells
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        return np.array(list(map(self._escaped_cell, distinct)), object)[codes]

    def _escaped_cell(self, cell: Any) -> Any:
        safe = shapes.spreadsheet_safe(cell)
        if safe is not cell:
            self.example = cell
        return safe
