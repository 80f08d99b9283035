"""Whatever the user has, as a Model."""

import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError, listing, option, require
from treecompile.importers import assumptions, files
from treecompile.importers.hints import Hints
from treecompile.importers.objects import source_of
from treecompile.importers.samples import as_sample, is_sparse
from treecompile.importers.self_check import checked_import
from treecompile.importers.unknown import with_unknown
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
    rounds: int | str | None = None,
    unknown: str | None = None,
    threshold: float | None = None,
    positive_class: Label | None = None,
    trust_pickle: bool = False,
) -> Model:
    """Load one of our estimators, another library's model or pipeline, or the path of a file.

    `sample` is a few rows that give column names, dtypes and category names. `feature_names`,
    `categories`, `classes`, `missing` and `sparse` supply what a file or object does not hold.
    `rounds` is "best", "all" or how many boosting rounds to keep. A category that the model does
    not know gets no answer with `unknown="error"`, and that of a gap with `unknown="missing"`.
    With `threshold`, `positive_class` wins when its probability is at least that.
    """
    dtype = _DTYPES.get(input_dtype)
    require(
        dtype or input_dtype is None, f"input_dtype is float32 or float64, not {input_dtype!r}."
    )
    sample = as_sample(sample)
    sparse = sparse or is_sparse(sample)
    require(isinstance(categories, Mapping | None), "categories maps each column to its names.")
    _check_rounds(rounds)
    require(unknown in (None, "missing", "error"), f"unknown is missing or error, not {unknown!r}.")
    hints = Hints(
        feature_names, categories or {}, classes, missing, sample, dtype, sparse, rounds, unknown
    )
    if isinstance(source, str | os.PathLike):
        model = _open(Path(source), hints, trust_pickle)
    else:
        model = _convert(source, hints)
    strays = sorted(hints.categories.keys() - model.feature_names, key=str)
    require(not strays, f"Categories were given for {listing(strays)}, which is no feature.")
    require(classes is None or model.classes, "Classes were given, but this is no classifier.")
    model = with_unknown(_with_position_assumed(model), unknown)
    if threshold is None:
        require(positive_class is None, f"{option('positive_class')} needs {option('threshold')}.")
        return model
    return with_threshold(model, threshold, positive_class)


def _check_rounds(rounds: object) -> None:
    is_count = isinstance(rounds, Integral) and not isinstance(rounds, bool) and int(rounds) > 0
    require(
        is_count or rounds in (None, "best", "all"),
        f"{option('rounds')} takes best, all or a number from 1 up, not {rounds!r}.",
    )


def _with_position_assumed(model: Model) -> Model:
    """Note that an import has no column names, which any importer may find."""
    if not (model.is_imported and model.positional) or assumptions.BY_POSITION in model.assumptions:
        return model
    return replace(model, assumptions=(assumptions.BY_POSITION, *model.assumptions))


def _convert(source: object, hints: Hints) -> Model:
    if not isinstance(source, Model | Estimator):
        return checked_import(source, hints, source_of)
    return hints.applied_to_own(source if isinstance(source, Model) else source.fitted_model())


def _open(path: Path, hints: Hints, trust_pickle: bool) -> Model:
    content = content_of(path)
    if not files.is_pickle(content):
        return files.model_in_file(content, str(path), hints)
    require(
        trust_pickle,
        f"{path} looks like a pickle or joblib file, and opening one runs whatever code is in it. "
        f"If you trust where it came from, pass {option('trust_pickle', True)}.",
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
