"""Each guide is followed from start to end, and must print what it shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.test_docs import CHECKOUT, run_example

GUIDES = sorted(CHECKOUT.glob("docs/guides/*.md"))
BLOCK = re.compile(r"(?:Save this as `(.*?)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_console(block):
    """Run each command after a $. In the output that follows it, `...` stands for any text."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        done = subprocess.run(
            command, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": path}
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
        assert re.fullmatch(pattern, done.stdout, re.DOTALL), f"{command}\n{done.stdout}"


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_works_as_written(guide, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = guide.read_text("utf-8"), {}
    for table in re.findall(r"\]\(([^)]*\.csv)\)", text):
        shutil.copy(guide.parent / table, tmp_path)
    for file_name, language, block in BLOCK.findall(text):
        if file_name:
            Path(file_name).write_text(block, "utf-8")
        elif language == "python":
            run_example(block, names)
        else:
            assert language == "console"
            run_console(block)
