"""`predict`: a table in and a table out, a block at a time."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from treecompile.atomic import replacing
from treecompile.cli.console import note, write_output
from treecompile.cli.reason_columns import ReasonColumns, reason_names
from treecompile.compiled.native import count_threads
from treecompile.compiled.scorer import Scorer
from treecompile.errors import listing, require
from treecompile.ir import Label, Model, Output
from treecompile.ir.arrays import Floats
from treecompile.ir.predicting import shapes
from treecompile.tables import ReadOptions
from treecompile.tables.files.writing import CsvWriter, Writer, writer_for
from treecompile.tables.rows import PendingRows, Rows, pending_rows
from treecompile.tables.tally import Tally

_ANSWERS_PER_BLOCK = 2**20
_MOST_JOBS = 64

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Prediction:
    """The options of `predict`."""

    proba: bool = False
    raw: bool = False
    reasons: int = 0
    toward: str | None = None
    keep: tuple[str, ...] = ()
    n_jobs: int = 1


def write_predictions(
    model: Model, data: Path, reading: ReadOptions, asked: Prediction, out: Path | None, force: bool
) -> None:
    """Score a table, write the answers, and end with notes on the cells that were not as known."""
    names, tally = _column_names(model, asked), Tally()
    writer: Writer
    if out is None or str(out) == "-":
        writer = CsvWriter(names)
        for text in writer.with_header(_blocks(model, data, reading, asked, writer, tally)):
            write_output(text.decode())
    else:

        def check_room() -> None:
            is_free = force or not out.exists()
            require(is_free, f"{out} exists. Choose another file, or pass --force.")

        writer = writer_for(out, names)
        check_room()
        with replacing(out, check_room) as staged:
            writer.write(staged, _blocks(model, data, reading, asked, writer, tally))
    for line in [*writer.notes(), *tally.notes()]:
        note(line)


def _blocks(
    model: Model, data: Path, reading: ReadOptions, asked: Prediction, writer: Writer, tally: Tally
) -> Iterator[Any]:
    """Give the blocks of the output in order, as the writer has prepared them."""
    scorer, names = Scorer(model), _column_names(model, asked)
    reasons = ReasonColumns(model, asked.reasons, asked.toward)

    def score(block: PendingRows, first_row: int) -> tuple[Any, list[str], Tally]:
        rows = block.read()
        answers = _answers(model.output, scorer.raw_scores(rows.features, first_row), asked)
        answers += reasons.of(rows.features)
        return writer.prepare(_output_table(rows, answers, names)), rows.notes, rows.tally

    def tasks() -> Iterator[Callable[[], tuple[Any, list[str], Tally]]]:
        first_row = 0
        for block in pending_rows(
            data,
            reading,
            model.features,
            keep=asked.keep,
            positional=model.positional,
            imported=model.is_imported,
            most_rows=_ANSWERS_PER_BLOCK // max(model.output.n_raw, model.output.n_outputs) + 1,
        ):
            # A file that runs past its first block is likely to run well past it.
            scorer.expect(4 * first_row + block.n_rows)
            yield partial(score, block, first_row)
            first_row += block.n_rows

    for prepared, notes, counted in _in_order(tasks(), count_threads(asked.n_jobs, _MOST_JOBS)):
        yield prepared
        tally.add(counted)
        for line in notes:
            note(line)


def _in_order(tasks: Iterator[Callable[[], _Result]], n_threads: int) -> Iterator[_Result]:
    """Run tasks on threads, only a few ahead of whoever takes their results."""
    if n_threads == 1:
        yield from (task() for task in tasks)
        return
    running: deque[Future[_Result]] = deque()
    pool = ThreadPoolExecutor(n_threads)
    try:
        for task in tasks:
            running.append(pool.submit(task))
            if len(running) > n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _column_names(model: Model, asked: Prediction) -> list[str]:
    require(
        model.output.is_classifier or not asked.proba,
        "--proba is for classifiers, and this model predicts a number.",
    )
    predictions, probabilities = shapes.column_names(model.output)
    names = [*asked.keep, *predictions]
    if asked.proba:
        names += probabilities
    if asked.raw:
        n_raw = model.output.n_raw
        names += ["raw"] if n_raw == 1 else [f"raw_{k}" for k in range(n_raw)]
    names += reason_names(model, asked.reasons)
    repeated = [name for name, count in Counter(names).items() if count > 1]
    require(not repeated, f"--keep would give two columns named {listing(repeated)}.")
    return names


def _answers(output: Output, raw: Floats, asked: Prediction) -> list[Any]:
    """Give the columns that follow the kept ones."""
    columns: list[Any] = []
    if output.is_classifier:
        for target, indices in zip(output.targets, output.class_indices(raw).T, strict=True):
            codes = indices.astype(np.int32)
            columns.append(pa.DictionaryArray.from_arrays(codes, _labels(target.classes)))
    if asked.proba or not output.is_classifier:
        columns += list(output.outputs(raw).T)
    if asked.raw:
        columns += list(raw.T)
    return columns


def _labels(classes: tuple[Label, ...]) -> Any:
    try:
        return pa.array(classes)
    except (OverflowError, pa.ArrowInvalid):  # whole numbers that no type of Arrow's holds
        return pa.array(list(map(str, classes)))


def _output_table(rows: Rows, answers: list[Any], names: list[str]) -> Any:
    return pa.table([*rows.kept.values(), *answers], names=names)
