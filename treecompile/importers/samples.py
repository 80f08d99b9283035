"""The user's sample: rows in a pandas frame, an array or a sparse matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from treecompile.containers import named_frame
from treecompile.containers.names import SAVED_INDEX
from treecompile.errors import TreecompileError, option, require
from treecompile.ir.arrays import Ints


def as_sample(given: Any) -> Any:
    """Bring rows in any container into one of the three that importers know."""
    if given is None or isinstance(given, pd.DataFrame):
        return given
    if is_sparse(given):
        return given.tocsr()
    if (frame := named_frame(given)) is not None:
        return frame
    require(
        len(getattr(given, "shape", ())) == 2,
        f"{option('sample')} takes a frame or an array of a few rows.",
    )
    return np.asanyarray(given)


def is_sparse(sample: Any) -> bool:
    return hasattr(sample, "tocsr")


def rows_at(sample: Any, positions: Ints) -> Any:
    return sample.iloc[positions] if isinstance(sample, pd.DataFrame) else sample[positions]


def headings(sample: Any) -> list[str]:
    """List the names of a frame's columns, but for an index that pandas saved among them."""
    names = map(str, getattr(sample, "columns", ()))
    return [name for name in names if not SAVED_INDEX.fullmatch(name)]


def distinct_values(column: "pd.Series[Any]") -> list[Any]:
    """List the values of a column, each once, without the gaps."""
    try:
        return column.dropna().unique().tolist()
    except TypeError as error:  # a cell is a list or the like
        raise TreecompileError(
            f"The sample's column {column.name!r} holds neither text nor numbers: {error}."
        ) from None


def holds_words(column: "pd.Series[Any]") -> bool:
    """Tell whether a column has text that is more than the spelling of a number, such as 007."""
    if column.dtype.kind in "biuf":
        return False
    texts = [value for value in distinct_values(column) if isinstance(value, str)]
    return bool(pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce").isna().any())


def columns_named(sample: Any, names: Sequence[str]) -> dict[int, "pd.Series[Any]"]:
    """Find those of the named columns that a frame has, by their position in `names`."""
    if not isinstance(sample, pd.DataFrame):
        return {}
    by_name = {str(name): column for name, column in sample.items()}
    return {index: by_name[name] for index, name in enumerate(names) if name in by_name}


def feature_frame(sample: Any, names: Sequence[str]) -> pd.DataFrame | None:
    """Give the sample's column for each feature, with its dtype. None if it lacks any."""
    if not isinstance(sample, pd.DataFrame):
        if sample.shape[1] != len(names):
            return None
        return pd.DataFrame(sample.toarray() if is_sparse(sample) else sample, columns=list(names))
    columns = columns_named(sample, names)
    if len(columns) < len(names):
        return None
    return pd.DataFrame(
        {names[at]: column.reset_index(drop=True) for at, column in columns.items()}
    )
