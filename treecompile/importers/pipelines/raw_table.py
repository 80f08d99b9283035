"""The raw columns of a pipeline: their names and dtypes, and rows in the form that it takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from treecompile.containers import as_array, converted_frame
from treecompile.errors import listing, require
from treecompile.importers.hints import Hints
from treecompile.importers.pipelines.columns import Block, Column, Dtype
from treecompile.importers.pipelines.structure import through
from treecompile.importers.pipelines.trials import cells_of, transformed
from treecompile.ir.arrays import Array


@dataclass(frozen=True)
class RawTable:
    steps: Sequence[Any]
    names: list[str]
    positional: bool
    fitted_names: Array | None
    is_sparse: bool
    sample: pd.DataFrame | None  # with a column for each name, in order
    dtypes: list[Dtype]

    @staticmethod
    def of(steps: Sequence[Any], first_fitted: Any, hints: Hints) -> "RawTable":
        own = getattr(first_fitted, "feature_names_in_", None)
        names, positional = hints.names(own, first_fitted.n_features_in_)
        sample = None if hints.sample is None else _aligned(hints.sample, names, own)
        if hints.input_dtype is not None or sample is None:
            dtypes = [np.dtype(hints.input_dtype)] * len(names)
        else:
            dtypes = [np.dtype(d.type if d.kind in "biuf" else float) for d in sample.dtypes]
        is_sparse = hints.sparse or sparse.issparse(hints.sample)
        table = RawTable(steps, names, positional, own, is_sparse, sample, dtypes)
        table._check_integers()
        return table

    @cached_property
    def float_dtypes(self) -> list[Dtype]:
        """What each column is computed in. Small integers follow float32 where there is any."""
        narrowest = np.float32 if np.dtype(np.float32) in self.dtypes else np.float64
        return [np.result_type(dtype, narrowest) for dtype in self.dtypes]

    def follow(self, dtypes: Sequence[Dtype]) -> tuple[list[Column], Block]:
        """The raw columns, and what the steps make of them if they have these dtypes."""
        roots = [Column.root(raw, dtype) for raw, dtype in enumerate(dtypes)]
        return roots, through(self.steps, Block(roots, self.is_sparse))

    def as_input(self, frame: pd.DataFrame) -> Any:
        if self.is_sparse:
            return sparse.csr_matrix(frame.to_numpy())
        if self.fitted_names is None:
            return frame.to_numpy()
        return frame.set_axis(self.fitted_names, axis=1)

    def transform(self, frame: pd.DataFrame) -> Any:
        data = self.as_input(frame)
        for step in self.steps:
            data = transformed(step, data)
        return data

    def _check_integers(self) -> None:
        """Folding tries fractions, so floats must be able to stand in for the narrow dtypes."""
        narrow = [raw for raw, dtype in enumerate(self.dtypes) if dtype.itemsize < 4]
        if self.sample is None or not narrow:
            return
        widened = self.sample.astype({raw: self.float_dtypes[raw] for raw in narrow})
        own, ours = (pd.DataFrame(cells_of(self.transform(f))) for f in (self.sample, widened))
        require(
            own.equals(ours),
            f"The pipeline computes {listing(self.names[raw] for raw in narrow)} at a precision "
            "that cannot be reproduced. Give it those columns as int64 or float64.",
        )


def _aligned(sample: Any, names: list[str], own: Array | None) -> pd.DataFrame:
    """Columns that the pipeline drops may be absent, and come back as missing."""
    if hasattr(sample, "columns"):
        frame = sample if isinstance(sample, pd.DataFrame) else converted_frame(sample)
        frame = frame.rename(columns=str)
        for headings in (names, [] if own is None else own.tolist()):
            if frame.columns.is_unique and frame.columns.isin(headings).any():
                return frame.reindex(columns=headings).set_axis(range(len(names)), axis=1)
    else:
        frame = pd.DataFrame(sample.toarray() if sparse.issparse(sample) else as_array(sample))
    require(
        frame.shape[1] == len(names),
        f"The sample has {frame.shape[1]} columns, but the pipeline takes {listing(names)}.",
    )
    return frame.set_axis(range(len(names)), axis=1)
