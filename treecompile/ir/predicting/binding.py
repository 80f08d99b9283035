"""From the batches of users' containers to numeric rows, as the source library would read them.

A numeric row is what the generated C takes: a number as itself, a category that is a number as
itself too, text as its code or -1, a date as its seconds since 1970, and NaN for missing.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd

from treecompile.containers import arrow, read_batches
from treecompile.containers.arrays import dense_blocks, has_masked_cells, is_sparse, is_sparse_frame
from treecompile.containers.batches import Batch, Columns, Matrix, SparseMatrix
from treecompile.containers.columns import Numbers, nulls_in
from treecompile.containers.names import Wanted
from treecompile.errors import TreecompileError, listing, option, require
from treecompile.ir.arrays import Array, Bools
from treecompile.ir.feature import Feature, SparseAbsent
from treecompile.ir.predicting import inputs

_CELLS_PER_BLOCK = 2**19  # few enough to stay in the processor's cache
_MOST_CELLS_PER_BLOCK = 2**23
_ROWS_PER_KERNEL = 512
_FLOATS = np.dtype(np.float64), np.dtype(np.float32)
_AS_STREAM = "pyarrow.RecordBatchReader.from_stream(table)"


class Binder:
    """Reads any container for one list of features.

    With `positional` their names are made up. With `imported` they are another library's.
    """

    def __init__(
        self, features: Sequence[Feature], *, positional: bool = False, imported: bool = False
    ) -> None:
        self.features = features
        self._wanted = Wanted([feature.name for feature in features], positional, imported)
        self._imported = imported
        self._is_numeric = not any(feature.is_text or feature.is_date for feature in features)
        self._dtype_matters = any(feature.dtype_matters for feature in features)
        self._tells_nulls_apart = any(feature.null != "any" for feature in features)
        self.minds_sparse_frames = imported and any(f.sparse_absent == "unknown" for f in features)
        self._roundings = {feature.rounded_arrays for feature in features} - {"none"}
        self._coded = [i for i, f in enumerate(features) if f.takes_codes and f.is_category]
        self._renumbered = [i for i in self._coded if not inputs.codes_are_values(features[i])]

    @property
    def renumbers(self) -> bool:
        """Whether the library's arrays hold codes where numeric rows hold the categories."""
        return bool(self._renumbered)

    def rows(self, data: Any) -> Array:
        """Give all the numeric rows at once. A float array that needs no change is not copied."""
        if is_sparse(data):
            return np.concatenate([block.copy() for block in self.blocks(data)])
        blocks = list(self.blocks(data, sys.maxsize))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def blocks(self, data: Any, n_rows: int | None = None) -> Iterator[Array]:
        """Give the numeric rows in one or more blocks. Each lasts only until the next is made."""
        for batch in self.batches(data):
            yield from self.blocks_of(batch, n_rows or self.block_height())

    def batches(self, data: Any) -> Iterator[Batch]:
        """Find the features' columns in a container."""
        require(
            not (self._imported and has_masked_cells(data)),
            "The model's library would ignore the mask, and read the values under it. Pass "
            "X.astype(float).filled(np.nan) to have those cells missing, or X.data for the values.",
        )
        if self.minds_sparse_frames and is_sparse_frame(data):
            raise TreecompileError(
                "The frame has sparse columns, to which the model's library may give other answers "
                "than to dense ones. For those of dense rows, pass the columns as plain numbers. "
                f"For those of sparse rows, load the original with {option('sparse', True)}, and "
                "pass scipy.sparse.csr_matrix(X)."
            )
        if self._tells_nulls_apart:
            self._check_nulls(data)
        return read_batches(data, self._wanted)

    def blocks_of(self, batch: Batch, n_rows: int) -> Iterator[Array]:
        """Give the numeric rows of one batch."""
        if isinstance(batch, Columns):
            yield from self._column_blocks(batch, n_rows)
        elif isinstance(batch, SparseMatrix):
            absent = self.absent_entries(batch.matrix)
            yield from map(self._decoded, dense_blocks(batch.matrix, absent, n_rows))
        elif batch.is_named and not self._is_numeric:
            yield from self._column_blocks(Columns.of_matrix(batch.array), n_rows)
        else:
            yield from self._matrix_blocks(batch, n_rows)

    def block_height(self, n_jobs: int | None = None) -> int:
        """Choose how many rows a block has: whole runs of the kernel, unless one is too large."""
        # Threads are worth starting only for a large block.
        n_cells = _CELLS_PER_BLOCK if n_jobs in (None, 1) else _MOST_CELLS_PER_BLOCK
        width = len(self.features)
        n_runs = n_cells // (width * _ROWS_PER_KERNEL)
        return n_runs * _ROWS_PER_KERNEL or min(_ROWS_PER_KERNEL, _MOST_CELLS_PER_BLOCK // width)

    def _check_nulls(self, data: Any) -> None:
        """Refuse a null that the source would not take for missing, in a form that it takes."""
        for feature, column in self._columns_as_given(data):
            if feature.null != "any" and (others := nulls_in(column) - {feature.null}):
                null = "np.nan" if feature.null == "NaN" else "None"
                remedy = (
                    f"pass {_AS_STREAM}, whose nulls are missing"
                    if arrow.is_whole_table(data)
                    else "give the pipeline and this model "
                    f"column.astype(object).where(column.notna(), {null})"
                )
                raise TreecompileError(
                    f"{feature.name!r} has {min(others)}, which the pipeline treats otherwise than "
                    f"{feature.null}, its missing value. If both mean missing, {remedy}."
                )

    def _columns_as_given(self, data: Any) -> Iterator[tuple[Feature, Any]]:
        """Pair the features with their columns. No library takes streams or rows with names."""
        is_rows = isinstance(data, list | tuple) and data and type(data[0]) in (list, tuple)
        if is_rows and self._wanted.positional:
            data = np.array(data, object)
        if isinstance(data, pd.DataFrame):
            places = self._wanted.places_in(data.columns)
            yield from zip(self.features, (data.iloc[:, place] for place in places), strict=True)
        elif type(data) is np.ndarray and data.shape[1:] == (len(self.features),):
            yield from zip(self.features, data.T, strict=True)
        elif arrow.is_whole_table(data):
            for table in arrow.wanted_tables(data, self._wanted):
                columns = table.columns
                if arrow.is_polars(data):  # which gives None for a null among categories too
                    columns = [arrow.decoded(c) if c.null_count else c for c in columns]
                yield from zip(self.features, columns, strict=True)

    def _check_integer_codes(self) -> None:
        """Refuse integers for a feature that knows text such as "7". CatBoost reads 7 as that."""
        for feature in self.features:
            if self._imported and feature.is_text and not feature.takes_codes:
                require(
                    not any(str(text).lstrip("-").isdecimal() for text in feature.categories),
                    f"The integers for {feature.name!r} could be its categories "
                    f"({listing(feature.categories, 4)}) or their codes. Give categories as text, "
                    "or codes in a float array.",
                )

    def _column_blocks(self, batch: Columns, n_rows: int) -> Iterator[Array]:
        if self._dtype_matters:
            inputs.check_dtypes(self.features, list(map(inputs.dtype_of, batch.cells)))
        if batch.is_arrow_table:
            self._check_arrow_codes(batch)
        columns = list(map(inputs.column_numbers, self.features, batch.cells))
        is_rounded = self._is_rounded(batch)
        shared = np.empty((min(n_rows, batch.n_rows), len(columns)), order="F")
        for start in range(0, max(batch.n_rows, 1), n_rows):
            block = shared[: batch.n_rows - start]
            for column, out in zip(columns, block.T, strict=True):
                column.write(out, start)
            yield self._rounded(block) if is_rounded else block

    def _check_arrow_codes(self, batch: Columns) -> None:
        """Refuse plain numbers for numbered categories, which the library would take for codes."""
        for index in self._renumbered:
            if isinstance(batch.cells[index], Numbers):
                raise _may_be_codes(self.features[index], f"a pandas frame or in {_AS_STREAM}")

    def _is_rounded(self, batch: Columns) -> bool:
        """Tell whether the library would round these rows, had it been given them as they came."""
        rows = batch.unnamed_rows
        if rows is None or not self._is_numeric or not batch.n_rows:  # it takes no such rows
            return False
        if self._renumbered:
            raise _may_be_codes(self.features[self._renumbered[0]], "a frame or in dicts")
        if not self._roundings:
            return False
        kind = np.asarray(rows).dtype.kind
        return kind in "iu" or (kind == "O" and "integers and objects" in self._roundings)

    def _matrix_blocks(self, batch: Matrix, n_rows: int) -> Iterator[Array]:
        array = batch.array
        if self._dtype_matters:
            inputs.check_dtypes(self.features, [array.dtype] * len(self.features))
        if array.dtype.kind in "iu":
            self._check_integer_codes()
        if batch.is_named or (array.dtype in _FLOATS and not self._coded):
            yield array
            return
        for start in range(0, max(len(array), 1), n_rows):
            block = array[start : start + n_rows]
            if block.dtype not in _FLOATS:
                block = self._rounded(block) if self._roundings else block.astype(np.float64)
            yield self._decoded(block)

    def _rounded(self, array: Array) -> Array:
        """Round to float32 as the library does, or refuse if its members would then disagree."""
        with np.errstate(over="ignore"):
            rounded = array.astype(np.float32)
        require(
            "disputed" not in self._roundings or (rounded == array).all(),
            "These integers are too large for float32, to which only some members of the ensemble "
            "would round them. Give the ensemble and this model X.astype(float).",
        )
        return rounded

    def _decoded(self, array: Array) -> Array:
        """Turn the codes that the library takes into what numeric rows hold, where they differ."""
        decoded = array
        for index in self._coded:
            numbers = inputs.numbers_of_codes(self.features[index], array[:, index])
            if numbers is not None:
                if decoded is array:
                    decoded = array.astype(np.float64, order="K")
                decoded[:, index] = numbers
        return decoded

    def absent_entries(self, matrix: Any) -> Array:
        """Give each feature's number for an entry that a CSR matrix leaves out, or refuse it."""
        meanings = self._sparse_meanings
        require(
            not (self._imported and meanings["unknown"].any()),
            "This model was not loaded for sparse rows, to which its library may give other "
            f"answers than to dense ones. Load the original again with {option('sparse', True)}.",
        )
        require(matrix.dtype.kind in "biuf", f"The sparse matrix holds {matrix.dtype} values.")
        if self._dtype_matters:
            inputs.check_dtypes(self.features, [matrix.dtype] * len(self.features))
        is_folded = meanings["folded"]
        require(
            not (is_folded.any() and is_folded[matrix.indices[matrix.data == 0]].any()),
            "The matrix stores zeros. The model's library tells them from the entries that are "
            "left out, and a model that was loaded for sparse rows cannot. If they mean the same, "
            "call X.eliminate_zeros() for the library and for this model alike.",
        )
        return np.where(meanings["missing"], np.nan, 0.0)

    @cached_property
    def _sparse_meanings(self) -> dict[str, Bools]:
        """For each meaning of an absent entry, the features that give it that meaning."""
        meanings = np.array([feature.sparse_absent for feature in self.features])
        return {meaning: meanings == meaning for meaning in get_args(SparseAbsent)}


def _may_be_codes(feature: Feature, containers: str) -> TreecompileError:
    return TreecompileError(
        f"The numbers for {feature.name!r} could be its categories "
        f"({listing(feature.categories, 4)}) or their codes, as the model's library would take "
        f"them. Give categories in {containers}, or codes in a float array."
    )


def bind(features: Sequence[Feature], data: Any, *, positional: bool = False) -> Array:
    """Read any container as numeric rows."""
    return Binder(features, positional=positional).rows(data)
