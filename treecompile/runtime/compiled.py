"""A model that predicts through its generated C."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from treecompile.emit_options import EmitOptions
from treecompile.ir import Model, inputs, shapes
from treecompile.ir.arrays import Array
from treecompile.runtime.library import within_targets
from treecompile.runtime.native import CLASSES, OUTPUTS, RAW, Binary, Calls, Native
from treecompile.runtime.single_rows import RowPacker


class CompiledModel:
    """Takes what `Model` takes and gives the same answers. Threads may share one, and it pickles.

    It also takes a single row: a mapping by name, or a flat array or list. The answer is then that
    row's alone. `n_jobs` spreads a large batch over threads, and -1 means one for each processor.
    """

    def __init__(self, model: Model, options: EmitOptions, binary: Binary | None = None) -> None:
        self.model = model
        self.feature_names = model.feature_names
        self.classes = model.classes
        self._options = options
        self._native = Native(model, options, binary)
        self._packed = RowPacker(model.features).packed
        self._may_refuse = any(feature.refuses_any for feature in model.features)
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
        row = self._single_row(data)
        if row and self._has_one_target:
            answer = row[0].answer(row[1])
            if self._labels and answer >= 0:
                return self._labels[int(answer)]
            if not self._labels and answer == answer:
                return answer
        output = self.model.output
        if self._labels:
            classes = within_targets(output, self._run(data, row, CLASSES, n_jobs))
            return shapes.labels(output, classes)
        return shapes.squeezed(self._run(data, row, OUTPUTS, n_jobs))

    def predict_proba(self, data: Any, n_jobs: int | None = None) -> Any:
        outputs = self._run(data, self._single_row(data), OUTPUTS, n_jobs)
        if self._labels and self._has_one_target:
            return outputs
        return shapes.probabilities(self.model.output, outputs)

    def predict_raw(self, data: Any, n_jobs: int | None = None) -> Any:
        return shapes.squeezed(self._run(data, self._single_row(data), RAW, n_jobs))

    def _single_row(self, data: Any) -> tuple[Calls, bytes] | None:
        kind = type(data)
        if kind is np.ndarray:
            if data.ndim == 2:
                return None
            if data.shape == self._row_shape and (calls := self._direct.get(data.dtype)):
                return calls, data.tobytes()
            is_flat = data.ndim == 1
        elif kind is dict or isinstance(data, Mapping):
            return self._on_doubles, self._packed(data)
        elif isinstance(data, pd.Series):
            return self._on_doubles, self._bound(data.to_frame().T).astype(np.float64).tobytes()
        else:
            is_flat = kind in (list, tuple) and bool(data) and pd.api.types.is_scalar(data[0])
        if not is_flat:
            return None
        rows = data[None] if kind is np.ndarray else [data]
        return self._on_doubles, self._bound(rows).astype(np.float64).tobytes()

    def _bound(self, data: Any) -> Array:
        is_direct = (
            type(data) is np.ndarray
            and data.shape[1:] == self._row_shape
            and data.dtype in self._direct
        )
        return data if is_direct else inputs.bind(self.model.features, data, self.model.positional)

    def _run(
        self, data: Any, row: tuple[Calls, bytes] | None, wanted: int, n_jobs: int | None
    ) -> Array:
        if row:
            results = self._native.run_row(*row, wanted)
            is_answered = not self._may_refuse or _is_answer(results[0], wanted)
        else:
            rows = self._bound(data)
            results = self._native.run(rows, wanted, n_jobs)
            is_answered = not self._may_refuse or _is_answer(results[:, 0].min(initial=0), wanted)
        if not is_answered:
            if row:
                rows = np.frombuffer(
                    row[1], np.float64 if row[0] is self._on_doubles else np.float32
                )[None]
            inputs.check_accepted(self.model.features, inputs.encode(self.model.features, rows))
        return results


def _is_answer(number: float, wanted: int) -> bool:
    return number >= 0 if wanted == CLASSES else number == number
