"""Ways of running generated code."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

import treecompile as tc

STRICT_C = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]

BACK_ENDS = {
    "python": ("python", {"layout": "nested"}),
    "python-tables": ("python", {"layout": "tables"}),
    "sqlite": ("sql", {}),
    "sqlite-query": ("sql", {"table": "inputs"}),
    "duckdb": ("sql", {"dialect": "duckdb"}),
    "duckdb-query": ("sql", {"dialect": "duckdb", "table": "some schema.my table"}),
    "c-nested": ("c", {"layout": "nested"}),
    "c-tables": ("c", {"layout": "tables"}),
    "c-compact": ("c", {"layout": "tables", "optimize": "size"}),
}
every_back_end = pytest.mark.parametrize("back_end", BACK_ENDS)


def assert_verifies(model, back_end, data=None):
    target, options = BACK_ENDS[back_end]
    if target == "sql" and len(tc.load(model).output.targets) > 1:
        options = {"table": "t", **options}
    report = tc.verify(model, data, targets=target, **options)
    assert report.ok, str(report)


def python_module(model, **options):
    names = {"__name__": "predict"}
    exec(tc.emit(model, "python", **options)["predict.py"], names)
    return SimpleNamespace(**names)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


COMPILERS = [pytest.param(name, marks=needs(name)) for name in ("gcc", "clang")]


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def run(*command, **options):
    """Standard output, from a command that must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def score_file(folder, model, content):
    """Run a model's `predict.py` on the text of a CSV file."""
    write(folder, tc.emit(model, "python"))
    command = [sys.executable, "-S", "predict.py"]
    return subprocess.run(command, cwd=folder, input=content.encode(), capture_output=True)
