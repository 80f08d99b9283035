"""Runs a toolchain's programs in a temporary folder."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from treecompile.errors import CodeFailed, Unavailable

_LONGEST_COMPLAINT = 1500
_KILLED = -9
# How the five runtimes say that memory ran out. Their exit statuses do not tell it from a fault.
_NO_MEMORY = ("OutOfMemory", "out of memory", "Out of memory", "memory allocation of")


@dataclass(frozen=True)
class Workshop:
    folder: Path
    remedy: str

    def write(self, files: Mapping[str, str | bytes]) -> None:
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            data = content.encode() if isinstance(content, str) else content
            (self.folder / name).write_bytes(data)

    def find(self, program: str) -> str:
        """Give the whole path of a program on the PATH."""
        path = shutil.which(program)
        if path is None:
            raise Unavailable(f"{program} was not found. {self.remedy}")
        return str(Path(path).absolute())

    def run(self, *command: str | Path, **variables: str) -> str:
        """Give a command's output. Its failure is the code's, unless memory ran out."""
        # An interrupted compiler's own temporary files then go with the folder.
        temporary = self.folder / "temporary"
        temporary.mkdir(exist_ok=True)
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | {"TMPDIR": str(temporary)} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode == 0:
            return done.stdout
        said, name = (done.stdout + done.stderr).strip(), Path(command[0]).name
        if done.returncode == _KILLED or any(words in said for words in _NO_MEMORY):
            raise Unavailable(f"{name} ran out of memory. Free some, or use a larger machine.")
        raise CodeFailed(f"{name} failed:\n{said[:_LONGEST_COMPLAINT] or done.returncode}")
