"""From the batches of users' containers to numeric rows, as the source library would read them.

A numeric row is what the generated C takes: a number as itself, a category that is a number as
itself too, text as its code or -1, a date as its seconds since 1970, and NaN for missing.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from treecompile.containers import read_batches
from treecompile.containers.arrays import dense_blocks, has_masked_cells, is_sparse
from treecompile.containers.batches import Columns, Matrix
from treecompile.containers.names import Wanted
from treecompile.errors import TreecompileError, listing, option, require
from treecompile.ir import inputs
from treecompile.ir.arrays import Array
from treecompile.ir.feature import Feature

CELLS_PER_BLOCK = 2**20  # few enough to stay in the processor's cache
_MOST_CELLS_PER_BLOCK = 2**23
_ROWS_PER_KERNEL = 512
_FLOATS = np.dtype(np.float64), np.dtype(np.float32)


class Binder:
    """Reads any container for one list of features.

    With `positional` their names are made up. With `imported` they are another library's.
    """

    def __init__(
        self, features: Sequence[Feature], *, positional: bool = False, imported: bool = False
    ) -> None:
        self.features = features
        self._wanted = Wanted([feature.name for feature in features], positional)
        self._imported = imported
        self._is_numeric = not any(feature.is_text or feature.is_date for feature in features)
        self._dtype_matters = any(feature.dtype_matters for feature in features)
        self._roundings = {feature.rounded_arrays for feature in features} - {"none"}
        self._coded = [i for i, f in enumerate(features) if f.takes_codes and f.is_category]
        self._renumbered = [i for i in self._coded if not inputs.codes_are_values(features[i])]

    @property
    def renumbers(self) -> bool:
        """Whether the library's arrays hold codes where numeric rows hold the categories."""
        return bool(self._renumbered)

    def rows(self, data: Any) -> Array:
        """Give all the numeric rows at once. A float array that needs no change is not copied."""
        made = self.blocks(data, n_cells=sys.maxsize)
        blocks = [block.copy() for block in made] if is_sparse(data) else list(made)
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def blocks(self, data: Any, n_cells: int = CELLS_PER_BLOCK) -> Iterator[Array]:
        """Give the numeric rows in one or more blocks. Each lasts only until the next is made."""
        require(
            not (self._imported and has_masked_cells(data)),
            "The model's library would ignore the mask, and read the values under it. Pass "
            "X.astype(float).filled(np.nan) to have those cells missing, or X.data for the values.",
        )
        for batch in read_batches(data, self._wanted):
            if isinstance(batch, Columns):
                yield from self._column_blocks(batch, self._n_rows(n_cells))
            elif not isinstance(batch, Matrix):
                yield from self._sparse_blocks(batch.matrix, n_cells)
            elif batch.is_named and not self._is_numeric:
                columns = Columns.of_matrix(batch.array)
                yield from self._column_blocks(columns, self._n_rows(n_cells))
            else:
                yield from self._matrix_blocks(batch, self._n_rows(n_cells))

    def _n_rows(self, n_cells: int) -> int:
        """Choose the height of a block: whole runs of the kernel, unless those are too large."""
        width = len(self.features)
        n_runs = n_cells // (width * _ROWS_PER_KERNEL)
        return n_runs * _ROWS_PER_KERNEL or min(_ROWS_PER_KERNEL, _MOST_CELLS_PER_BLOCK // width)

    def _column_blocks(self, batch: Columns, n_rows: int) -> Iterator[Array]:
        if self._dtype_matters:
            inputs.check_dtypes(self.features, list(map(inputs.dtype_of, batch.cells)))
        columns = list(map(inputs.column_numbers, self.features, batch.cells))
        is_rounded = self._is_rounded(batch)
        shared = np.empty((min(n_rows, batch.n_rows), len(columns)), order="F")
        for start in range(0, max(batch.n_rows, 1), n_rows):
            block = shared[: batch.n_rows - start]
            for column, out in zip(columns, block.T, strict=True):
                column.write(out, start)
            yield _as_float32(block) if is_rounded else block

    def _is_rounded(self, batch: Columns) -> bool:
        """Tell whether the library would round these rows, had it been given them as they came."""
        rows = batch.unnamed_rows
        if rows is None or not self._is_numeric or not batch.n_rows:  # it takes no such rows
            return False
        if self._renumbered:
            feature = self.features[self._renumbered[0]]
            raise TreecompileError(
                f"The numbers for {feature.name!r} could be its categories "
                f"({listing(feature.categories, 4)}) or their codes, as the model's library would "
                "take them. Give categories in a frame or in dicts, or codes in a float array."
            )
        if not self._roundings:
            return False
        kind = np.asarray(rows).dtype.kind
        return kind in "iu" or (kind == "O" and "integers and objects" in self._roundings)

    def _matrix_blocks(self, batch: Matrix, n_rows: int) -> Iterator[Array]:
        array = batch.array
        if self._dtype_matters:
            inputs.check_dtypes(self.features, [array.dtype] * len(self.features))
        if batch.is_named or (array.dtype in _FLOATS and not self._coded):
            yield array
            return
        for start in range(0, max(len(array), 1), n_rows):
            block = array[start : start + n_rows]
            if block.dtype not in _FLOATS:
                block = _as_float32(block) if self._roundings else block.astype(np.float64)
            yield self._decoded(block)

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

    def _sparse_blocks(self, matrix: Any, n_cells: int) -> Iterator[Array]:
        absent = self.absent_entries(matrix)
        n_rows = self._n_rows(min(n_cells, _MOST_CELLS_PER_BLOCK))
        return map(self._decoded, dense_blocks(matrix, absent, n_rows))

    def absent_entries(self, matrix: Any) -> Array:
        """Give each feature's number for an entry that a CSR matrix leaves out, or refuse it."""
        meanings = np.array([feature.sparse_absent for feature in self.features])
        require(
            not (self._imported and "unknown" in meanings),
            "This model was not loaded for sparse rows, to which its library may give other "
            f"answers than to dense ones. Load the original again with {option('sparse', True)}.",
        )
        require(matrix.dtype.kind in "biuf", f"The sparse matrix holds {matrix.dtype} values.")
        if self._dtype_matters:
            inputs.check_dtypes(self.features, [matrix.dtype] * len(self.features))
        if "folded" in meanings:
            stored_zeros = matrix.indices[matrix.data == 0]
            require(
                "folded" not in meanings[stored_zeros],
                "The matrix stores zeros. The model's library tells them from the entries that "
                "are left out, and a model that was loaded for sparse rows cannot. If they mean "
                "the same, call X.eliminate_zeros() for the library and for this model alike.",
            )
        return np.where(meanings == "missing", np.nan, 0.0)


def bind(features: Sequence[Feature], data: Any, *, positional: bool = False) -> Array:
    """Read any container as numeric rows."""
    return Binder(features, positional=positional).rows(data)


def _as_float32(array: Array) -> Array:
    with np.errstate(over="ignore"):
        return array.astype(np.float32)
