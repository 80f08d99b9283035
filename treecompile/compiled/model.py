"""A model that predicts through its generated C."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from treecompile.compiled.native import CLASSES, OUTPUTS, RAW, SHAP, Binary, Calls, Native
from treecompile.compiled.packing import SCALARS, Packer
from treecompile.compiled.reasons import Reason, Reasoner
from treecompile.compiled.sparse import SparseScorer
from treecompile.containers.arrays import is_sparse
from treecompile.containers.few_rows import table_of_one_row
from treecompile.errors import require
from treecompile.ir import Model
from treecompile.ir.arrays import Array
from treecompile.ir.predicting import inputs, shapes
from treecompile.targets.c.options import COptions
from treecompile.toolchain.library import within_targets

_DOUBLE = np.dtype(np.float64)
_MOST_CELLS_TO_COPY = 2048  # an array this small is quicker to copy than to point at
_MOST_ROWS_TO_DECODE = 32  # in Python, where an array holds the codes of numbered categories
_NEEDS_EXPLAIN = "To explain, build with compile(model, explain=True)."


class CompiledModel:
    """Takes what `Model` takes and gives the same answers. Threads may share one, and it pickles.

    It also takes a single row, such as a dict or a flat array. The answer is then that row's alone.
    `n_jobs` spreads a large batch over threads, and -1 means one for each processor.
    """

    def __init__(self, model: Model, options: COptions, binary: Binary | None = None) -> None:
        self.model = model
        self.feature_names = model.feature_names
        self.classes = model.classes
        self._options = options
        self._native = Native(model, options, binary)
        self._packer = Packer(model)
        self._sparse = SparseScorer(model)
        self._buffer = self._native.buffer
        self._on_doubles = self._native.calls[_DOUBLE]
        width = len(model.features)
        self._row_shape, self._one_row_shape = (width,), (1, width)
        first = model.output.targets[0]
        self._has_one_target = len(model.output.targets) == 1
        self._labels = first.classes
        self._label_array = first.labels if first.classes else np.empty(0)
        self._floats = {
            dtype: calls
            for dtype, calls in self._native.calls.items()
            if all(inputs.takes_dtype(feature, dtype) for feature in model.features)
        }
        # Arrays of these dtypes go to the C as they are.
        self._direct = {} if model.binder.renumbers else self._floats

    def __repr__(self) -> str:
        return f"<treecompile.CompiledModel: {self.model.origin}, {self.model.size}>"

    def __reduce__(self) -> tuple[Any, ...]:
        options = self._options
        return unpickle_compiled, (
            self.model,
            options.layout,
            options.explain,
            *self._native.binary,
        )

    def predict(self, data: Any, n_jobs: int | None = None) -> Any:
        """Give a label or a number for each row; a column for each target if there are several."""
        if self._has_one_target and (row := self._one_row(data)):
            calls, cells, is_alone = row
            answer = calls.answer(cells)
            if not math.isnan(answer):
                if not self._labels:
                    return answer if is_alone else np.array([answer])
                index = int(answer)
                if is_alone:
                    return self._labels[index]
                return self._label_array[index : index + 1].copy()
        output = self.model.output
        if self._labels:
            return shapes.labels(output, within_targets(output, self._run(data, CLASSES, n_jobs)))
        return shapes.squeezed(self._run(data, OUTPUTS, n_jobs))

    def predict_proba(self, data: Any, n_jobs: int | None = None) -> Any:
        """Give a column for each class; a list of such tables if there are several targets."""
        if not (self._labels and self._has_one_target):
            return shapes.probabilities(self.model.output, self._run(data, OUTPUTS, n_jobs))
        if row := self._one_row(data):
            calls, cells, is_alone = row
            outputs = np.empty(len(self._labels) if is_alone else (1, len(self._labels)))
            if calls.outputs(cells, self._buffer(outputs)):
                return outputs
        return self._run(data, OUTPUTS, n_jobs)

    def predict_raw(self, data: Any, n_jobs: int | None = None) -> Any:
        """Give the scores before the link."""
        return shapes.squeezed(self._run(data, RAW, n_jobs))

    def explain(self, data: Any, n_jobs: int | None = None) -> Array:
        """Give, for each row, a SHAP value for each feature and then the base value.

        They add up to `predict_raw`. A model with several raw scores has one such list for each.
        """
        require(self._options.explain, _NEEDS_EXPLAIN)
        values, n_raw = self._run(data, SHAP, n_jobs), self.model.output.n_raw
        shape = (*values.shape[:-1], n_raw, len(self.model.columns) + 1)
        return values if n_raw == 1 else values.reshape(shape)

    def reasons(
        self,
        data: Any,
        most: int = 3,
        toward: Any = None,
        *,
        target: int = 0,
        n_jobs: int | None = None,
    ) -> list[Reason] | list[list[Reason]]:
        """List, for each row, the columns that moved its prediction most: (name, value, SHAP).

        With `toward`, which is a class or else "higher" or "lower", only what pushed that way.
        """
        table = table_of_one_row(data, self.feature_names)
        lists = self._reasoner.lists(data if table is None else table, most, toward, target, n_jobs)
        return lists if table is None else lists[0]

    @cached_property
    def _reasoner(self) -> Reasoner:
        require(self._options.explain, _NEEDS_EXPLAIN)
        return Reasoner(self.model, self._native)

    def _one_row(self, data: Any) -> tuple[Calls, bytes, bool] | None:
        """Pack the commonest forms of one row, and tell whether it came alone or in a table."""
        kind = type(data)
        if kind is np.ndarray:
            shape = data.shape
            is_alone = shape == self._row_shape
            if (is_alone or shape == self._one_row_shape) and (
                calls := self._direct.get(data.dtype)
            ):
                return calls, data.tobytes(), is_alone
        elif kind is dict:
            if cells := self._packer.dict_row(data):
                return self._on_doubles, cells, True
        elif kind is list and len(data) == 1 and type(data[0]) is dict:
            cells = self._packer.dict_row(data[0])
            return (self._on_doubles, cells, False) if cells else None
        return None

    def _run(self, data: Any, wanted: int, n_jobs: int | None) -> Array:
        """Try the quick ways first. The general way then takes the rest, and explains refusals."""
        if type(data) is np.ndarray:
            results = self._run_array(data, wanted, n_jobs)
        elif is_sparse(data):
            results = None if wanted == SHAP else self._sparse.run(data, wanted, n_jobs)
        else:
            results = self._run_packed(data, wanted, n_jobs)
        if results is not None:
            return results
        table = table_of_one_row(data, self.feature_names)
        if table is None:
            return self._native.run_data(data, wanted, n_jobs)
        return self._native.run_data(table, wanted, n_jobs)[0]

    def _run_array(self, array: Array, wanted: int, n_jobs: int | None) -> Array | None:
        if array.shape == self._row_shape:
            results = self._run_array(array[None], wanted, None)
            return None if results is None else results[0]
        if array.shape[1:] != self._row_shape or array.dtype not in self._floats:
            return None
        if self._direct:
            if array.size <= _MOST_CELLS_TO_COPY:
                return self._native.run_bytes(array.tobytes(), array.dtype, wanted, n_jobs)
            return self._native.run_array(array, wanted, n_jobs)
        cells = len(array) <= _MOST_ROWS_TO_DECODE and self._packer.codes(array.tolist())
        return self._native.run_bytes(cells, _DOUBLE, wanted, n_jobs) if cells else None

    def _run_packed(self, data: Any, wanted: int, n_jobs: int | None) -> Array | None:
        packer, kind, is_alone = self._packer, type(data), False
        if kind is dict:
            cells, is_alone = packer.dict_row(data), True
        elif (kind is list or kind is tuple) and data and type(data[0]) not in SCALARS:
            cells = packer.rows(data)
        elif (cells := packer.frame(data)) is None:
            cells, is_alone = packer.other_row(data), True
        if cells is None:
            return None
        results = self._native.run_bytes(cells, _DOUBLE, wanted, n_jobs)
        return results[0] if is_alone and results is not None else results


def unpickle_compiled(
    model: Model, layout: str, explain: bool, key: str, library: bytes
) -> CompiledModel:
    """Open a pickled CompiledModel. Pickles name this function, so it keeps its name and place."""
    return CompiledModel(model, COptions(layout=layout, explain=explain), Binary(key, library))
