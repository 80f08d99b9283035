"""A model that predicts through its generated C."""

from typing import Any

import numpy as np

from treecompile.compiled.native import CLASSES, OUTPUTS, RAW, SHAP, Binary, Calls, Native
from treecompile.compiled.single_rows import RowPacker, as_one_row
from treecompile.errors import require
from treecompile.ir import Model, inputs, shapes
from treecompile.ir.arrays import Array
from treecompile.targets.c.options import COptions
from treecompile.toolchain.library import within_targets


class CompiledModel:
    """Takes what `Model` takes and gives the same answers. Threads may share one, and it pickles.

    It also takes a single row: a mapping by name, or a flat array or list. The answer is then that
    row's alone. `n_jobs` spreads a large batch over threads, and -1 means one for each processor.
    """

    def __init__(self, model: Model, options: COptions, binary: Binary | None = None) -> None:
        self.model = model
        self.feature_names = model.feature_names
        self.classes = model.classes
        self._options = options
        self._native = Native(model, options, binary)
        self._packed = RowPacker(model.features).packed
        self._row_shape = (len(model.features),)
        self._has_one_target = len(model.output.targets) == 1
        self._labels = model.output.targets[0].classes
        self._on_doubles = self._native.calls[np.dtype(np.float64)]
        # Arrays of these dtypes need no check and no conversion.
        self._direct = {
            dtype: calls
            for dtype, calls in self._native.calls.items()
            if all(inputs.takes_dtype(feature, dtype) for feature in model.features)
        }

    def __repr__(self) -> str:
        return f"<treecompile.CompiledModel: {self.model.origin}, {self.model.size}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledModel, (self.model, self._options, self._native.binary)

    def predict(self, data: Any, n_jobs: int | None = None) -> Any:
        if (row := self._quick_row(data)) and (answer := row[0].answer(row[1])) == answer:
            return self._labels[int(answer)] if self._labels else answer
        output = self.model.output
        if self._labels:
            return shapes.labels(output, within_targets(output, self._run(data, CLASSES, n_jobs)))
        return shapes.squeezed(self._run(data, OUTPUTS, n_jobs))

    def predict_proba(self, data: Any, n_jobs: int | None = None) -> Any:
        if self._labels and (row := self._quick_row(data)):
            outputs = np.empty(len(self._labels))
            if row[0].outputs(row[1], self._native.buffer(outputs)):
                return outputs
        return shapes.probabilities(self.model.output, self._run(data, OUTPUTS, n_jobs))

    def predict_raw(self, data: Any, n_jobs: int | None = None) -> Any:
        return shapes.squeezed(self._run(data, RAW, n_jobs))

    def explain(self, data: Any, n_jobs: int | None = None) -> Array:
        """For each row, a SHAP value for each feature and then the base value.

        They add up to `predict_raw`. A model with several raw scores has one such list for each.
        """
        require(self._options.explain, "To explain, build with compile(model, explain=True).")
        values, n_raw = self._run(data, SHAP, n_jobs), self.model.output.n_raw
        shape = (*values.shape[:-1], n_raw, len(self.feature_names) + 1)
        return values if n_raw == 1 else values.reshape(shape)

    def _quick_row(self, data: Any) -> tuple[Calls, bytes] | None:
        """The usual forms of a single row, for a model with one target."""
        if self._has_one_target:
            if type(data) is np.ndarray:
                if data.shape == self._row_shape and (calls := self._direct.get(data.dtype)):
                    return calls, data.tobytes()
            elif type(data) is dict and (packed := self._packed(data)):
                return self._on_doubles, packed
        return None

    def _run(self, data: Any, wanted: int, n_jobs: int | None) -> Array:
        features, rows, lone_row = self.model.features, data, None
        is_array = type(data) is np.ndarray
        if not (is_array and data.shape[1:] == self._row_shape and data.dtype in self._direct):
            lone_row = as_one_row(data)
            rows = inputs.bind(
                features, data if lone_row is None else lone_row, self.model.positional
            )
        results, is_answered = self._native.run(rows, wanted, n_jobs)
        if not is_answered:
            inputs.check_accepted(self.model.columns, self.model.encode_rows(rows))
        return results if lone_row is None else results[0]
