"""An import is compared with the object that it came from, so no new release can fool us."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError
from treecompile.importers.source import Source
from treecompile.ir import Model, Output
from treecompile.ir.arrays import Array, Bools, Floats
from treecompile.ir.inputs import refused_cells
from treecompile.ir.reference import raw_scores
from treecompile.probing import make_probes, raw_columns

_ABOUT_N_ROWS = 2000
_FLOAT64_ROUNDING = 1e-11


def checked_model(source: Source, about_n_rows: int = _ABOUT_N_ROWS) -> Model:
    model = source.model
    encoded = _in_own_dtypes(model, make_probes(model, about_n_rows).encoded)
    encoded = encoded[~refused_cells(model.features, encoded).any(axis=1)]
    if source.comparable is not None:
        encoded = encoded[source.comparable(encoded)]
    columns = [pd.Series(cells, dtype=cells.dtype) for cells in raw_columns(model, encoded)]
    frame = pd.DataFrame(dict(zip(model.feature_names, columns, strict=True)))
    raw = raw_scores(model.forest, model.output, encoded)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # probe rows are odd on purpose
            data = source.to_input(frame)
            outputs = np.reshape(source.outputs(data), (len(raw), model.output.n_outputs))
            classes = source.class_indices and np.reshape(
                source.class_indices(data), (len(raw), -1)
            )
    except Exception as error:  # the library may raise anything
        raise _refusal(
            source, f"it raised {type(error).__name__} on probe rows ({error})"
        ) from error
    wrong = np.flatnonzero(~_agrees(source, raw, outputs, classes))
    if wrong.size:
        row = wrong[0]
        raise _refusal(
            source,
            f"the two differ on {len(wrong):,} of {len(raw):,} probe rows. For "
            f"{frame.iloc[row].to_dict()} it gives {outputs[row].tolist()}, and we give "
            f"{model.output.outputs(raw)[row].tolist()}",
        )
    return replace(
        model,
        is_imported=True,
        provenance=f"The model equals {source.library} on {len(raw):,} probe rows.",
    )


def _refusal(source: Source, problem: str) -> TreecompileError:
    return TreecompileError(
        f"This {source.model.origin} cannot be reproduced exactly. It was compared with "
        f"{source.library}, and {problem}."
    )


def _in_own_dtypes(model: Model, encoded: Floats) -> Floats:
    """Values that each feature's dtype can hold. A cut and its neighbour still fall either side."""
    for feature, column in zip(model.features, encoded.T, strict=True):
        dtype = np.dtype(feature.dtype)
        if not feature.is_category and dtype != np.float64:
            with np.errstate(over="ignore"):
                column[:] = column.astype(np.result_type(dtype, np.float32))
    return encoded


def _agrees(source: Source, raw: Floats, outputs: Floats, classes: Array | None) -> Bools:
    output = source.model.output
    slack = source.rounding + _FLOAT64_ROUNDING * (1 + np.abs(raw).max(axis=1, keepdims=True))
    # Nudge each score in turn, to see what the library's rounding could make of each answer.
    ours, allowed = output.outputs(raw), np.zeros(outputs.shape)
    is_possible = np.zeros((len(raw), len(output.targets)), bool)
    for direction in np.eye(output.n_raw):
        nudged = [raw + sign * 2 * slack * direction for sign in (-1, 1)]
        with np.errstate(invalid="ignore"):
            allowed += np.fmax(*(np.abs(output.outputs(each) - ours) for each in nudged))
        for each in nudged if classes is not None else ():
            is_possible |= output.class_indices(each) == classes
    precision = 1e-6 if source.rounding else _FLOAT64_ROUNDING
    with np.errstate(over="ignore", invalid="ignore"):
        overflowed = np.isinf(outputs) & (ours.astype(np.float32) == outputs)
        is_close = np.abs(outputs - ours) <= allowed + precision * np.maximum(
            np.abs(ours), 1e-3 + output.is_classifier
        )
    agrees = (is_close | overflowed).all(axis=1)
    if classes is None:
        return agrees
    # A library that adds as we do must also break exact ties as we do.
    is_excused = is_possible & (source.rounding > 0 or ~_is_tied(output, raw))
    return agrees & ((output.class_indices(raw) == classes) | is_excused).all(axis=1)


def _is_tied(output: Output, raw: Floats) -> Bools:
    """Where the least change to a raw score would change the label."""
    labels, tied = output.class_indices(raw), np.zeros((len(raw), len(output.targets)), bool)
    for score in range(output.n_raw):
        for limit in (-np.inf, np.inf):
            moved = raw.copy()
            moved[:, score] = np.nextafter(raw[:, score], limit)
            tied |= output.class_indices(moved) != labels
    return tied
