"""Each kind of install finds the templates and the built-in table, wherever it is run from."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.running import STRICT_C, run

CHECKOUT = Path(__file__).parent.parent


@pytest.fixture
def project(tmp_path):
    copy = tmp_path / "project"
    for folder in ("treecompile", "templates"):
        shutil.copytree(
            CHECKOUT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / file, copy)
    return copy


@pytest.mark.parametrize("flags", [[], ["--editable"]], ids=["wheel", "editable"])
def test_install(tmp_path, project, flags):
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    python = environment / "bin/python"
    # It borrows our dependencies, but not our own install: their .pth files are not read.
    site = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *offline, *flags, project)
    if not flags:
        sources = {path.relative_to(project) for path in project.glob("treecompile/**/*.py")}
        templates = project.glob("templates/**/*.py")
        sources |= {"treecompile" / path.relative_to(project) for path in templates}
        assert {path.relative_to(site) for path in site.glob("treecompile/**/*.py")} == sources

    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    job = ["train-and-emit", "--target", "c", "--target", "sql", "-o", tmp_path / "out"]
    for command in ([environment / "bin/treecompile"], [python, "-m", "treecompile"]):
        for folder in (tmp_path, project):
            assert run(*command, *job, cwd=folder, env=clean).count(": verified") == 2
    run("cc", *STRICT_C, "-c", "predict.c", cwd=tmp_path / "out")
