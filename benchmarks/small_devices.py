"""Flash on a Cortex-M4 and an AVR, beside emlearn and m2cgen. Needs arm-none-eabi-gcc and avr-gcc.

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
from treecompile.errors import CodeFailed, Unavailable
from treecompile.targets.c.footprint import CORTEX_M4, measure
from treecompile.toolchain.compiler import compiler_at

FORESTS = [
    ("wine", 1, 2),
    ("wine", 1, 4),
    ("wine", 1, 5),
    ("wine", 1, 6),
    ("wine", 1, 10),
    ("higgs", 3, 3),
    ("wine", 3, 4),
    ("higgs", 5, 4),
    ("higgs", 10, 5),
    ("covtype", 20, 8),
    ("letter", 10, 10),
    ("bank", 50, 8),
]
_FLAGS = ["-Os", "-ffunction-sections", "-fdata-sections", "-nostartfiles", "-Wl,--gc-sections"]
ARM = ("arm-none-eabi-gcc", *CORTEX_M4, "--specs=nano.specs", "--specs=nosys.specs")
AVR = ("avr-gcc", "-mmcu=atmega2560", "-std=gnu11")


def flash(files: dict[str, str], entry: str, command: tuple[str, ...] = ARM) -> str:
    compiler = compiler_at(*command, f"-I{emlearn.includedir}")
    if compiler is None:
        raise SystemExit(f"Install {command[0]}.")
    try:
        with compiler.built(files, [*_FLAGS, f"-Wl,-e,{entry}"]) as folder:
            size = command[0].replace("gcc", "size")
            report = subprocess.check_output([size, folder / "a.out"], text=True)
    except (CodeFailed, Unavailable):
        return "no build"
    return f"{sum(map(int, report.splitlines()[1].split()[:2])):,}"


def emlearn_flash(
    forest: RandomForestClassifier, method: str, dtype: str, command: tuple[str, ...] = ARM
) -> str:
    entry = f"int entry(const {dtype} *x) {{ return m_predict(x, {forest.n_features_in_}); }}"
    try:
        code = emlearn.convert(forest, method=method, dtype=dtype).save(
            name="m", inference=[method]
        )
    except ValueError:
        return "refused"
    return flash({"m.c": f"{code}{entry}"}, "entry", command)


def main() -> None:
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(10_000)  # for m2cgen
    print(
        "| Forest | Nodes | treecompile, float32 | stack | treecompile, float64 "
        "| emlearn, float | emlearn, int16 | m2cgen | AVR: treecompile | AVR: emlearn, float |"
    )
    print("|---" * 10 + "|")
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
            flash(floats, "model_predict_class"),
            f"{measure(floats).stack:,}",
            flash(doubles, "model_predict_class"),
            emlearn_flash(forest, "inline", "float"),
            emlearn_flash(forest, "loadable", "int16_t"),
            flash({"m.c": m2cgen.export_to_c(forest)}, "score"),
            flash(floats, "model_predict_class", AVR),
            emlearn_flash(forest, "inline", "float", AVR),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
