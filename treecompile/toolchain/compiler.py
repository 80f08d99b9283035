"""From C source to a shared library, with the machine's own compiler."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from treecompile.errors import CodeFailed, Unavailable
from treecompile.templating import render
from treecompile.toolchain.scratch import REMEDY, scratch_folder

_LONGEST_COMPLAINT = 1500
# A lack of headers, room or memory is a "fatal error", or else has no line number.
_ERROR_IN_CODE = re.compile(r":\d+: error:")
# Without the last, a library of the user's with the same names could answer for ours.
_SHARED_FLAGS = ("-O2", "-shared", "-fPIC", "-fvisibility=default", "-fno-semantic-interposition")


@dataclass(frozen=True)
class Compiler:
    name: str
    command: tuple[str, ...]

    @contextmanager
    def built(self, files: Mapping[str, str], flags: Sequence[str]) -> Iterator[Path]:
        """Compile the C files in a temporary folder, and give that folder.

        The code is blamed for a failure only if the compiler points at one of its lines, and can
        build other code that is known to be sound.
        """
        with scratch_folder() as folder:
            complaint = self._complaint(folder, files, flags)
            if complaint is None:
                yield folder
                return
            shown = complaint[:_LONGEST_COMPLAINT]
            if _ERROR_IN_CODE.search(complaint):
                control = {"control.c": render("c/control.c.j2")}
                if self._complaint(folder, control, flags) is None:
                    raise CodeFailed(f"{self.name} could not build the code:\n{shown}")
            raise Unavailable(f"The C compiler {self.name} failed: {shown}\n{REMEDY}")

    def _complaint(
        self, folder: Path, files: Mapping[str, str], flags: Sequence[str]
    ) -> str | None:
        """Run the compiler. Gives None if it succeeds, and else what it said."""
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        done = subprocess.run(
            [*self.command, *(name for name in files if name.endswith(".c")), *flags],
            cwd=folder,
            # An interrupted compiler's own temporary files then go with the folder.
            env=os.environ | {"TMPDIR": str(folder), "LC_ALL": "C"},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        return None if done.returncode == 0 else done.stderr.strip() or f"status {done.returncode}"

    def shared_library(self, files: Mapping[str, str]) -> bytes:
        with self.built(files, [*_SHARED_FLAGS, "-o", "library.so", "-lm"]) as folder:
            return (folder / "library.so").read_bytes()


def compiler_at(name: str, *flags: str) -> Compiler | None:
    path = shutil.which(name)
    return Compiler(Path(name).name, (str(Path(path).absolute()), *flags)) if path else None


def find_compiler() -> Compiler:
    """Find `$CC`, which may carry flags, or a usual compiler on the PATH, or else ziglang."""
    try:
        named = shlex.split(os.environ.get("CC", ""))
    except ValueError as error:
        raise Unavailable(f"The CC variable is not a command: {error}.") from None
    if named:
        if compiler := compiler_at(*named):
            return compiler
        raise Unavailable(f"CC names the C compiler {named[0]!r}, which was not found.")
    if compiler := next(filter(None, map(compiler_at, ("cc", "gcc", "clang"))), None):
        return compiler
    if find_spec("ziglang"):
        # Left alone, zig builds for this processor only.
        return Compiler("zig", (sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline"))
    raise Unavailable(
        "No C compiler was found. Install gcc or clang (apt install gcc, xcode-select --install), "
        "or one that comes as a Python package: pip install ziglang"
    )
