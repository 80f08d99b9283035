"""Chooses the rows, runs each target's code on them, and words the result."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from treecompile.emit_options import EmitOptions
from treecompile.errors import CodeFailed, Unavailable
from treecompile.ir import Model
from treecompile.ir.arrays import Floats
from treecompile.ir.inputs import encode
from treecompile.probing import make_probes, raw_columns
from treecompile.targets import RUNNERS
from treecompile.targets.running import Answers, named_row
from treecompile.targets.sql.runner import KnownRows, check_script, rows_held_at
from treecompile.verification.comparison import (
    first_difference,
    output_tolerance,
    reference_answers,
)
from treecompile.verification.report import Check

# Rows times the work of one row: this keeps the slowest target to a few seconds.
_WORK = 2_000_000
_FEWEST_ROWS, _MOST_ROWS = 1_000, 50_000


def row_budget(model: Model) -> int:
    """How many rows of data, and about how many probe rows, verification takes at most."""
    forest = model.forest
    work_per_row = forest.n_trees * max(1, forest.width // 4) + len(model.features) + forest.depth
    return min(max(_WORK // work_per_row, _FEWEST_ROWS), _MOST_ROWS)


class Verifier:
    @np.errstate(under="ignore")
    def __init__(
        self, model: Model, encoded_data: Floats | None = None, db: str | None = None
    ) -> None:
        """With `db`, the rows are only those that the database there can hold."""
        self._model, self._data, self._db = model, encoded_data, db
        budget = row_budget(model)
        probes = make_probes(model, budget)
        n_splits = len(model.forest.splits)
        aim = "all" if probes.n_splits == n_splits else f"{probes.n_splits:,} of"
        self._encoded = self._held(probes.encoded)
        self._about_rows = f"{len(self._encoded):,} probe rows (at {aim} {n_splits:,} splits)"
        if encoded_data is not None:
            chosen = np.sort(np.random.default_rng(0).permutation(len(encoded_data))[:budget])
            sample = self._held(encoded_data[chosen])
            share = "" if len(sample) == len(encoded_data) else f"{len(sample):,} of "
            self._about_rows = f"{share}{len(encoded_data):,} data rows and {self._about_rows}"
            self._encoded = np.concatenate([sample, self._encoded])
        self._columns = raw_columns(model, self._encoded)
        self._expected = cache(self._reference)

    @np.errstate(under="ignore")
    def check(self, target: str, files: Mapping[str, str], options: EmitOptions) -> Check:
        if target == "sql" and options.db != self._db:
            return Verifier(self._model, self._data, options.db).check(target, files, options)
        try:
            run = RUNNERS[target](files, options, self._model, self._columns)
        except Unavailable as reason:
            return Check(target, "NOT RUN", str(reason))
        except CodeFailed as failure:
            return Check(target, "MISMATCH", str(failure))
        for answers in run.answers:
            expected = self._expected(answers.took_float32, run.sum_dtype)
            if found := first_difference(self._model.output, expected, answers, run.sum_dtype):
                row = named_row(self._model, self._columns, found.row)
                return Check(
                    target,
                    "MISMATCH",
                    f"{found.n_rows:,} of {len(self._encoded):,} rows differ "
                    f"({run.engine}, {answers.entry_point}). The first:\n"
                    f"  row:   {row}\n  model: {found.expected}\n  code:  {found.got}",
                )
        in_floats = ", added up in float32," * (run.sum_dtype is np.float32)
        detail = f"The code, {run.engine}, equals the model{in_floats} on {self._about_rows}."
        return Check(target, "verified", f"{detail} {self._model.provenance}".rstrip())

    @np.errstate(under="ignore")
    def check_script(self, options: EmitOptions) -> str:
        """A query that makes the same comparison inside a database."""
        expected = self._expected(False, np.float64)
        assert expected.outputs is not None
        tolerance = output_tolerance(self._model.output)
        known = KnownRows(self._columns, expected.classes, expected.outputs, tolerance)
        return check_script(self._model, options, known)

    def _held(self, encoded: Floats) -> Floats:
        return encoded if self._db is None else encoded[rows_held_at(self._db, encoded)]

    def _reference(self, took_float32: bool, sum_dtype: type) -> Answers:
        if not took_float32:
            return reference_answers(self._model, self._encoded)
        pairs = zip(self._columns, self._encoded.T, strict=True)
        rows = np.stack([codes if raw.dtype == object else raw for raw, codes in pairs], axis=1)
        with np.errstate(over="ignore"):
            rounded = rows.astype(np.float32)
        return reference_answers(self._model, encode(self._model.features, rounded), sum_dtype)
