"""A model's generated C, called on numeric rows with as little overhead as cffi allows."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from treecompile.backends import emit_files
from treecompile.backends.templating import render
from treecompile.emit_options import EmitOptions
from treecompile.errors import require
from treecompile.ir import Model
from treecompile.ir.arrays import Array
from treecompile.runtime.answers import CodeFailed
from treecompile.runtime.cache import cached_library
from treecompile.runtime.compiler import find_compiler
from treecompile.runtime.library import Library

OUTPUTS, RAW, CLASSES, SHAP = range(4)

_REALS: dict[np.dtype[Any], str] = {np.dtype(np.float64): "double", np.dtype(np.float32): "float"}
_DECLARATIONS = "".join(
    f"int {real}_rows(const void *, size_t, ptrdiff_t, ptrdiff_t, int, void *);"
    f"int {real}_outputs(const char *, void *);"
    f"double {real}_answer(const char *);"
    for real in _REALS.values()
)
_ROWS_PER_SHARE = 2048  # a thread's share is a multiple of this, which is worth a thread


class Calls(NamedTuple):
    """The functions for one dtype. A single row passes as its bytes."""

    rows: Any
    outputs: Any
    answer: Any


class Binary(NamedTuple):
    platform: tuple[str, str]
    content: bytes


class Native:
    """Given a `binary` that loads here, no compiler is needed."""

    def __init__(self, model: Model, options: EmitOptions, binary: Binary | None = None) -> None:
        self.binary, self._library = _opened(binary) or _built(model, options)
        self.buffer: Any = self._library.ffi.from_buffer
        self.calls = {
            dtype: Calls(*(self._library.function(f"{real}_{name}") for name in Calls._fields))
            for dtype, real in _REALS.items()
        }
        output = model.output
        self._results = [
            (output.n_outputs, np.float64),
            (output.n_raw, np.float64),
            (len(output.targets), np.intc),
            (output.n_raw * (len(model.features) + 1), np.float64),
        ]

    def run(self, rows: Array, wanted: int, n_jobs: int | None = None) -> tuple[Array, bool]:
        """For float32 or float64 rows in any layout: the results, and whether none was refused."""
        width, dtype = self._results[wanted]
        results: Array = np.empty((len(rows), width), dtype)
        if n_jobs is None or (n_threads := _n_threads(n_jobs, len(rows))) == 1:
            return results, self._fill(rows, wanted, results)
        shares = np.linspace(0, -(-len(rows) // _ROWS_PER_SHARE), n_threads + 1).astype(int)
        own, *others = [slice(*ends) for ends in pairwise(shares * _ROWS_PER_SHARE)]
        with ThreadPoolExecutor(len(others)) as pool:
            done = pool.map(lambda part: self._fill(rows[part], wanted, results[part]), others)
            return results, all([self._fill(rows[own], wanted, results[own]), *done])

    def _fill(self, rows: Array, wanted: int, results: Array) -> bool:
        flags = rows.flags
        if not flags.aligned:
            rows = rows.copy()
        cells = self.buffer(rows) if flags.c_contiguous else self._library.pointer(rows)
        size, (row_stride, feature_stride) = rows.itemsize, rows.strides
        return self.calls[rows.dtype].rows(
            cells,
            len(rows),
            row_stride // size,
            feature_stride // size,
            wanted,
            self.buffer(results),
        )


def _opened(binary: Binary | None) -> tuple[Binary, Library] | None:
    if binary is None or binary.platform != _this_platform():
        return None
    try:
        return binary, Library(binary.content, _DECLARATIONS)
    except CodeFailed:  # built against another C library, say
        return None


def _built(model: Model, options: EmitOptions) -> tuple[Binary, Library]:
    files = emit_files(model, "c", options)
    files["predict.c"] += render(
        "c/python_calls.c.j2",
        is_classifier=model.output.is_classifier,
        explains=options.explain,
        may_refuse=any(feature.refuses_any for feature in model.features),
    )
    content = cached_library(find_compiler(), files)
    return Binary(_this_platform(), content), Library(content, _DECLARATIONS)


def _this_platform() -> tuple[str, str]:
    return platform.system(), platform.machine()


def _n_threads(n_jobs: int, n_rows: int) -> int:
    """As in scikit-learn, -1 is every processor, -2 all but one, and so on."""
    require(isinstance(n_jobs, int | np.integer) and n_jobs, f"n_jobs cannot be {n_jobs!r}.")
    asked = n_jobs if n_jobs > 0 else (os.cpu_count() or 1) + 1 + n_jobs
    return max(1, min(asked, n_rows // _ROWS_PER_SHARE))
