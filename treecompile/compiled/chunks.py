"""Scores a table of unknown length, compiling the model once that is worth the wait."""

from contextlib import suppress

from treecompile.compiled.native import RAW, Native
from treecompile.errors import TreecompileError
from treecompile.ir import Model, inputs, reference
from treecompile.ir.arrays import Array, Floats
from treecompile.targets.c.options import COptions

# Rows times trees that numpy gets through in about the time of a build.
_WALKS_PER_BUILD = 2_000_000


class ChunkScorer:
    """Gives raw scores through numpy at first, and later through the C, with the same bits."""

    def __init__(self, model: Model, n_jobs: int | None = None) -> None:
        self._model = model
        self._n_jobs = n_jobs
        self._n_rows = 0
        self._native: Native | None = None
        self._has_tried_to_build = False

    def raw_scores(self, rows: Array) -> Floats:
        """Score the next numeric rows of the table."""
        model, first_row = self._model, self._n_rows
        self._n_rows += len(rows)
        if not self._has_tried_to_build and self._n_rows * model.forest.n_trees > _WALKS_PER_BUILD:
            self._has_tried_to_build = True
            with suppress(TreecompileError):  # with no compiler, numpy carries on
                self._native = Native(model, COptions())
        if self._native:
            return self._native.answers(rows, RAW, self._n_jobs, first_row)
        encoded = model.encode_rows(rows)
        inputs.check_accepted(model.columns, encoded, first_row)
        return reference.raw_scores(model.forest, model.output, encoded)
