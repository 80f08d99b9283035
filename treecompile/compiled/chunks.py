"""Scores a table of unknown length, compiling the model once that is worth the wait."""

from contextlib import suppress
from typing import Any

from treecompile.compiled.native import RAW, Native
from treecompile.errors import TreecompileError
from treecompile.ir import Model
from treecompile.ir.arrays import Floats
from treecompile.targets.c.options import COptions

# Rows times trees that numpy gets through in about the time of a build.
_WALKS_PER_BUILD = 2_000_000


class ChunkScorer:
    """Gives raw scores through numpy at first, and later through the C, with the same bits."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._native: Native | None = None
        self._has_tried_to_build = False

    def expect(self, n_rows: int) -> None:
        """Learn that the table has at least so many rows."""
        if n_rows * self._model.forest.n_trees > _WALKS_PER_BUILD:
            self.build()

    def build(self) -> None:
        """Compile the model, unless that has been tried."""
        if not self._has_tried_to_build:
            self._has_tried_to_build = True
            with suppress(TreecompileError):  # with no compiler, numpy carries on
                self._native = Native(self._model, COptions())

    def raw_scores(self, data: Any, first_row: int) -> Floats:
        """Score the rows of the table that start at `first_row`. Any thread may call this."""
        if self._native is None:
            return self._model.raw_scores(data, first_row)
        return self._native.run_data(data, RAW, None, first_row)
