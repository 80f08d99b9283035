"""Calls every function of generated C, as a user's program would."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from treecompile.emit_options import EmitOptions
from treecompile.ir import Model
from treecompile.ir.arrays import Array, Floats
from treecompile.runtime.answers import NO_SUCH_CLASS, Answers, CodeFailed, Run
from treecompile.runtime.compiler import compiler_command
from treecompile.runtime.library import Library, within_targets

_DIRT = 12345.0  # a result must not depend on what its buffer held


def run_c(
    files: Mapping[str, str], options: EmitOptions, model: Model, columns: Sequence[Array]
) -> Run:
    source = f"{options.name}.c"
    checked = {**files, source: files[source] + _size_check(model, options)}
    library, output = Library(checked, options.c_prefix), model.output
    rows = np.stack([_numbers(library, *pair) for pair in enumerate(columns)], axis=1)
    if output.is_classifier:
        _check_class_names(library, model)
    answers = [
        _in_batch(library, "predict_batch", rows, output.n_outputs),
        _in_batch(library, "predict_batch_f32", _as_float32(rows), output.n_outputs),
        _by_columns(library, model, rows),
        _one_at_a_time(library, model, rows),
    ]
    return Run(f"built with {Path(compiler_command()[0]).name}", answers)


def _size_check(model: Model, options: EmitOptions) -> str:
    """Code for a model of another shape would write past our buffers."""
    output = model.output
    sizes = {
        "FEATURES": len(model.features),
        "OUTPUTS": output.n_outputs,
        "RAW": output.n_raw,
        "TARGETS": len(output.targets),
    }
    tests = " || ".join(f"{options.c_prefix.upper()}_N_{name} != {n}" for name, n in sizes.items())
    return f'\n#if {tests}\n#error "This code is for a model of another shape."\n#endif\n'


def _numbers(library: Library, feature: int, column: Array) -> Floats:
    if column.dtype != object:
        return column
    category = library.function("category")
    codes, texts = pd.factorize(column)
    arguments = [*(text.encode(errors="surrogatepass") for text in texts), library.ffi.NULL]
    return np.array([category(feature, argument) for argument in arguments])[codes]


def _as_float32(rows: Floats) -> Array:
    with np.errstate(over="ignore"):
        return rows.astype(np.float32)


def _check_class_names(library: Library, model: Model) -> None:
    labels = [label for target in model.output.targets for label in target.classes]
    for index, label in enumerate(labels):
        name = library.function("class_name")(index)
        if not name or library.ffi.string(name) != str(label).encode(errors="surrogatepass"):
            raise CodeFailed(f"The code does not name class {index} {str(label)!r}.")


def _in_batch(library: Library, function: str, rows: Array, n_outputs: int) -> Answers:
    outputs = np.full((len(rows), n_outputs), _DIRT)
    library.function(function)(library.pointer(rows), len(rows), library.pointer(outputs))
    return Answers(function, outputs, took_float32=rows.dtype == np.float32)


def _by_columns(library: Library, model: Model, rows: Floats) -> Answers:
    output = model.output
    raw = np.full((len(rows), output.n_raw), _DIRT)
    classes = np.full((len(rows), len(output.targets)), NO_SUCH_CLASS, np.intc)
    library.predict_rows(np.asfortranarray(rows), raw=raw, classes=classes)
    return Answers(
        "predict_rows",
        raw=raw,
        classes=within_targets(output, classes) if output.is_classifier else None,
    )


def _one_at_a_time(library: Library, model: Model, rows: Floats) -> Answers:
    output, first_row = model.output, library.pointer(rows)
    pointers = [first_row + r * rows.shape[1] for r in range(len(rows))]

    def numbers(name: str, width: int) -> Floats:
        results = np.full((len(rows), width), _DIRT)
        function, first_result = library.function(name), library.pointer(results)
        for r, row in enumerate(pointers):
            function(row, first_result + r * width)
        return results

    classes = None
    if output.is_classifier:
        classes = np.array(list(map(library.function("predict_class"), pointers)))[:, None]
    raw = numbers("predict_raw", output.n_raw) if output.has_link else None
    return Answers("one row", numbers("predict", output.n_outputs), raw, classes)
