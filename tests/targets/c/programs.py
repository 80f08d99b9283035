"""Builds generated C into a program of its own, and compares what that prints with the model."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

import treecompile as tc
from tests.support.running import STRICT_C, run, write
from treecompile.ir.predicting.binding import bind
from treecompile.probing import make_probes, raw_columns
from treecompile.targets.c.options import COptions
from treecompile.targets.c.plan import lower
from treecompile.verification.comparison import agree, output_tolerance, reference_answers

DRIVER = Path(__file__).with_name("driver.c")
SANITIZERS = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
STRICT_CPP = ["-x", "c++", "-std=c++17", *STRICT_C[1:]]


def plan_of(model, **options):
    return lower(model, COptions(**options))


def assert_program_agrees(
    model, folder, *command, runner=(), libraries=("-lm", "-pthread"), **options
):
    write(folder, tc.emit(model, "c", **options))
    run(*command, "-O2", "-I.", "predict.c", DRIVER, "-o", "driver", *libraries, cwd=folder)
    encoded = make_probes(model, 3000).encoded
    names = model.feature_names
    rows = bind(
        model.features, pd.DataFrame(dict(zip(names, raw_columns(model, encoded), strict=True)))
    )
    done = subprocess.run(
        [*runner, folder / "driver", str(len(rows))],
        input=rows.tobytes(order="C"),
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    expected = reference_answers(model, encoded).outputs
    outputs = np.frombuffer(done.stdout).reshape(8, *expected.shape)
    differs = ~agree(expected, outputs, output_tolerance(model.output)).all(axis=(0, 2))
    assert not differs.any(), f"{differs.sum()} rows differ, the first being {rows[differs][0]}"
