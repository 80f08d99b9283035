"""The C as users build it: under several compilers, flags and instruction sets."""

import platform
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import treecompile as tc
from tests.support.models import Split, balanced, chain, model_of, symmetric
from tests.support.random_models import random_model
from tests.support.running import COMPILERS, STRICT_C, assert_verifies, needs, run, write
from tests.support.tables import classes_of, mixed_table
from tests.targets.c.programs import DRIVER, SANITIZERS, STRICT_CPP, assert_program_agrees, plan_of
from treecompile.ir import Feature, Target

IN_BATCHES = "block|_base|_avx|sort_rows|copy_values|lookup"  # the names of such functions


def forest(n_rows, n_classes, **options):
    frame, amount = mixed_table(n_rows)
    kind = tc.RandomForestClassifier if n_classes else tc.RandomForestRegressor
    labels = classes_of(amount, range(n_classes)) if n_classes else amount
    return tc.load(kind(random_state=0, **options).fit(frame, labels))


def symmetric_forest(depths, width):
    random = np.random.default_rng(0)
    features = [Feature("a"), Feature("b"), Feature("c", "category", tuple("pqrs"))]
    tests = [(0, [k], k % 2 == 0) for k in range(9)] + [
        (1, [], True),
        (1, [0, 1], False),
        (2, [0, 2], True),
    ]
    leaves = iter(random.integers(-2, 3, (10_000, width)) / 10)
    trees = [symmetric([tests[k] for k in random.integers(12, size=d)], leaves) for d in depths]
    target = Target.linked("y", tuple(range(width)), width, "softmax") if width > 1 else None
    return model_of(*trees, features=features, target=target)


def many_columns():
    """The first feature has more cuts than one byte can count."""
    trees = [
        Split(k % 150, [k % 7], Split(0, [k / 100], 0, k), Split(0, [-k], 1, 2, True), k % 2 == 0)
        for k in range(300)
    ]
    return model_of(*trees, *[chain(12)] * 300, features=[Feature(f"f{k}") for k in range(150)])


KERNELS = {
    "nested": lambda: forest(100, 3, n_estimators=3, max_depth=3),
    "sliced": lambda: forest(1500, 15, n_estimators=9, max_depth=8),
    "sliced, sparse": lambda: forest(600, 260, n_estimators=3, min_samples_leaf=3),
    "sliced, lanes or masks": lambda: forest(2000, 0, n_estimators=70, max_depth=4),
    "sliced, lanes of many facts or masks": many_columns,
    "sliced, over 256 leaves": lambda: forest(2000, 3, n_estimators=5),
    "sliced, symmetric, lanes or masks": lambda: symmetric_forest(
        [6, 0, 6, 3, 6, 6, 1, 6, 6, 6, 5] * 3, 3
    ),
    "sliced, symmetric, over 256 leaves": lambda: symmetric_forest([10, 4], 1),
    "walked, with sets": lambda: forest(40_000, 0, n_estimators=3),
    "walked, over 65,536 cuts": lambda: model_of(balanced(17), balanced(3)),
    "with refusals and links": lambda: next(
        model
        for model in (random_model(seed, most_trees=40, depth=6)[0] for seed in range(999))
        if model.n_nodes > 900
        and model.output.has_link
        and any(f.refuses_unknown for f in model.features)
    ),
}


@cache
def kernel_model(name):
    return KERNELS[name]()


@pytest.mark.parametrize(
    "name", [name for name in KERNELS if name.startswith(("sliced", "walked"))]
)
def test_each_model_takes_the_kernel_that_it_is_meant_to_test(name):
    tables = plan_of(kernel_model(name), layout="tables").tables
    assert (tables.batch.name == "slices") == name.startswith("sliced")
    assert (tables.shuffling_row is not None) == ("lanes" in name)
    assert (tables.plain_row.name == "masks") == ("masks" in name)
    assert tables.is_symmetric == ("symmetric" in name)
    assert (tables.leaves.kind == "sparse") == ("sparse" in name)
    assert (tables.plain_row.defines.get("rank_type") == "uint32_t") == ("65,536" in name)
    assert (tables.batch.defines.get("LEAF_BITS", 0) > 8) == ("256" in name)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", KERNELS)
def test_strict_c99_under_sanitizers_from_eight_threads(tmp_path, name, compiler):
    assert_program_agrees(kernel_model(name), tmp_path, compiler, *STRICT_C, *SANITIZERS)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", KERNELS)
def test_strict_cpp(tmp_path, name, compiler):
    assert_program_agrees(kernel_model(name), tmp_path, compiler, *STRICT_CPP)


@pytest.mark.parametrize("bits", [64, 128, 256])
@pytest.mark.parametrize("name", [name for name in KERNELS if name.startswith("sliced")])
def test_narrower_instruction_sets(tmp_path, name, bits):
    flag = f"-DTREECOMPILE_VECTOR_BITS={bits}"
    assert_program_agrees(kernel_model(name), tmp_path, "cc", *STRICT_C, flag)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", ["sliced", "with refusals and links"])
def test_compact_tables_under_sanitizers(tmp_path, name, compiler):
    command = compiler, *STRICT_C, *SANITIZERS
    assert_program_agrees(kernel_model(name), tmp_path, *command, optimize="size")


@needs("aarch64-linux-gnu-gcc")
@needs("qemu-aarch64")
@pytest.mark.parametrize("name", KERNELS)
def test_arm(tmp_path, name):
    command = "aarch64-linux-gnu-gcc", *STRICT_C, "-static", "-ffp-contract=fast"
    assert_program_agrees(kernel_model(name), tmp_path, *command, runner=["qemu-aarch64"])


@needs("qemu-x86_64")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for this machine")
@pytest.mark.parametrize("processor", ["qemu64", "Haswell"])
def test_one_binary_runs_on_older_processors(tmp_path, processor):
    runner = ["qemu-x86_64", "-cpu", processor]
    assert_program_agrees(
        kernel_model("sliced, lanes or masks"), tmp_path, "cc", *STRICT_C, runner=runner
    )


@pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for this machine")
def test_intel_assembly_syntax(tmp_path):
    assert_program_agrees(kernel_model("sliced, lanes or masks"), tmp_path, "gcc", "-masm=intel")


@needs("wasm-ld")
@needs("node")
@pytest.mark.skipif(
    not Path("/usr/include/wasm32-wasi").exists(), reason="wasi-libc is not installed"
)
@pytest.mark.parametrize("name", KERNELS)
def test_webassembly(tmp_path, name):
    command = "clang", "--target=wasm32-wasi", "-msimd128", *STRICT_C, "-DNO_THREADS"
    runner = [
        "node",
        "--no-warnings",
        "--experimental-wasi-unstable-preview1",
        DRIVER.with_name("wasi.js"),
    ]
    assert_program_agrees(kernel_model(name), tmp_path, *command, runner=runner, libraries=())


@pytest.mark.parametrize("optimization", ["-O0", "-O2"])
def test_the_widest_model_allowed_stays_within_64_kb_of_stack(tmp_path, optimization):
    def wide(n_features):
        trees = [Split(k, [0], 0, 1) for k in range(n_features)]
        return model_of(*trees, features=[Feature(f"f{k}") for k in range(n_features)])

    with pytest.raises(tc.TreecompileError, match="64 KB of stack"):
        tc.emit(wide(15_000), "c")
    write(tmp_path, tc.emit(wide(14_990), "c"))
    run("cc", optimization, "-fstack-usage", "-c", "predict.c", cwd=tmp_path)
    frames = [line.split("\t") for line in (tmp_path / "predict.su").read_text().splitlines()]
    # The kernels for the instruction sets never call each other.
    sizes = {name.split(":")[-1]: int(size) for name, size, _ in frames}
    in_batch = sum(size for name, size in sizes.items() if not name.endswith(("_base", "_avx2")))
    in_row = sum(size for name, size in sizes.items() if not re.search(IN_BATCHES, name))
    # Nor does a batch call the kernel for one row, unless that is inlined into their caller.
    assert in_batch - sizes.get("sum_row", 0) < 65_536
    assert 59_000 < in_row < 65_536


@pytest.mark.parametrize("name", ["sliced", "walked, with sets"])
def test_a_batch_is_right_when_memory_runs_out(monkeypatch, tmp_path, name):
    (tmp_path / "no_memory.h").write_text("#include <stdlib.h>\n#define malloc(n) NULL\n")
    monkeypatch.setenv("CC", f"cc -include {tmp_path / 'no_memory.h'}")
    assert_verifies(kernel_model(name), "c-tables")


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("seed", range(12))
def test_random_models_build_without_warnings(monkeypatch, compiler, seed):
    # Products must stay unfused even where the processor could fuse them.
    monkeypatch.setenv("CC", " ".join([compiler, *STRICT_C, "-ffp-contract=fast", "-march=native"]))
    assert_verifies(random_model(seed)[0], "c-tables" if seed % 2 else "c-nested")


@pytest.mark.parametrize("name", KERNELS)
def test_no_mutable_globals_no_large_frames_and_no_library_when_freestanding(tmp_path, name):
    model = kernel_model(name)
    write(tmp_path, tc.emit(model, "c"))
    run(
        "cc",
        *STRICT_C,
        "-O2",
        "-fno-pic",
        "-Wframe-larger-than=8192",
        "-c",
        "predict.c",
        cwd=tmp_path,
    )
    symbols = run("nm", "predict.o", cwd=tmp_path)
    assert not re.findall(r" [bBdDC] \S+", symbols)
    assert all(name.startswith("model_") for name in re.findall(r" [A-TV-Z] (\S+)", symbols))
    run("cc", *STRICT_C, "-O2", "-ffreestanding", "-c", "predict.c", cwd=tmp_path)
    needed = set(re.findall(r" U (\S+)", run("nm", "predict.o", cwd=tmp_path)))
    assert needed <= {"exp", "exp2", "log1p"}


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("flag", ["-ffast-math", "-Ofast", "-ffinite-math-only"])
def test_fast_math_is_refused(tmp_path, compiler, flag):
    write(tmp_path, tc.emit(kernel_model("nested"), "c"))
    done = subprocess.run([compiler, flag, "-c", "predict.c"], cwd=tmp_path, capture_output=True)
    assert done.returncode != 0
    assert b"Fast math changes the answers" in done.stderr


CLANGS_OWN_FAST_MATH = ["-fno-honor-nans", "-freciprocal-math", "-funsafe-math-optimizations"]
THIRDS = model_of(*(Split(0, [k], 0.1 * k, 0.7, k % 2 == 0) for k in range(1, 9)), divisor=3)


@needs("clang")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for this machine")
@pytest.mark.parametrize("layout", ["nested", "tables"])
def test_flags_that_no_macro_of_clang_reveals_change_nothing_on_x86(tmp_path, layout):
    try:
        assert_program_agrees(THIRDS, tmp_path, "clang", *CLANGS_OWN_FAST_MATH, layout=layout)
    except AssertionError as failure:  # later versions do have macros for some
        assert "Fast math changes the answers" in str(failure)


@needs("clang")
@pytest.mark.parametrize("flag", CLANGS_OWN_FAST_MATH)
def test_flags_that_no_macro_of_clang_reveals_are_refused_on_arm(tmp_path, flag):
    write(tmp_path, tc.emit(THIRDS, "c"))
    command = ["clang", "--target=aarch64-none-elf", "-ffreestanding", "-O1", "-c", "predict.c"]
    run(*command, cwd=tmp_path)
    done = subprocess.run([*command, flag], cwd=tmp_path, capture_output=True)
    assert done.returncode != 0
    assert b"Fast math changes the answers" in done.stderr


@needs("gcc")
@pytest.mark.parametrize(
    "flags", ["-freciprocal-math", "-fassociative-math -fno-signed-zeros -fno-trapping-math"]
)
def test_flags_that_an_older_gcc_has_no_macro_for_are_refused(tmp_path, flags):
    write(tmp_path, tc.emit(THIRDS, "c"))
    as_before_12 = ["gcc", "-O1", "-U__RECIPROCAL_MATH__", "-U__ASSOCIATIVE_MATH__"]
    command = [*as_before_12, *flags.split(), "-c", "predict.c"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode != 0
    assert b"Fast math changes the answers" in done.stderr


def test_a_recent_clang_that_is_told_to_ignore_nan_is_right_or_refuses(monkeypatch):
    pytest.importorskip("ziglang")
    monkeypatch.setenv("CC", f"{sys.executable} -m ziglang cc -fno-honor-nans")
    report = tc.verify(THIRDS, targets="c")
    assert report.ok or "Fast math changes the answers" in str(report), str(report)


@needs("gcc")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for this machine")
@pytest.mark.parametrize(
    ("flag", "precision", "message"),
    [
        ("-mfpmath=387", "float64", "Extra precision"),
        ("-mfpmath=387", "float32", "Extra precision"),
        ("-fsingle-precision-constant", "float64", "without_single_precision_constants"),
    ],
)
def test_flags_that_change_literals_are_refused(tmp_path, flag, precision, message):
    write(tmp_path, tc.emit(model_of(Split(0, [0.1], 1, 2)), "c", precision=precision))
    done = subprocess.run(["gcc", flag, "-c", "predict.c"], cwd=tmp_path, capture_output=True)
    assert done.returncode != 0
    assert message in done.stderr.decode()


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    "name", ["sliced", "sliced, symmetric, lanes or masks", "walked, with sets"]
)
def test_unsafe_math_is_right_or_refused(tmp_path, compiler, name):
    # In a program of its own, since the flag also makes the whole process flush tiny numbers.
    try:
        assert_program_agrees(kernel_model(name), tmp_path, compiler, "-funsafe-math-optimizations")
    except AssertionError as failure:
        assert "Fast math changes the answers" in str(failure)


def test_two_models_link_into_one_program(tmp_path):
    colour = Feature("colour", "category", ("red", "grün"))
    apples = model_of(
        Split(0, [0], [1, 0], [0, 1]), features=[colour], target=Target("y", ("bad", "good"), 2)
    )
    write(
        tmp_path,
        tc.emit(apples, "c", name="apples") | tc.emit(model_of(balanced(9)), "c", name="count"),
    )
    program = r"""
        #include <stdio.h>
        #define COUNT_H /* as a header of the user's own would */
        #include "apples.h"
        #include "count.h"
        int main(void) {
            double colour = apples_category(APPLES_FEATURE_COLOUR, "gr\303\274n");
            double x = 41.9, rounded;
            count_predict(&x, &rounded);
            printf("%s %g", apples_class_name(apples_predict_class(&colour)), rounded);
            printf(" %d", colour == APPLES_COLOUR_GRUN);
            printf(" %g %g", apples_category(0, "blue"), apples_category(0, NULL));
            printf(" %d", !apples_class_name(-1));
            return 0;
        }
    """
    write(tmp_path, {"main.c": program})
    run("cc", *STRICT_C, "main.c", "apples.c", "count.c", "-o", "main", cwd=tmp_path)
    assert run(tmp_path / "main") == "good 42 1 -1 nan 1"


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (model_of(*[balanced(12)] * 13), {"layout": "nested"}, "layout='tables'"),
        (model_of(1, features=[Feature("x", "category", ("a\0b",))]), {}, "null character"),
        (model_of(1), {"name": "my-model"}, "letters, digits and underscores"),
        (model_of(1), {"name": "math"}, "would hide a standard"),
        (
            model_of(1, target=Target.linked("y", tuple(range(5000)), 5000, "softmax")),
            {},
            "64 KB of stack",
        ),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.emit(model, "c", **options)
