"""Generated Python against m2cgen for calls, and against scikit-learn's pickle for imports.

benchmarks/run python_code
"""

import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import m2cgen
import numpy as np
from models import Recipe, case
from timing import seconds_per_call

import treecompile as tc

_PEAK_MEMORY = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def function(code: str, name: str) -> Any:
    names: dict[str, Any] = {"__name__": "generated"}
    exec(code, names)
    return names[name]


def calls(name: str) -> None:
    measured = case(name)
    model, rows = tc.load(measured.estimator), measured.rows[:2000].tolist()
    rivals = {"m2cgen": function(m2cgen.export_to_python(measured.estimator), "score")}
    for layout in ("nested", "tables"):
        rivals[layout] = function(tc.emit(model, "python", layout=layout)["predict.py"], "predict")
    for predict in rivals.values():
        np.testing.assert_allclose(list(map(predict, rows[:50])), model.predict(rows[:50]), 1e-9)
    seconds = seconds_per_call({key: (predict, rows) for key, predict in rivals.items()})
    for key, each in seconds.items():
        print(f"{name}, one call, {key}: {each * 1e6:.1f} µs, {seconds['m2cgen'] / each:.2f}x")


def in_new_process(script: str, folder: str) -> tuple[float, float]:
    """The best seconds of three, and the peak megabytes. Nothing is read from a .pyc of ours."""
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        peak = subprocess.check_output(
            [sys.executable, "-B", "-c", f"{script}; {_PEAK_MEMORY}"], cwd=folder
        )
        runs.append((time.perf_counter() - start, int(peak) / 1024))
    return min(runs)


def imports() -> None:
    forest = case("forest-million", Recipe("forest", "california", 40)).estimator
    model = tc.load(forest)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "predict.py").write_text(tc.emit(model, "python")["predict.py"])
        Path(folder, "forest.pickle").write_bytes(pickle.dumps(forest))
        ours = in_new_process("import predict", folder)
        theirs = in_new_process("import pickle; pickle.load(open('forest.pickle', 'rb'))", folder)
    print(
        f"import, {model.n_nodes:,} nodes: {ours[0]:.2f} s and {ours[1]:.0f} MB, against "
        f"{theirs[0]:.2f} s and {theirs[1]:.0f} MB: {theirs[0] / ours[0]:.1f}x"
    )


if __name__ == "__main__":
    sys.setrecursionlimit(20_000)  # for m2cgen
    calls("lgbm-31-flights")
    calls("lgbm-255-flights")
    imports()
