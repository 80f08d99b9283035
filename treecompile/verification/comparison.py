"""Where answers differ from the in-memory model's."""

from dataclasses import dataclass

import numpy as np

from treecompile.ir import Model, Output
from treecompile.ir.arrays import Array, Bools, Floats
from treecompile.ir.predicting.inputs import refused_cells
from treecompile.ir.predicting.reference import raw_scores
from treecompile.targets.running import REFUSED, Answers

# Sums must match bit for bit. Only a link may differ, as each engine has its own `exp`.
_LINK_TOLERANCES: dict[type, float] = {np.float64: 1e-12, np.float32: 1e-5}


@dataclass(frozen=True)
class Difference:
    row: int
    n_rows: int  # how many differ
    expected: str
    got: str


def reference_answers(model: Model, encoded: Floats, sum_dtype: type = np.float64) -> Answers:
    output = model.output
    raw = raw_scores(model.forest, output, encoded, sum_dtype)
    refused = refused_cells(model.columns, encoded).any(axis=1, keepdims=True)
    classes = (
        np.where(refused, REFUSED, output.class_indices(raw)) if output.is_classifier else None
    )
    outputs = np.where(refused, np.nan, output.outputs(raw))
    return Answers("the model", outputs, np.where(refused, np.nan, raw), classes)


def output_tolerance(output: Output, sum_dtype: type = np.float64) -> float:
    return _LINK_TOLERANCES[sum_dtype] if output.has_link else 0.0


def first_difference(
    output: Output, expected: Answers, got: Answers, sum_dtype: type
) -> Difference | None:
    tolerances = {"classes": 0.0, "raw": 0.0, "outputs": output_tolerance(output, sum_dtype)}
    for field, tolerance in tolerances.items():
        wanted, given = getattr(expected, field), getattr(got, field)
        if given is None:
            continue
        if field == "outputs":
            with np.errstate(over="ignore"):
                wanted = wanted.astype(sum_dtype)
        if got.only_output is not None:
            wanted = wanted[:, [got.only_output]]
        if field == "classes":  # some entry points give only the first target's
            wanted = wanted[:, : given.shape[-1]]
        if given.shape != wanted.shape:
            return Difference(0, len(wanted), f"shape {wanted.shape}", f"shape {given.shape}")
        wrong = np.flatnonzero(~agree(wanted, given, tolerance).all(axis=1))
        if wrong.size:
            shown = [_shown(output, field, answers[wrong[0]]) for answers in (wanted, given)]
            return Difference(int(wrong[0]), len(wrong), *shown)
    return None


def agree(wanted: Array, given: Array, tolerance: float) -> Bools:
    return np.isclose(given, wanted, rtol=tolerance, atol=tolerance, equal_nan=True)


def _shown(output: Output, field: str, row: Array) -> str:
    values = row.tolist()
    if field == "classes":
        values = [
            target.classes[index] if 0 <= index < len(target.classes) else None
            for target, index in zip(output.targets, values, strict=False)
        ]
    return repr(values[0] if len(values) == 1 else values)
