"""Raw rows in the form in which a user hands them to XGBoost or LightGBM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from treecompile.importers import samples
from treecompile.ir import Label
from treecompile.ir.arrays import Floats


@dataclass(frozen=True)
class LibraryRows:
    """Each mapping is by the position of a column. None of them comes from the imported model."""

    names: Sequence[str]  # of the features
    headings: Sequence[str] | None  # the library's own names for them, if it has any
    categories: Mapping[int, "pd.Index[Any]"]  # columns whose names the library looks up itself
    codes: Mapping[int, Sequence[Label]]  # columns that the user turns into codes, by these lists
    sparse: bool
    unknown_is_missing: bool = False  # or else a name outside its list takes the next code

    def from_columns(self, frame: pd.DataFrame) -> Any:
        """Turn a frame with a column for each feature into what the library takes."""
        columns = [self._column(index, column) for index, (_, column) in enumerate(frame.items())]
        table = pd.DataFrame(dict(enumerate(columns)))
        if self.sparse and not self.categories:
            from scipy.sparse import csr_matrix  # both libraries depend on it

            return csr_matrix(table.to_numpy(np.float64))
        if self.headings is None:
            return table if self.categories else table.to_numpy(np.float64)
        return table.set_axis(list(self.headings), axis=1)

    def from_sample(self, rows: Any) -> Any:
        """Change a sample no more than the library needs: its arrays not at all."""
        if not isinstance(rows, pd.DataFrame) and rows.dtype.kind in "biuf":
            return rows
        frame = samples.feature_frame(rows, self.names)
        assert frame is not None
        return self.from_columns(frame)

    def _column(self, index: int, column: "pd.Series[Any]") -> Any:
        if index in self.categories:
            return as_categorical(column, self.categories[index])
        if index in self.codes:
            return self._as_codes(self.codes[index], column)
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            return column.to_numpy()
        return column.astype(object).to_numpy(np.float64, na_value=np.nan)

    def _as_codes(self, known: Sequence[Label], column: "pd.Series[Any]") -> Floats:
        positions = _positions(known, column)
        codes = np.where(
            positions < 0, np.nan if self.unknown_is_missing else len(known), positions
        )
        return np.where(column.isna(), np.nan, codes)


def as_categorical(column: "pd.Series[Any]", known: "pd.Index[Any]") -> pd.Categorical:
    """Give a column the `known` names in reverse, so that the library has to look each one up."""
    backwards = known[::-1].copy(deep=True)  # XGBoost ignores strides
    return pd.Categorical.from_codes(_positions(backwards.tolist(), column), backwards)


def _positions(known: Sequence[Label], column: "pd.Series[Any]") -> Any:
    """Find each cell among the known names, or give -1. True, 1 and 1.0 are one name."""
    position_of = {name: position for position, name in enumerate(known)}
    return np.array([position_of.get(cell, -1) for cell in column.tolist()], np.int64)
