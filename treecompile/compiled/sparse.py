"""Large sparse matrices, at a cost that follows their stored entries and not their width.

The model's own C looks at every column that could refuse a value. So the stored entries are checked
here, and a second build, of the same trees over just the columns that they test, gives the answers.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from treecompile.compiled.native import Native
from treecompile.containers.arrays import dense_blocks
from treecompile.errors import TreecompileError
from treecompile.ir import LEAF, Feature, Model
from treecompile.ir.arrays import Array
from treecompile.targets.c.options import COptions

_CELLS_WORTH_A_BUILD = 2**22
_WIDEST_WITHOUT_A_BUILD = 2**14  # past this, a dense block holds too few rows for the kernel


class SparseScorer:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._native: Native | None = None
        self._has_tried_to_build = False

    def run(self, matrix: Any, wanted: int, n_jobs: int | None) -> Array | None:
        """Give the results, or None to leave this matrix, and any refusal, to the general way."""
        model = self._model
        if len(matrix.shape) != 2 or matrix.shape[1] != len(model.features):
            return None
        if not self._has_tried_to_build and np.prod(matrix.shape) >= _CELLS_WORTH_A_BUILD:
            self._has_tried_to_build = True
            if self._gains_by_a_build():
                with suppress(TreecompileError):  # a worker may have no compiler
                    self._native = Native(self._narrowed, COptions())
        if self._native is None:
            return None
        matrix = matrix.tocsr()
        absent = model.binder.absent_entries(matrix)
        if not (self._accepts(matrix.data, matrix.indices) and self._accepts(absent, slice(None))):
            return None
        used, n_rows = model.forest.used_features, self._narrowed.binder.block_height(n_jobs)
        blocks = dense_blocks(matrix, absent, n_rows, used)
        return np.concatenate([self._native.run_data(rows, wanted, n_jobs) for rows in blocks])

    def _gains_by_a_build(self) -> bool:
        model = self._model
        if model.derived or model.forest.linear or model.is_category.any():
            return False
        is_wide = len(model.features) > _WIDEST_WITHOUT_A_BUILD
        may_refuse = any(feature.refuses_any for feature in model.features)
        return bool(model.forest.used_features) and (is_wide or may_refuse)

    @cached_property
    def _narrowed(self) -> Model:
        """The same trees over just the features that they test, which refuse nothing."""
        model, used = self._model, self._model.forest.used_features
        tested = model.forest.feature
        forest = replace(
            model.forest, feature=np.where(tested == LEAF, LEAF, np.searchsorted(used, tested))
        )
        features = tuple(Feature(model.features[index].name) for index in used)
        return replace(model, features=features, forest=forest)

    @cached_property
    def _refusals(self) -> tuple[Array, Array, Array]:
        """For each feature, its lowest and highest number, and whether it refuses missing."""
        lows, highs = np.array([feature.limits for feature in self._model.features]).T
        return lows, highs, np.array([feature.refuses_missing for feature in self._model.features])

    def _accepts(self, values: Array, columns: Array | slice) -> bool:
        lows, highs, refuses_missing = self._refusals
        if not len(values) or lows.max() <= values.min() <= values.max() <= highs.min():
            return True
        is_refused = (values < lows[columns]) | (values > highs[columns])
        return not (is_refused | (np.isnan(values) & refuses_missing[columns])).any()
