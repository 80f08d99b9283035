"""The check at load: an imported model is compared with the object that the user passed.

The object gets raw rows, in the form that its user would give, through its public methods. So it
applies its own category names and its own steps, and shares no mistake with the import.
"""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.containers.file_sample import FileSample
from treecompile.errors import TreecompileError, option, require
from treecompile.importers import samples
from treecompile.importers.agreement import agrees
from treecompile.importers.hints import Hints
from treecompile.importers.source import Importer, Source
from treecompile.ir import Feature, Model, Output
from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.ir.predicting.inputs import refused_cells
from treecompile.ir.predicting.reference import raw_scores
from treecompile.probing import make_probes, raw_columns, steady_rows

_ABOUT_N_PROBES = 2000
_LARGEST_WHOLE_PROBE = 1e15
_MOST_SAMPLE_ROWS, _MOST_SAMPLE_CELLS = 2000, 2**22


def checked_import(estimator: Any, hints: Hints, importer: Importer) -> Model:
    """Import a live object, and refuse the result unless the object answers as it does."""
    # An object's own methods answer with the rounds that it usually has, so those are checked.
    source = importer(estimator, replace(hints, rounds=None))
    require(
        hints.rounds in (None, "all") or source.takes_rounds,
        f"{option('rounds')} is for models of XGBoost, LightGBM and CatBoost.",
    )
    checked = checked_model(source, estimator, hints)
    if hints.rounds is None:
        return checked
    provenance = f"{checked.provenance} Its rounds were chosen after that."
    return replace(importer(estimator, hints).model, is_imported=True, provenance=provenance)


def checked_model(source: Source, estimator: Any, hints: Hints) -> Model:
    """Give the source's model if `estimator` answers as it does, and refuse it otherwise."""
    compared = f"{_check_probes(source, estimator):,} probe rows"
    file = hints.sample_file
    sample = hints.sample if file is None else _as_read_for(source.model, file)
    if n_sampled := _check_sample(source, estimator, sample):
        compared += f" and {n_sampled:,} of the sample"
    provenance = f"The model equals {source.library} on {compared}. {source.model.provenance}"
    return replace(source.model, is_imported=True, provenance=provenance.rstrip())


def _check_probes(source: Source, estimator: Any) -> int:
    """Compare on rows that are made to test each split, and count them."""
    model = source.model
    encoded = _in_own_dtypes(source, make_probes(model, _ABOUT_N_PROBES).encoded)
    encoded = encoded[_answerable(source, encoded)]
    if source.is_steady is not None:
        encoded = encoded[source.is_steady(encoded)]
    columns = [pd.Series(cells, dtype=cells.dtype) for cells in raw_columns(model, encoded)]
    frame = pd.DataFrame(dict(zip(model.feature_names, columns, strict=True)))
    _compare(source, estimator, "probe rows", frame, encoded)
    return len(frame)


def _as_read_for(model: Model, file: FileSample) -> pd.DataFrame:
    """Give a file's rows the types that it could not show, and that the model has found."""
    frame = file.frame.copy(deep=False)
    for feature in (each for each in model.features if each.name in frame):
        column = frame[feature.name]
        if feature.name in file.spellings and feature.is_text:
            column = file.as_text(feature.name)
        elif column.dtype.kind in "iuf" and feature.dtype == "float32":
            column = column.astype(np.float32)
        if feature.null == "None":
            column = column.astype(object).where(column.notna(), None)
        frame[feature.name] = column
    return frame


def _check_sample(source: Source, estimator: Any, sample: Any) -> int:
    """Compare on rows from all over the sample, if it has every feature, and count them."""
    model = source.model
    if sample is None or 0 in sample.shape:
        return 0
    n_rows, n_columns = sample.shape
    n_chosen = min(n_rows, _MOST_SAMPLE_ROWS, max(_MOST_SAMPLE_CELLS // n_columns, 1))
    rows = samples.rows_at(sample, np.linspace(0, n_rows - 1, n_chosen).astype(np.int64))
    frame = samples.feature_frame(rows, model.feature_names)
    if frame is None:
        return 0
    is_frame = isinstance(rows, pd.DataFrame)
    if is_frame and any(_is_retyped(f, frame[f.name]) for f in model.features):
        return 0
    # The dtypes of the sample are no obstacle, since the model was imported for them.
    lenient = replace(model, features=tuple(_any_dtype(feature) for feature in model.features))
    try:
        encoded = lenient.encode(frame if is_frame else frame.to_numpy())
    except TreecompileError as error:
        raise TreecompileError(f"The sample does not fit the model. {error}") from error
    kept = _answerable(source, encoded)
    if kept.size:
        frame, rows = frame.iloc[kept], samples.rows_at(rows, kept)
        _compare(source, estimator, "rows of the sample", frame, encoded[kept], rows)
    return len(kept)


def _is_retyped(feature: Feature, column: "pd.Series[Any]") -> bool:
    """Tell whether digits are text in the sample and numbers in the model, or the other way.

    A file cannot say which they are, so that is no fault of the sample.
    """
    if feature.is_text:
        return column.dtype.kind in "biuf"
    return pd.api.types.infer_dtype(column) == "string" and not samples.holds_words(column)


def _any_dtype(feature: Feature) -> Feature:
    return replace(feature, dtype_matters=False) if feature.dtype_matters else feature


def _answerable(source: Source, encoded: Floats) -> Ints:
    """Find the rows for which both the model and the library have an answer."""
    kept = np.flatnonzero(~refused_cells(source.model.columns, encoded).any(axis=1))
    if source.comparable is None or not kept.size:
        return kept
    return kept[source.comparable(encoded[kept])]


def _compare(
    source: Source,
    estimator: Any,
    what: str,
    frame: pd.DataFrame,
    encoded: Floats,
    sample_rows: Any = None,
) -> None:
    """Refuse the import unless the object gives `frame` the answers that we give `encoded`."""
    model = source.model
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # probe rows are odd on purpose
            data = _as_input(source, frame, sample_rows)
            outputs, classes = _answers(source, estimator, data, len(frame))
    except Exception as error:  # the library may raise anything
        cause = str(error).partition("\nStack trace")[0].strip()
        raise _refusal(source, f"it raised {type(error).__name__} on {what} ({cause})") from error
    raw = raw_scores(model.forest, model.output, encoded)
    outputs = model.output.outputs(raw) if outputs is None else outputs
    wrong = np.flatnonzero(~agrees(model.output, raw, outputs, classes, source.rounding))
    if wrong.size:
        row, labels = wrong[0], ""
        if classes is not None:
            ours = model.output.class_indices(raw)[row].tolist()
            labels = f". The positions of the classes are {classes[row].tolist()} and {ours}"
        raise _refusal(
            source,
            f"the two differ on {len(wrong):,} of {len(raw):,} {what}. For "
            f"{frame.iloc[row].to_dict()} it gives {outputs[row].tolist()}, and we give "
            f"{model.output.outputs(raw)[row].tolist()}{labels}",
        )


def _as_input(source: Source, frame: pd.DataFrame, sample_rows: Any) -> Any:
    if sample_rows is None:
        return source.to_input(frame)
    if source.from_sample is not None:
        return source.from_sample(sample_rows)
    plain = {f.name: _plain_column(f, frame[f.name]) for f in source.model.features}
    return source.to_input(pd.DataFrame(plain))


def _plain_column(feature: Feature, column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Give a column of the sample the form of a column of probes."""
    cells = column.astype(object).where(column.notna(), None)
    return cells if feature.is_text else cells.astype(np.float64)


def _answers(
    source: Source, estimator: Any, data: Any, n_rows: int
) -> tuple[Floats | None, Array | None]:
    """Ask the object for its outputs and, if it is a classifier, for its classes."""
    output, unread = source.model.output, data.copy()  # a pipeline's step may change its input
    if not source.has_outputs:
        predicted = None
    elif source.outputs is not None:
        predicted = source.outputs(estimator, data)
    elif output.is_classifier:
        predicted = estimator.predict_proba(data)
    else:
        predicted = estimator.predict(data)
    outputs = None if predicted is None else _as_outputs(predicted, output, n_rows)
    if not output.is_classifier:
        return outputs, None
    classes = (source.class_indices or _class_indices)(estimator, unread)
    return outputs, np.reshape(classes, (n_rows, len(output.targets)))


def _as_outputs(predicted: Any, output: Output, n_rows: int) -> Floats:
    """Lay a library's numbers out as ours, with a column for each class of each target."""
    tables = np.hstack(predicted) if isinstance(predicted, list) else predicted
    values = np.asarray(tables, np.float64).reshape(n_rows, -1)
    if output.is_classifier and output.n_outputs == 1:
        return values[:, :1]  # some libraries give two columns though they have seen one class
    if output.is_classifier and output.n_outputs == 2 * values.shape[1]:
        values = np.stack([1 - values, values], axis=2)  # they gave only each second class
    return values.reshape(n_rows, output.n_outputs)


def _class_indices(estimator: Any, data: Any) -> Array:
    """Find each predicted label among the classes of its target."""
    classes = estimator.classes_ if isinstance(estimator.classes_, list) else [estimator.classes_]
    labels = np.reshape(estimator.predict(data), (-1, len(classes)))
    pairs = zip(classes, labels.T, strict=True)
    return np.column_stack([pd.Index(own).get_indexer(pd.Index(given)) for own, given in pairs])


def _refusal(source: Source, problem: str) -> TreecompileError:
    return TreecompileError(
        f"This {source.model.origin} cannot be reproduced exactly. It was compared with "
        f"{source.library}, and {problem}."
    )


def _in_own_dtypes(source: Source, encoded: Floats) -> Floats:
    """Round values to each feature's dtype. A cut and its neighbour still fall either side."""
    model = source.model
    for feature, column in zip(model.features, encoded.T, strict=False):
        if feature.name in source.whole_features:  # down and up in turn, to reach both sides
            column[:] = column.clip(-_LARGEST_WHOLE_PROBE, _LARGEST_WHOLE_PROBE)
            column[::2], column[1::2] = np.floor(column[::2]), np.ceil(column[1::2])
        dtype = np.dtype(feature.dtype)
        if feature.kind == "number" and dtype != np.float64:
            with np.errstate(over="ignore"):
                column[:] = column.astype(np.result_type(dtype, np.float32))
    encoded = model.derive(encoded)
    return encoded[steady_rows(model, encoded)]
