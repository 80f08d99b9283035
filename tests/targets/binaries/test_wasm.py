"""The WebAssembly module and its loader, in Node and in a browser."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import treecompile as tc
from tests.support import language_cases, programs
from tests.support.languages import Case, failures
from tests.support.models import Split, model_of
from tests.support.random_models import random_model
from tests.support.running import needs, run
from tests.support.wheels import needs_zig
from treecompile.cli.commands import treecompile
from treecompile.ir import Feature, Target
from treecompile.toolchain import compiler

pytestmark = [needs_zig, needs("node")]

ROW = '{ size: 3, colour: "blue" }'


def fruit(cut=2.5, colours=("red", "blue")):
    features = [Feature("size", limits=(-1e9, 1e9)), Feature("colour", "category", colours)]
    trees = [Split(0, [cut], [1, 0], [0, 1]), Split(1, [0], [0.25, 0], [0, 0.5])]
    target = Target.linked("y", ("bad", "good"), 2, "softmax")
    return model_of(*trees, features=features, target=target)


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def node(folder, script):
    """What a script prints, which may use the loader as `model` and print an error with `fault`."""
    opening = """
        import { readFileSync } from "node:fs";
        import * as model from "./predict.wasm.mjs";
        const fault = async (call) => {
            try { await call(); } catch (error) { console.log(`${error.name}: ${error.message}`); }
        };
    """
    (folder / "main.mjs").write_text(opening + script)
    return run("node", folder / "main.mjs").splitlines()


@pytest.fixture(scope="module")
def files():
    return tc.emit(fruit(), "wasm", layout="tables")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fruit().save("first.json")
    fruit(cut=7).save("next.json")

    def run_command(command, status=0):
        result = CliRunner().invoke(treecompile, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run_command


def test_models_of_every_kind_are_verified():
    """`scripts/test-binaries` runs all the cases of the other languages too."""
    kernels = {case.title: case for case in language_cases.GROUPS["kernels"]()}
    operators = ("power", "fmod", "expm1", "rint", "month")
    cases = [
        *(kernels[title] for title in ("many small trees", "symmetric, depth 8", "linear, walked")),
        *(Case(f"seed {seed}", random_model(seed)[0]) for seed in range(3)),
        *(Case(n, programs.operator_model(n), "auto", programs.special_rows()) for n in operators),
        Case("derived", programs.derived_model(1), "tables"),
        Case("refusing a derived column", programs.ratio_model(refuses_missing=True)),
        Case("soft vote", programs.stepped_model("soft vote")),
        Case("several targets", language_cases.with_targets(("a", "b"), (1, 2))),
        Case("wide", language_cases.wide()),
    ]
    assert failures("wasm", cases) == []


def test_the_same_inputs_give_the_same_module_which_imports_nothing(files, tmp_path):
    assert tc.emit(fruit(), "wasm", layout="tables") == files
    write(tmp_path, files)
    script = """
        const bytes = readFileSync(new URL("predict.wasm", import.meta.url));
        console.log(WebAssembly.Module.imports(new WebAssembly.Module(bytes)).length);
    """
    assert node(tmp_path, script) == ["0"]


def test_faulty_rows_throw_as_in_javascript(files, tmp_path):
    script = """
        const rows = [{ size: 1e10, colour: null }, { size: "1", colour: null }, { size: 1 }];
        for (const row of rows) {
            await fault(() => model.predict(row));
        }
        await fault(() => model.predictBatch(new Float64Array(3), new Float64Array(4)));
    """
    write(tmp_path / "wasm", files)
    write(tmp_path / "plain", {"predict.wasm.mjs": tc.emit(fruit(), "javascript")["predict.mjs"]})
    errors = node(tmp_path / "wasm", script)
    assert len(errors) == 4
    assert errors == node(tmp_path / "plain", script)


@pytest.mark.parametrize(
    "source", ["new WebAssembly.Module(bytes)", "bytes", "Promise.resolve(new Response(bytes))"]
)
def test_without_the_file_beside_it_the_loader_takes_it_from_the_caller(files, tmp_path, source):
    write(tmp_path, {"predict.wasm.mjs": files["predict.wasm.mjs"], "other": files["predict.wasm"]})
    script = f"""
        await fault(() => model.predict({ROW}));
        const bytes = readFileSync(new URL("other", import.meta.url));
        await model.load({source});
        console.log(model.predict({ROW}));
    """
    fault, label = node(tmp_path, script)
    assert fault.startswith("Error: predict.wasm is not loaded: ENOENT")
    assert label == "good"


def test_the_module_of_another_model_is_refused(files, tmp_path):
    swapped = tc.emit(fruit(colours=("blue", "red")), "wasm", layout="tables")
    write(tmp_path, files | {"predict.wasm": swapped["predict.wasm"]})
    printed = node(tmp_path, f"await fault(() => model.predict({ROW})); await fault(model.load);")
    assert ["another model" in line for line in printed] == [True, True]


def test_it_is_checked_and_replaced_with_care(cli, monkeypatch):
    def contents():
        return {path.name: path.read_bytes() for path in Path("out").iterdir()}

    assert "wasm: verified" in cli("emit first.json --target wasm -o out --check-script")
    run("node", "--test", "out/predict.wasm.test.mjs")
    first = contents()
    with monkeypatch.context() as no_zig:
        no_zig.setattr(compiler, "find_spec", lambda name: None)
        no_zig.setenv("PATH", "")
        assert "pip install ziglang" in cli("emit next.json --target wasm -o out", status=2)
    assert contents() == first

    cli("emit next.json --target wasm -o out")
    assert "MISMATCH" in cli("verify first.json --dir out", status=1)
    Path("out/predict.wasm").write_bytes(contents()["predict.wasm"] + b"\0\1\0")
    assert "was edited" in cli("emit first.json --target wasm -o out", status=2)


@needs("tsc")
def test_typescript_knows_the_loader(files, tmp_path):
    caller = f"""
        import {{ load, predict }} from "./predict.wasm.mjs";
        await load(new Uint8Array());
        export const label: "bad" | "good" = predict({ROW});
    """
    write(tmp_path, files | {"main.mts": caller})
    flags = ["--strict", "--noEmit", "--module", "node16", "--target", "es2022", "--lib", "es2022"]
    run("tsc", *flags, "main.mts", cwd=tmp_path)


def test_in_a_browser(files, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    write(tmp_path, files | {"index.html": "<title>Test</title>"})
    random = np.random.default_rng(0)
    rows = np.stack([random.normal(2.5, size=1300), random.integers(-1, 2, 1300)], axis=1)
    script = f"""async () => {{
        const model = await import("./predict.wasm.mjs");
        const out = new Float64Array(2600);
        model.predictBatch(new Float64Array({json.dumps(rows.ravel().tolist())}), out);
        const absent = await model.load(fetch("absent.wasm")).catch((error) => error.message);
        return [model.predict({ROW}), [...out], absent];
    }}"""

    def serve(route):
        """Answer from the folder, so that no request leaves the browser."""
        path = tmp_path / route.request.url.rpartition("/")[2]
        route.fulfill(path=path) if path.exists() else route.fulfill(status=404)

    with playwright.sync_playwright() as driver:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        page = driver.chromium.launch(executable_path=chromium, args=quiet).new_page()
        page.route("**/*", serve)
        page.goto("https://model.test/index.html")
        label, outputs, absent = page.evaluate(script)
    raw_rows = [[size, ("red", "blue", "other")[int(code)]] for size, code in rows]
    np.testing.assert_allclose(outputs, fruit().predict_proba(raw_rows).ravel(), rtol=1e-12)
    assert label == "good"
    assert absent.endswith("absent.wasm gave the status 404")
