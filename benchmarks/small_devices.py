"""Flash on a Cortex-M4, beside emlearn and m2cgen. Needs arm-none-eabi-gcc.

    benchmarks/run small_devices

Each is linked alone with its class-predicting function as the entry point, so the size counts
the arithmetic routines that it pulls in, and nothing that it leaves unused.
"""

import subprocess
import sys
import warnings

import emlearn
import m2cgen
import numpy as np
from datasets import as_codes, table
from sklearn.ensemble import RandomForestClassifier

import treecompile as tc
from treecompile.targets.c.footprint import CORTEX_M4, measure
from treecompile.toolchain.compiler import compiler_at

FORESTS = [
    ("wine", 1, 4),
    ("higgs", 10, 5),
    ("covtype", 20, 8),
    ("letter", 10, 10),
    ("bank", 50, 8),
]
_FLAGS = ["-Os", "-ffunction-sections", "-fdata-sections", "-nostartfiles", "-Wl,--gc-sections"]


def flash(files: dict[str, str], entry: str) -> int:
    compiler = compiler_at("arm-none-eabi-gcc", *CORTEX_M4, f"-I{emlearn.includedir}")
    if compiler is None:
        raise SystemExit("Install arm-none-eabi-gcc.")
    with compiler.built(
        files, [*_FLAGS, "--specs=nano.specs", "--specs=nosys.specs", f"-Wl,-e,{entry}"]
    ) as folder:
        report = subprocess.check_output(["arm-none-eabi-size", folder / "a.out"], text=True)
    return sum(map(int, report.splitlines()[1].split()[:2]))


def emlearn_flash(forest: RandomForestClassifier, method: str, dtype: str) -> str:
    entry = f"int entry(const {dtype} *x) {{ return m_predict(x, {forest.n_features_in_}); }}"
    try:
        code = emlearn.convert(forest, method=method, dtype=dtype).save(
            name="m", inference=[method]
        )
    except ValueError:
        return "refused"
    return f"{flash({'m.c': f'{code}{entry}'}, 'entry'):,}"


def main() -> None:
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(10_000)  # for m2cgen
    print(
        "| Forest | Nodes | treecompile, float32 | stack | treecompile, float64 "
        "| emlearn, float | emlearn, int16 | m2cgen |"
    )
    print("|---" * 8 + "|")
    for name, n_trees, depth in FORESTS:
        frame, labels, _ = table(name)
        forest = RandomForestClassifier(n_trees, max_depth=depth, random_state=0)
        model = tc.load(
            forest.fit(as_codes(frame).to_numpy(), np.unique(labels, return_inverse=True)[1])
        )
        floats, doubles = (
            tc.emit(model, "c", optimize="size", precision=p) for p in ("float32", "float64")
        )
        cells = [
            f"{name}: {n_trees} of depth {depth}, {len(forest.classes_)} classes",
            f"{model.n_nodes:,}",
            f"{flash(floats, 'model_predict_class'):,}",
            f"{measure(floats).stack:,}",
            f"{flash(doubles, 'model_predict_class'):,}",
            emlearn_flash(forest, "inline", "float"),
            emlearn_flash(forest, "loadable", "int16_t"),
            f"{flash({'m.c': m2cgen.export_to_c(forest)}, 'score'):,}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
