"""Installs a wheel in a folder of its own, and calls it from a Python with no other package."""

import pickle
import platform
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from treecompile.errors import CodeFailed, Unavailable
from treecompile.ir import Model
from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.targets.explanations import check_explanations
from treecompile.targets.python.runner import answers_of, user_rows
from treecompile.targets.running import Run, named_row
from treecompile.targets.wheel.options import WheelOptions
from treecompile.targets.wheel.platforms import has_stable_abi, name_of_this_machine
from treecompile.templating import source
from treecompile.toolchain.scratch import REMEDY, scratch_folder

_CELLS_AT_ONCE = 200_000  # as Python objects, they take ten times the memory
_CANNOT_LOAD, _NO_MEMORY = 3, 4  # the driver's exit statuses
_KILLED = -9
_LONGEST_COMPLAINT = 1500


def run_wheel(wheel: bytes, options: WheelOptions, model: Model, columns: Sequence[Array]) -> Run:
    _check_platform(options)
    with scratch_folder() as folder:
        installed = _Installation(folder, wheel, options)
        rows = user_rows(model.feature_names, columns)
        n_at_once = max(_CELLS_AT_ONCE // len(columns), 64)
        results = installed.call(["predict", "predict_proba", "predict_raw"], rows, n_at_once)
        try:
            answers = [
                answers_of("predict", model.output, lambda name: results[name]),
                answers_of("predict_batch", model.output, lambda name: results[f"{name}_batch"]),
            ]
            if installed.call(["explain"], [], 1):
                _check_explanations(installed, model, columns)
        except (CodeFailed, Unavailable):
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise CodeFailed(f"The wheel is for a model of another shape: {error!r}") from error
    return Run(f"{installed.how} and run in Python {platform.python_version()}", answers)


def _check_platform(options: WheelOptions) -> None:
    if not has_stable_abi():
        raise Unavailable("The wheel needs CPython's stable ABI, which this Python does not have.")
    if not options.built_for.runs_here:
        raise Unavailable(
            f"This is {name_of_this_machine()}, and the wheel is for {options.built_for.name}. "
            "`treecompile verify --dir` checks it there."
        )


def _check_explanations(installed: "_Installation", model: Model, columns: Sequence[Array]) -> None:
    def one_by_one(positions: Ints) -> Floats:
        return explained(positions, "explain")

    def in_batch(positions: Ints) -> Floats:
        """Explain each row eight times over, which is enough for the batch kernel."""
        return explained(np.repeat(positions, 8), "explain_batch")[::8]

    def explained(positions: Ints, function: str) -> Floats:
        rows = [named_row(model, columns, position) for position in positions]
        return np.array(installed.call(["explain"], rows, len(rows))[function], np.float64)

    check_explanations(model, columns, one_by_one, in_batch)


class _Installation:
    def __init__(self, folder: Path, wheel: bytes, options: WheelOptions) -> None:
        self._folder, self._name = folder, options.name
        self._packages = folder / "packages"
        (folder / "driver.py").write_text(source("wheel/driver.py"), encoding="utf-8")
        path = folder / options.file_name
        path.write_bytes(wheel)
        has_pip = find_spec("pip") is not None  # an environment that uv made has none
        self.how = "installed by pip" if has_pip else "unpacked"
        try:
            with zipfile.ZipFile(path) as archive:
                archive.extractall(folder / "unpacked" if has_pip else self._packages)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise CodeFailed(f"The wheel is damaged: {error}") from error
        if has_pip:
            self._install(path)

    def _install(self, wheel: Path) -> None:
        """The flags keep pip from the network, and from the user's own settings."""
        done = self._python(
            *("-m", "pip", "--isolated", "install", "--no-index", "--no-compile", "--quiet"),
            *("--disable-pip-version-check", "--no-user", "--target", self._packages, wheel),
        )
        if done.returncode:
            raise Unavailable(f"pip could not install the wheel:\n{_complaint(done)}")

    def call(self, functions: list[str], rows: Iterable[Any], n_at_once: int) -> dict[str, Any]:
        """Give what `driver.py` finds: the results of each function and of its batch form."""
        remaining = iter(rows)
        with (self._folder / "rows.pickle").open("wb") as file:
            while part := list(islice(remaining, n_at_once)):
                pickle.dump(part, file)
        done = self._python("-I", "-S", "driver.py", self._packages, self._name, *functions)
        if done.returncode == _CANNOT_LOAD:
            raise Unavailable(f"The wheel does not load here: {_complaint(done)}\n{REMEDY}")
        if done.returncode in (_NO_MEMORY, _KILLED):
            raise Unavailable("Python ran out of memory. Free some, or use a larger machine.")
        if done.returncode:
            raise CodeFailed(f"The wheel failed:\n{_complaint(done)}")
        return pickle.loads((self._folder / "results.pickle").read_bytes())

    def _python(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )


def _complaint(done: subprocess.CompletedProcess[str]) -> str:
    return done.stderr.strip()[-_LONGEST_COMPLAINT:] or f"status {done.returncode}"
