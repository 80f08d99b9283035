"""Whatever the user has, as a Model."""

import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from treecompile.containers.file_sample import FileSample
from treecompile.errors import TreecompileError, listing, option, require
from treecompile.importers import assumptions
from treecompile.importers.hints import Hints
from treecompile.importers.samples import as_sample, is_sparse
from treecompile.importers.saved import open_saved
from treecompile.importers.unknown import with_unknown
from treecompile.ir import Label, Model, Trained
from treecompile.ir.edits.threshold import with_threshold
from treecompile.ir.labels import plain_labels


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
    """Load one of our estimators, another library's model or pipeline, or a path to either.

    `sample` is a few rows that give column names, dtypes and category names. `feature_names`,
    `categories`, `classes`, `missing` and `sparse` supply what a file or object does not hold.
    `rounds` is "best", "all" or how many boosting rounds to keep. A category that the model does
    not know gets no answer with `unknown="error"`, and that of a gap with `unknown="missing"`.
    With `threshold`, `positive_class` wins when its probability is at least that.
    """
    _check_rounds(rounds)
    require(
        unknown in (None, "missing", "error"),
        f"{option('unknown')} takes missing or error, not {unknown!r}.",
    )
    require(
        isinstance(missing, Real | None), f"{option('missing')} takes a number, not {missing!r}."
    )
    sample_file = sample if isinstance(sample, FileSample) else None
    sample = as_sample(sample_file.frame if sample_file else sample)
    hints = Hints(
        feature_names=None if feature_names is None else _listed(feature_names, "feature_names"),
        categories=_lists_by_column(categories),
        classes=None if classes is None else _listed(classes, "classes"),
        missing=missing,
        sample=sample,
        sample_file=sample_file,
        input_dtype=_float_dtype(input_dtype),
        sparse=sparse or is_sparse(sample),
        rounds=rounds,
        unknown=unknown,
    )
    if isinstance(source, str | os.PathLike):
        model = open_saved(Path(source), hints, trust_pickle, _convert)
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


def _listed(values: Any, keyword: str) -> tuple[Any, ...]:
    """Give the plain values in a list, an array or an index. A set has no order, so is refused."""
    require(
        isinstance(values, Iterable) and not isinstance(values, set | frozenset),
        f"{option(keyword)} takes names in a list, in order, not {reprlib.repr(values)}.",
    )
    names = plain_labels(list(values))
    require(
        names and all(isinstance(name, Label) for name in names),
        f"{option(keyword)} takes text, numbers or booleans, not {reprlib.repr(list(names))}.",
    )
    return names


def _lists_by_column(categories: object) -> dict[str, tuple[Label, ...]]:
    if categories is None:
        return {}
    if not isinstance(categories, Mapping):
        raise TreecompileError(f"{option('categories')} maps each column to its names.")
    return {str(column): _listed(names, "categories") for column, names in categories.items()}


def _float_dtype(given: Any) -> str | None:
    if given is None:
        return None
    for name in "float32", "float64":
        if given is getattr(np, name) or str(given) == name:
            return name
    raise TreecompileError(f"{option('input_dtype')} takes float32 or float64, not {given!r}.")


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
    if isinstance(source, Model | Trained):
        return hints.applied_to_own(source if isinstance(source, Model) else source.fitted_model())
    # The importers are slow to import, and a model of our own needs none.
    from treecompile.importers.objects import source_of
    from treecompile.importers.self_check import checked_import

    return checked_import(source, hints, source_of)
