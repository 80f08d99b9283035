"""One row at a time from a C program, for each compiler that can be called from C."""

import subprocess
from pathlib import Path

import numpy as np
from cffi import FFI
from models import Case
from peers import Peer

import treecompile as tc

_LOOP = """
extern "C" double run_rows(const double *rows, int n_rows) {
    double total = 0;
    for (int r = 0; r < n_rows; r++) total += one_row(rows + r * N_FEATURES);
    return total;
}
"""
_TREECOMPILE = """
#include "predict.h"
static double one_row(const double *row) {
    double out[MODEL_N_OUTPUTS];
    model_predict(row, out);
    return out[MODEL_N_OUTPUTS - 1];
}
"""
_LLEAVES = """
extern "C" void forest_root(const double *rows, double *out, int first, int end);
static double one_row(const double *row) {
    double out[N_SCORES];
    forest_root(row, out, 0, 1);
    return out[N_SCORES - 1];
}
"""
_TL2CGEN = """
union Entry { int missing; REAL value; };
extern "C" void predict(Entry *row, int raw, REAL *out);
static double one_row(const double *row) {
    Entry entries[N_FEATURES];
    REAL out[N_SCORES] = {0};
    for (int f = 0; f < N_FEATURES; f++) {
        if (row[f] != row[f]) entries[f].missing = -1;
        else entries[f].value = row[f];
    }
    predict(entries, 0, out);
    return out[N_SCORES - 1];
}
"""
_CATBOOST = """
#include "catboost.cpp"
static double one_row(const double *row) {
    static std::vector<float> floats(N_FEATURES);
    floats.assign(row, row + N_FEATURES);
    return ApplyCatboostModel(floats);
}
"""


class RowLoop:
    """Calls the code on each row in turn, and adds up the last output of each."""

    def __init__(self, case: Case, name: str, adapter: str, *objects: Path) -> None:
        n_classes = len(case.estimator.classes_) if case.is_classifier else 1
        shares_score = n_classes == 2 and case.recipe.library != "forest"
        macros = {
            "N_FEATURES": case.rows.shape[1],
            "N_SCORES": 1 if shares_score else n_classes,
            "REAL": "float" if case.recipe.library == "xgboost" else "double",
        }
        source = case.folder / f"loop_{name}.cpp"
        source.write_text(adapter + _LOOP)
        flags = ["-O2", "-shared", "-fPIC", *(f"-D{key}={value}" for key, value in macros.items())]
        subprocess.run(
            ["c++", *flags, source, *objects, "-o", source.with_suffix(".so")], check=True
        )
        self._ffi = FFI()
        self._ffi.cdef("double run_rows(const double *rows, int n_rows);")
        self._library = self._ffi.dlopen(str(source.with_suffix(".so")))

    def __call__(self, rows: np.ndarray) -> float:
        return self._library.run_rows(self._ffi.from_buffer("double[]", rows), len(rows))


def our_loop(case: Case, model: tc.Model, vector_bits: int = 512) -> RowLoop:
    for name, text in tc.emit(model, "c").items():
        (case.folder / name).write_text(text)
    flags = ["-O2", "-fPIC", f"-DTREECOMPILE_VECTOR_BITS={vector_bits}"]
    subprocess.run(["cc", *flags, "-c", "predict.c"], cwd=case.folder, check=True)
    return RowLoop(case, f"treecompile_{vector_bits}", _TREECOMPILE, case.folder / "predict.o")


def peer_loops(case: Case, peers: list[Peer]) -> dict[str, RowLoop]:
    loops = {
        peer.name: RowLoop(
            case, peer.binary.stem, _LLEAVES if peer.name == "lleaves" else _TL2CGEN, peer.binary
        )
        for peer in peers
        if peer.name.startswith(("lleaves", "tl2cgen"))
    }
    if case.recipe.library == "catboost" and not case.is_classifier:
        case.estimator.save_model(str(case.folder / "catboost.cpp"), format="cpp")
        loops["CatBoost C++"] = RowLoop(case, "catboost", _CATBOOST)
    return loops
