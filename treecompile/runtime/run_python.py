"""Executes generated Python and calls it on each row, by name and by position in turn."""

import platform
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from treecompile.emit_options import EmitOptions
from treecompile.ir import Model
from treecompile.ir.arrays import Array, Floats
from treecompile.runtime.answers import Answers, CodeFailed, Run, class_indices
from treecompile.runtime.explanations import check_explanations


def run_python(
    files: Mapping[str, str], options: EmitOptions, model: Model, columns: Sequence[Array]
) -> Run:
    rows: list[Any] = list(zip(*(column.tolist() for column in columns), strict=True))
    names = model.feature_names
    rows[::2] = [dict(zip(names, row, strict=True)) for row in rows[::2]]
    file_name = f"{options.name}.py"
    module: dict[str, Any] = {"__name__": options.name}
    try:
        exec(compile(files[file_name], file_name, "exec"), module)
        answers = _answers(module, model, rows)
        if explain := module.get("explain"):
            check_explanations(model, columns, lambda at: np.array([explain(rows[r]) for r in at]))
    except CodeFailed:
        raise
    except Exception as error:  # edited code may raise anything
        raise CodeFailed(f"The code raised {type(error).__name__}: {error}") from error
    return Run(f"run in Python {platform.python_version()}", [answers])


def _answers(module: dict[str, Any], model: Model, rows: list[Any]) -> Answers:
    output = model.output
    predictions = _results(module["predict"], rows)
    raw = _numbers(_results(module["predict_raw"], rows), output.n_raw) if output.has_link else None
    if not output.is_classifier:
        return Answers("predict", _numbers(predictions, output.n_outputs), raw)
    labels = [p if isinstance(p, list) else [p] * len(output.targets) for p in predictions]
    probabilities = _results(module["predict_proba"], rows)
    if len(output.targets) > 1:
        probabilities = [each and [p for target in each for p in target] for each in probabilities]
    outputs = _numbers(probabilities, output.n_outputs)
    return Answers("predict", outputs, raw, class_indices(output, labels))


def _results(function: Callable[[Any], Any], rows: list[Any]) -> list[Any]:
    results = []
    for row in rows:
        try:
            results.append(function(row))
        except ValueError:
            results.append(None)
    return results


def _numbers(results: list[Any], width: int) -> Floats:
    numbers = np.full((len(results), width), np.nan)
    answered = [r for r, result in enumerate(results) if result is not None]
    numbers[answered] = np.reshape([results[r] for r in answered], (len(answered), width))
    return numbers
