"""What differs on Windows. docs/platforms.md says how to run this from Linux."""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import treecompile as tc
from treecompile import atomic
from treecompile.cli.commands import treecompile
from treecompile.toolchain.compiler import find_compiler

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")

PROGRAM = [sys.executable, "-m", "treecompile"]
SIZES = np.random.default_rng(0).uniform(0, 10, 300).round(2)
TABLE = pd.DataFrame(
    {
        "größe": SIZES,
        "city": ["Łódź", "東京", "Köln"] * 100,
        "grade": np.where(SIZES > 5, "хорошо", "naïve"),
    }
)
FEATURES = TABLE.drop(columns="grade")


@pytest.fixture(scope="module")
def model():
    return tc.load(
        tc.RandomForestClassifier(n_estimators=8, random_state=0).fit(FEATURES, TABLE["grade"])
    )


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, model):
    """Work, build and cache where the names have spaces, and letters of no one code page."""
    folder = tmp_path / "Zoë 山田" / "my models"
    (folder / "temp").mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("TREECOMPILE_CACHE", str(folder / "cache"))
    monkeypatch.setenv("TMPDIR", str(folder / "temp"))
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "temp"))
    TABLE.to_csv("données.csv", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    model.save("model.json")
    return folder


def cli(*arguments, status=0):
    result = CliRunner().invoke(treecompile, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.mark.parametrize("target", ["python", "sql", pytest.param("c", marks=needs_gcc)])
def test_code_is_trained_written_and_verified(target):
    printed = cli("train-and-emit", "données.csv", "--target", target, "-o", r"out\код")
    assert "NOT RUN" not in printed
    assert "verified" in printed.lower()
    written = list(Path("out", "код").iterdir())
    assert written
    assert not any(b"\r" in path.read_bytes() for path in written)
    assert not list(Path("temp").iterdir())


def test_files_that_git_gave_windows_line_ends_are_still_ours():
    cli("emit", "model.json", "--target", "python", "-o", "out")
    path = Path("out", "predict.py")
    written = path.read_bytes()
    path.write_bytes(written.replace(b"\n", b"\r\n"))
    cli("emit", "model.json", "--target", "python", "-o", "out")
    assert path.read_bytes() == written


def test_pipes_carry_the_same_bytes_as_files():
    cli("predict", "model.json", "données.csv", "-o", "answers.csv")
    piped = subprocess.run(
        [*PROGRAM, "predict", "model.json", "-"],
        input=Path("données.csv").read_bytes(),
        capture_output=True,
    )
    assert piped.returncode == 0, piped.stderr
    assert piped.stdout == Path("answers.csv").read_bytes()
    assert "хорошо" in piped.stdout.decode()


def test_a_reader_may_stop_early_and_arguments_are_not_patterns():
    Path("5").touch()
    command = [*PROGRAM, "train", "données.csv", "--na", "?", "-o", "new.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        complaints = process.stderr.read()
    assert process.returncode == 0, complaints
    assert tc.load("new.json").training["na"] == ["?"]


def test_a_file_that_is_open_elsewhere_is_kept():
    Path("answers.csv").write_text("earlier")
    arguments = ("predict", "model.json", "données.csv", "-o", "answers.csv", "--force")
    with Path("answers.csv").open():
        assert "answers.csv: It is open in another program" in cli(*arguments, status=2)
    assert Path("answers.csv").read_text() == "earlier"
    cli(*arguments)
    assert not list(Path().glob(".treecompile*"))


def test_two_runs_cannot_write_to_one_folder_at_once(monkeypatch):
    monkeypatch.setattr(atomic, "_SECONDS_FOR_A_LOCK", 0.1)

    def other_run():
        with pytest.raises(tc.TreecompileError, match="locked"):
            atomic.write_files({Path("theirs"): "text"})

    atomic.write_files({Path("ours"): "text"}, last_check=other_run)
    assert not Path("theirs").exists()
    atomic.write_files({Path("theirs"): "text"})
    assert not list(Path().glob(".treecompile*"))


@needs_gcc
def test_a_library_answers_and_then_leaves_nothing(model):
    rows = FEATURES.assign(größe=SIZES[::-1])
    fast = tc.compile(model, layout="tables")
    np.testing.assert_allclose(fast.predict_proba(rows), model.predict_proba(rows), atol=1e-12)
    assert list(Path("temp").rglob("*.dll"))
    del fast
    gc.collect()
    assert not list(Path("temp").iterdir())


@needs_gcc
def test_a_library_lasts_until_exit_and_no_longer():
    abandoned = Path("temp", "treecompile-loaded-by-a-killed-process")
    abandoned.mkdir()
    os.utime(abandoned, (0, 0))
    script = (
        "import atexit; atexit.register(lambda: print(ascii(str(fast.predict([1, None]))))); "
        "import treecompile as tc; fast = tc.compile('model.json')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "'na\\xefve'\n", "")
    assert not list(Path("temp").iterdir())


@pytest.mark.parametrize(("form", "flags"), [("{}", ()), ('"{}" -IC:\\own', ("-IC:\\own",))])
def test_cc_keeps_its_backslashes_and_spaces(folder, monkeypatch, form, flags):
    (folder / "gcc.exe").touch()
    monkeypatch.setenv("CC", form.format(folder / "gcc.exe"))
    assert find_compiler().command == (str(folder / "gcc.exe"), *flags)


def test_microsofts_compiler_is_looked_for(folder, monkeypatch):
    (folder / "cl.exe").touch()
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setitem(sys.modules, "ziglang", None)
    assert find_compiler().takes_microsoft_flags


def test_the_example():
    examples = Path(__file__).parents[2] / "examples"
    done = subprocess.run(["cmd", "/c", examples / "windows/run.cmd"], capture_output=True)
    assert done.returncode == 0, done.stderr
    apples = pd.read_csv(examples / "apples/apples.csv")
    graded = pd.read_csv("graded.csv")["prediction"]
    assert graded.tolist() == tc.load("apple model/model.json").predict(apples).tolist()
