"""Whatever the user has, as a Model."""

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError, listing, require
from treecompile.importers import files
from treecompile.importers.hints import Hints
from treecompile.importers.objects import source_of
from treecompile.importers.samples import as_sample, is_sparse
from treecompile.importers.self_check import checked_model
from treecompile.importers.unpacking import content_of
from treecompile.ir import Label, Model
from treecompile.ir.edits.threshold import with_threshold
from treecompile.train import Estimator

_DTYPES = {
    spelling: np.dtype(kind).name
    for kind in (np.float32, np.float64)
    for spelling in (kind, np.dtype(kind), np.dtype(kind).name)
}


@np.errstate(under="ignore")  # neighbours of zero are tiny on purpose
def load(
    source: object,
    *,
    sample: Any = None,
    input_dtype: Any = None,
    feature_names: Sequence[str] | None = None,
    categories: Mapping[str, Sequence[Label]] | None = None,
    classes: Sequence[Label] | None = None,
    missing: float | None = None,
    sparse: bool = False,
    threshold: float | None = None,
    positive_class: Label | None = None,
    trust_pickle: bool = False,
) -> Model:
    """A model from our estimators, another library's model or pipeline, or the path of a file.

    `sample` is a few rows that give column names, dtypes and category names. `feature_names`,
    `categories`, `classes`, `missing` and `sparse` supply what a file or object does not hold.
    With `threshold`, `positive_class` wins when its probability is at least that.
    """
    dtype = _DTYPES.get(input_dtype)
    require(
        dtype or input_dtype is None, f"input_dtype is float32 or float64, not {input_dtype!r}."
    )
    sample = as_sample(sample)
    sparse = sparse or is_sparse(sample)
    require(isinstance(categories, Mapping | None), "categories maps each column to its names.")
    hints = Hints(feature_names, categories or {}, classes, missing, sample, dtype, sparse)
    if isinstance(source, str | os.PathLike):
        model = _open(Path(source), hints, trust_pickle)
    else:
        model = _convert(source, hints)
    strays = sorted(hints.categories.keys() - model.feature_names, key=str)
    require(not strays, f"Categories were given for {listing(strays)}, which is no feature.")
    require(classes is None or model.classes, "Classes were given, but this is no classifier.")
    if threshold is None:
        require(positive_class is None, "--positive-class needs --threshold.")
        return model
    return with_threshold(model, threshold, positive_class)


def _convert(source: object, hints: Hints) -> Model:
    if not isinstance(source, Model | Estimator):
        return checked_model(source_of(source, hints), source, hints)
    return hints.applied_to_own(source if isinstance(source, Model) else source.fitted_model())


def _open(path: Path, hints: Hints, trust_pickle: bool) -> Model:
    content = content_of(path)
    if not files.is_pickle(content):
        return files.model_in_file(content, str(path), hints)
    require(
        trust_pickle,
        f"{path} looks like a pickle or joblib file, and opening one runs whatever code is in it. "
        "If you trust where it came from, pass --trust-pickle (trust_pickle=True in Python).",
    )
    return _convert(_unpickled(content, path), hints)


def _unpickled(content: bytes, path: Path) -> object:
    import joblib  # slow to import, and rarely needed

    try:
        return joblib.load(io.BytesIO(content))
    except ModuleNotFoundError as error:
        raise TreecompileError(
            f"Opening {path} needs {error.name}, which is not installed."
        ) from error
    except Exception as error:  # a pickle can raise anything
        raise TreecompileError(f"Cannot open {path}: {type(error).__name__}: {error}.") from error
