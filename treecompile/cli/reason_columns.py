"""The columns that `predict --reasons` adds."""

from math import isnan
from typing import Any

import numpy as np
import pyarrow as pa

from treecompile.compiled.reasons import NO_REASON, Reasoner
from treecompile.errors import require
from treecompile.formatting import number
from treecompile.ir import Model


def reason_names(model: Model, most: int) -> list[str]:
    """Name three columns for each reason of each target: its name, value and SHAP value."""
    targets = model.output.targets
    suffixes = [f"_{target.name}" if len(targets) > 1 else "" for target in targets]
    return [
        f"reason{suffix}_{rank}{part}"
        for suffix in suffixes
        for rank in range(1, min(most, len(model.columns)) + 1)
        for part in ("", "_value", "_shap")
    ]


class ReasonColumns:
    """Fills the columns that `reason_names` lists."""

    def __init__(self, model: Model, most: int, toward: str | None) -> None:
        require(most or toward is None, "--toward chooses among reasons. Add --reasons N.")
        self._most, self._toward = min(most, len(model.columns)), toward
        self._n_targets = len(model.output.targets)
        self._names = pa.array([column.name for column in model.columns])
        self._reasoner = Reasoner.built(model) if most else None

    def of(self, rows: Any) -> list[Any]:
        """Give the columns for some rows. They are empty where a row has no more reasons."""
        if self._reasoner is None:
            return []
        arrays = []
        for target in range(self._n_targets):
            blocks = list(self._reasoner.blocks(rows, self._most, self._toward, target))
            for rank in range(self._most):
                columns = np.concatenate([block.columns[:, rank] for block in blocks])
                shap = np.concatenate([block.shap[:, rank] for block in blocks])
                texts = [_text(value) for block in blocks for value in block.values[:, rank]]
                is_absent = columns == NO_REASON
                codes = pa.array(columns, pa.int32(), mask=is_absent)
                arrays += [
                    pa.DictionaryArray.from_arrays(codes, self._names),
                    pa.array(texts, pa.string()),
                    pa.array(shap, mask=is_absent),
                ]
        return arrays


def _text(value: Any) -> str | None:
    """Spell a value, since one column holds those of features of every kind."""
    if isinstance(value, float):
        return None if isnan(value) else number(value)
    return None if value is None else str(value)
