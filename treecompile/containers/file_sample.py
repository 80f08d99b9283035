"""The rows of a file that stands in for the user's own frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class FileSample:
    """Its columns have the dtypes that pandas would read, which need not be those of training."""

    frame: pd.DataFrame
    is_typed: bool  # a schema gave the dtypes. Even so, no column has a category dtype
    # Arrow's text of each column that only its spelling made numbers or booleans.
    spellings: Mapping[str, Any]

    def as_text(self, name: str) -> "pd.Series[Any]":
        """Read one of the columns in `spellings` as text after all."""
        cells = pd.Series(self.spellings[name].to_numpy(zero_copy_only=False), dtype=object)
        return cells.str.strip().where(self.frame[name].notna())
