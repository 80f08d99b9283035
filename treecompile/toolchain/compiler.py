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
from treecompile.toolchain.scratch import REMEDY, scratch_folder

_LONGEST_COMPLAINT = 1500
# A lack of headers, room or memory is a "fatal error", or else has no line number.
_ERROR_IN_CODE = re.compile(r":\d+: error:")
# Without the last, a library of the user's with the same names could answer for ours.
_SHARED_FLAGS = ("-O2", "-shared", "-fPIC", "-fno-semantic-interposition")


@dataclass(frozen=True)
class Compiler:
    name: str
    command: tuple[str, ...]

    @contextmanager
    def built(self, files: Mapping[str, str], flags: Sequence[str]) -> Iterator[Path]:
        """A temporary folder in which the C files were compiled."""
        with scratch_folder() as folder:
            for name, text in files.items():
                (folder / name).write_text(text, encoding="utf-8")
            sources = [name for name in files if name.endswith(".c")]
            done = subprocess.run(
                [*self.command, *sources, *flags],
                cwd=folder,
                # An interrupted compiler's own temporary files then go with the folder.
                env=os.environ | {"TMPDIR": str(folder), "LC_ALL": "C"},
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
            if done.returncode != 0:
                complaint = done.stderr[:_LONGEST_COMPLAINT].strip() or f"status {done.returncode}"
                if _ERROR_IN_CODE.search(done.stderr):
                    raise CodeFailed(f"{self.name} could not build the code:\n{complaint}")
                raise Unavailable(f"The C compiler {self.name} failed: {complaint}\n{REMEDY}")
            yield folder

    def shared_library(self, files: Mapping[str, str]) -> bytes:
        with self.built(files, [*_SHARED_FLAGS, "-o", "library.so", "-lm"]) as folder:
            return (folder / "library.so").read_bytes()


def compiler_at(name: str, *flags: str) -> Compiler | None:
    path = shutil.which(name)
    return Compiler(Path(name).name, (str(Path(path).absolute()), *flags)) if path else None


def find_compiler() -> Compiler:
    """`$CC`, which may carry flags; or a usual compiler on the PATH; or the ziglang package."""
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
