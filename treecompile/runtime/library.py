"""Generated C, built and opened through cffi, which releases the GIL around each call."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from cffi import FFI

from treecompile.ir import Output
from treecompile.ir.arrays import Array
from treecompile.runtime.answers import CodeFailed
from treecompile.runtime.compiler import build_library

_DECLARATIONS = """
typedef struct {
    const double *doubles;
    const float *floats;
    size_t n_rows;
    ptrdiff_t row_step, feature_step;
} rows_type;
void PREFIX_predict_rows(const rows_type *rows, double *out, double *raw, int *classes);
void PREFIX_predict(const double *row, double *out);
void PREFIX_predict_raw(const double *row, double *out);
void PREFIX_predict_batch(const double *rows, size_t n_rows, double *out);
void PREFIX_predict_batch_f32(const float *rows, size_t n_rows, double *out);
int PREFIX_predict_class(const double *row);
const char *PREFIX_class_name(int index);
double PREFIX_category(int feature, const char *text);
"""
_POINTER_TYPES = {"d": "double *", "f": "float *", "i": "int *"}


class Library:
    def __init__(self, files: Mapping[str, str], prefix: str) -> None:
        self.ffi = FFI()
        self.ffi.cdef(_DECLARATIONS.replace("PREFIX", prefix))
        self._prefix = prefix
        with TemporaryDirectory(prefix="treecompile-", ignore_cleanup_errors=True) as folder:
            path = build_library(files, Path(folder))
            try:
                self._functions = self.ffi.dlopen(str(path))
            except OSError as error:
                raise CodeFailed(f"The built code does not load: {error}") from error
        self._predict_rows = self.function("predict_rows")

    def function(self, name: str) -> Any:
        try:
            return getattr(self._functions, f"{self._prefix}_{name}")
        except AttributeError:
            raise CodeFailed(f"The code has no function {self._prefix}_{name}.") from None

    def pointer(self, array: Array | None) -> Any:
        if array is None:
            return self.ffi.NULL
        return self.ffi.cast(_POINTER_TYPES[array.dtype.char], array.ctypes.data)

    def predict_rows(
        self,
        rows: Array,
        out: Array | None = None,
        raw: Array | None = None,
        classes: Array | None = None,
    ) -> None:
        """`rows` are float32 or float64 in any layout, and the results are row-major."""
        rows = np.require(rows, requirements="A")
        doubles, floats = (rows, None) if rows.dtype == np.float64 else (None, rows)
        steps = [stride // rows.itemsize for stride in rows.strides]
        fields = [self.pointer(doubles), self.pointer(floats), len(rows), *steps]
        self._predict_rows(
            self.ffi.new("rows_type *", fields), *map(self.pointer, (out, raw, classes))
        )


def within_targets(output: Output, classes: Array) -> Array:
    """C numbers the classes of all targets in one run, and the model numbers each from zero."""
    firsts = np.array([span.start for span in output.output_spans])
    return np.where(classes < 0, classes, classes - firsts) if firsts.any() else classes
