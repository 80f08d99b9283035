"""An estimator's input columns."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.importers.hints import Hints
from treecompile.importers.sklearn.library import input_names, refuses
from treecompile.ir import Feature
from treecompile.ir.doubles import last_rounding_to
from treecompile.ir.feature import NO_LIMITS

_LARGEST_FINITE_AS_FLOAT32 = last_rounding_to(np.array([np.finfo(np.float32).max])).item()
_FLOAT32_LIMITS = (-_LARGEST_FINITE_AS_FLOAT32, _LARGEST_FINITE_AS_FLOAT32)


def number_features(estimator: Any, hints: Hints) -> list[Feature]:
    """Make features that take any number."""
    names, _ = input_names(estimator, hints)
    pairs = zip(names, _dtypes(names, hints), strict=True)
    return [Feature(name, dtype=dtype, sparse_absent="zero") for name, dtype in pairs]


def tree_features(
    estimator: Any, hints: Hints, checked: Container[int] | None = None
) -> list[Feature]:
    """Make features that refuse what the estimator does, in the `checked` columns or in all.

    Trees round their input to float32 before they look for infinities.
    """
    limits = _FLOAT32_LIMITS if refuses(estimator, hints, np.inf) else NO_LIMITS
    refuses_missing = refuses(estimator, hints, np.nan)
    return [
        replace(feature, limits=limits, refuses_missing=refuses_missing)
        if checked is None or index in checked
        else feature
        for index, feature in enumerate(number_features(estimator, hints))
    ]


def _dtypes(names: list[str], hints: Hints) -> list[str]:
    """Name each column's dtype, for the record only. No answer of an estimator depends on it."""
    sample = hints.sample
    if hints.input_dtype is not None:
        return [hints.input_dtype] * len(names)
    if isinstance(sample, pd.DataFrame):
        by_name = {str(name): dtype for name, dtype in sample.dtypes.items()}
        return [_numeric_name(by_name.get(name)) for name in names]
    return [_numeric_name(getattr(sample, "dtype", None))] * len(names)


def _numeric_name(dtype: Any) -> str:
    return np.dtype(dtype.type).name if getattr(dtype, "kind", "O") in "biuf" else "float64"
