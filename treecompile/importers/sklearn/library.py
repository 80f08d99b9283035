"""Asks scikit-learn itself what it refuses, and gives it rows for the check at load."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from scipy.sparse import csr_matrix

from treecompile.importers.hints import Hints
from treecompile.importers.source import Source
from treecompile.ir import Feature, Forest, Model, Output

_REORDERED_SUM = 1e-13  # parallel jobs add the trees in another order


def make_source(
    estimator: Any, hints: Hints, features: Sequence[Feature], forest: Forest, output: Output
) -> Source:
    _, positional = input_names(estimator, hints)
    origin = f"scikit-learn {type(estimator).__name__}"
    return Source(
        Model(tuple(features), forest, output, origin, positional),
        f"scikit-learn {sklearn.__version__}",
        to_input=partial(_as_input, estimator, hints),
        rounding=0.0 if getattr(estimator, "n_jobs", None) in (None, 1) else _REORDERED_SUM,
    )


def input_names(estimator: Any, hints: Hints) -> tuple[list[str], bool]:
    return hints.names(getattr(estimator, "feature_names_in_", None), estimator.n_features_in_)


def classes_by_output(estimator: Any) -> list[Any]:
    classes = estimator.classes_
    return classes if isinstance(classes, list) else [classes]


def refuses(estimator: Any, hints: Hints, value: float) -> bool:
    """Tell whether it raises on a row of this value, as its release and its settings decide."""
    row = pd.DataFrame(np.full((1, estimator.n_features_in_), value))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            estimator.predict(_as_input(estimator, hints, row))
    except ValueError:
        return True
    return False


def _as_input(estimator: Any, hints: Hints, frame: pd.DataFrame) -> Any:
    if hints.sparse:
        return csr_matrix(frame.to_numpy())
    return frame.set_axis(getattr(estimator, "feature_names_in_", range(frame.shape[1])), axis=1)
