"""Calls every function of generated C, as a user's program would."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import CodeFailed, Unavailable
from treecompile.ir import Model
from treecompile.ir.arrays import Array
from treecompile.targets.c.options import COptions
from treecompile.targets.explanations import check_explanations
from treecompile.targets.running import NO_SUCH_CLASS, Answers, Run
from treecompile.templating import render
from treecompile.toolchain.compiler import with_a_compiler
from treecompile.toolchain.library import Library, within_targets
from treecompile.toolchain.scratch import REMEDY

_DECLARATIONS = """
typedef struct {
    DOUBLES const float *floats; size_t n_rows; ptrdiff_t row_step, feature_step;
} rows_type;
void PREFIX_predict_rows(const rows_type *rows, REAL *out, REAL *raw, int *classes);
void PREFIX_predict(const REAL *row, REAL *out);
void PREFIX_predict_raw(const REAL *row, REAL *out);
void PREFIX_predict_batch(const REAL *rows, size_t n_rows, REAL *out);
void PREFIX_predict_batch_f32(const float *rows, size_t n_rows, double *out);
void PREFIX_explain(const double *row, double *out);
void PREFIX_explain_rows(const rows_type *rows, double *out);
int PREFIX_predict_class(const REAL *row);
const char *PREFIX_class_name(int index);
REAL PREFIX_category(int feature, const char *text);
"""
_FEW_ROWS = 11
_DIRT = 12345.0  # a result must not depend on what its buffer held


def run_c(
    files: Mapping[str, str], options: COptions, model: Model, columns: Sequence[Array]
) -> Run:
    program = _Program(files, options, model)
    rows = np.stack([program.numbers(*pair) for pair in enumerate(columns)], axis=1)
    with np.errstate(over="ignore"):
        floats = rows.astype(np.float32)
    program.check_class_names()
    if program.explains:
        check_explanations(
            model,
            columns,
            lambda at: program.explain_by_row(rows[at]),
            lambda at: program.explain_in_batch(rows[at]),
        )
    own = floats if program.dtype is np.float32 else rows
    answers = [program.in_batch("predict_batch", own), program.by_columns(own), program.by_row(own)]
    answers.append(program.in_small_batches(own))
    if own is rows and not model.takes_dates:
        answers.append(program.in_batch("predict_batch_f32", floats))
    return Run(f"built with {program.compiler.name}", answers, program.dtype)


class _Program:
    def __init__(self, files: Mapping[str, str], options: COptions, model: Model) -> None:
        self._prefix, self._output = options.c_prefix, model.output
        self._n_shap_values = model.output.n_raw * (len(model.columns) + 1)
        source = f"{options.name}.c"
        checked = {**files, source: files[source] + _questions(model, options)}
        self.compiler, binary = with_a_compiler(lambda each: (each, each.shared_library(checked)))
        self._library = Library(binary, "int rows_are_floats(void);")
        if not self._library.has("rows_are_floats"):
            raise Unavailable(f"{self.compiler.name} built a library without the code.\n{REMEDY}")
        is_float = self._library.function("rows_are_floats")()
        self.dtype = np.float32 if is_float else np.float64
        self._library.ffi.cdef(
            _DECLARATIONS.replace("DOUBLES", "" if is_float else "const double *doubles;")
            .replace("REAL", "float" if is_float else "double")
            .replace("PREFIX", self._prefix)
        )
        self.explains = self._library.has(f"{self._prefix}_explain")
        self._pointer = self._library.pointer

    def _function(self, name: str) -> Any:
        return self._library.function(f"{self._prefix}_{name}")

    def _dirty(self, n_rows: int, width: int) -> Array:
        return np.full((n_rows, width), _DIRT, self.dtype)

    def numbers(self, feature: int, column: Array) -> Array:
        """Turn a feature's raw values into the numbers that stand for them in a row."""
        if column.dtype.kind == "M":
            return (column - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        if column.dtype != object:
            return column
        category = self._function("category")
        codes, texts = pd.factorize(column)
        arguments = [*(text.encode() for text in texts), self._library.ffi.NULL]
        return np.array([category(feature, argument) for argument in arguments])[codes]

    def check_class_names(self) -> None:
        labels = [str(label) for target in self._output.targets for label in target.classes]
        for index, label in enumerate(labels):
            name = self._function("class_name")(index)
            if not name or self._library.ffi.string(name) != label.encode():
                raise CodeFailed(f"The code does not name class {index} {label!r}.")

    def in_batch(self, function: str, rows: Array) -> Answers:
        outputs = self._dirty(len(rows), self._output.n_outputs)
        self._function(function)(self._pointer(rows), len(rows), self._pointer(outputs))
        return Answers(function, outputs, took_float32=rows.dtype == np.float32)

    def in_small_batches(self, rows: Array) -> Answers:
        """Pass a few rows at a time, which takes other code than one row or a block does."""
        outputs = self._dirty(len(rows), self._output.n_outputs)
        function = self._function("predict_batch")
        for first in range(0, len(rows), _FEW_ROWS):
            part = slice(first, first + _FEW_ROWS)
            function(self._pointer(rows[part]), len(rows[part]), self._pointer(outputs[part]))
        return Answers("small batches", outputs, took_float32=rows.dtype == np.float32)

    def by_columns(self, rows: Array) -> Answers:
        output, columns, is_float = self._output, np.asfortranarray(rows), self.dtype is np.float32
        raw = self._dirty(len(rows), output.n_raw)
        classes = np.full((len(rows), len(output.targets)), NO_SUCH_CLASS, np.intc)
        fields = {"floats" if is_float else "doubles": self._pointer(columns), "n_rows": len(rows)}
        layout = self._library.ffi.new(
            "rows_type *", fields | {"row_step": 1, "feature_step": len(rows)}
        )
        self._function("predict_rows")(layout, *map(self._pointer, (None, raw, classes)))
        chosen = within_targets(output, classes) if output.is_classifier else None
        return Answers("predict_rows", None, raw, chosen, is_float)

    def by_row(self, rows: Array) -> Answers:
        output, first_row = self._output, self._pointer(rows)
        pointers = [first_row + r * rows.shape[1] for r in range(len(rows))]

        def numbers(name: str, width: int) -> Array:
            results = self._dirty(len(rows), width)
            function, first_result = self._function(name), self._pointer(results)
            for r, row in enumerate(pointers):
                function(row, first_result + r * width)
            return results

        classes = None
        if output.is_classifier:
            classes = np.array(list(map(self._function("predict_class"), pointers)))[:, None]
        raw = numbers("predict_raw", output.n_raw) if output.has_link else None
        outputs = numbers("predict", output.n_outputs)
        return Answers("one row", outputs, raw, classes, self.dtype is np.float32)

    def explain_by_row(self, rows: Array) -> Array:
        values = self._dirty(len(rows), self._n_shap_values)
        for row, out in zip(rows, values, strict=True):
            self._function("explain")(self._pointer(row), self._pointer(out))
        return values

    def explain_in_batch(self, rows: Array) -> Array:
        """Explain each row eight times over, which is enough for the batch kernel."""
        repeated, width = np.repeat(rows, 8, axis=0), rows.shape[1]
        values = self._dirty(len(repeated), self._n_shap_values)
        fields = [self._pointer(repeated), self._pointer(None), len(repeated), width, 1]
        self._function("explain_rows")(
            self._library.ffi.new("rows_type *", fields), self._pointer(values)
        )
        return values[::8]


def _questions(model: Model, options: COptions) -> str:
    """Write C that tells the code's precision, and stops the build if its shape is another's.

    Code for a model of another shape would write past our buffers.
    """
    output = model.output
    sizes = {
        "FEATURES": len(model.features),
        "OUTPUTS": output.n_outputs,
        "RAW": output.n_raw,
        "TARGETS": len(output.targets),
    }
    return render(
        "c/questions.c.j2",
        prefix=options.c_prefix,
        sizes=sizes,
        n_columns=len(model.columns),
        called=_called(model, options),
    )


def _called(model: Model, options: COptions) -> list[str]:
    """List the functions that verification calls, without their prefix."""
    names = ["predict", "predict_rows", "predict_batch"]
    if options.precision == "float64" and not model.takes_dates:
        names.append("predict_batch_f32")
    if model.output.has_link:
        names.append("predict_raw")
    if model.output.is_classifier:
        names += ["predict_class", "class_name"]
    if any(feature.is_text for feature in model.features):
        names.append("category")
    if options.explain:
        names += ["explain", "explain_rows"]
    return names
