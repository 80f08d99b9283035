"""Every example runs, and prints what its folder says that it does."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.running import run

EXAMPLES = Path(__file__).parent.parent / "examples"


def run_example(name, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = EXAMPLES / name / "run.sh"
    return run("sh", script, cwd=folder, env=os.environ | {"PATH": path}, encoding="utf-8")


@pytest.mark.parametrize(
    "name", sorted(path.parent.name for path in EXAMPLES.glob("*/expected.txt"))
)
def test_example(tmp_path, name):
    if name == "arduino" and not (shutil.which("simavr") and Path("/usr/share/arduino").exists()):
        pytest.skip("simavr and the Arduino core are not installed")
    assert run_example(name, tmp_path) == (EXAMPLES / name / "expected.txt").read_text("utf-8")


def test_the_committed_sample_is_what_treecompile_writes_today(tmp_path):
    run_example("generated", tmp_path)
    written = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert len(written) == 5
    assert written == {name: (EXAMPLES / "generated" / name).read_bytes() for name in written}
