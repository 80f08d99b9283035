"""A model that predicts through its generated C."""

from typing import Any

import numpy as np

from treecompile.backends import emit_files
from treecompile.emit_options import EmitOptions
from treecompile.ir import Model, inputs, shapes
from treecompile.ir.arrays import Array, Floats
from treecompile.runtime.library import Library, within_targets


class CompiledModel:
    """Takes what `Model` takes and gives the same answers. Threads may share one."""

    def __init__(self, model: Model, options: EmitOptions) -> None:
        self.model = model
        self.feature_names = model.feature_names
        self.classes = model.classes
        self._output = model.output
        self._may_refuse = any(feature.refuses_any for feature in model.features)
        self._library = Library(emit_files(model, "c", options), options.c_prefix)

    def __repr__(self) -> str:
        return f"<treecompile.CompiledModel: {self.model.origin}, {self.model.size}>"

    def predict(self, data: Any) -> Array:
        if not self._output.is_classifier:
            return shapes.squeezed(self._run(data, "out", self._output.n_outputs))
        classes = self._run(data, "classes", len(self._output.targets))
        return shapes.labels(self._output, within_targets(self._output, classes))

    def predict_proba(self, data: Any) -> Floats | list[Floats]:
        return shapes.probabilities(self._output, self._run(data, "out", self._output.n_outputs))

    def predict_raw(self, data: Any) -> Floats:
        return shapes.squeezed(self._run(data, "raw", self._output.n_raw))

    def _run(self, data: Any, result_name: str, width: int) -> Array:
        features = self.model.features
        rows = inputs.bind(features, data, self.model.positional)
        is_classes = result_name == "classes"
        result: Array = np.empty((len(rows), width), np.intc if is_classes else np.float64)
        self._library.predict_rows(rows, **{result_name: result})
        if self._may_refuse and (result < 0 if is_classes else np.isnan(result)).any():
            inputs.check_accepted(features, inputs.encode(features, rows))
        return result
