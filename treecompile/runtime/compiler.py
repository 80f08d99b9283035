"""From C source to a shared library, with the machine's own compiler."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from treecompile.runtime.answers import CodeFailed, Unavailable

_LONGEST_COMPLAINT = 1500


def compiler_command() -> list[str]:
    """`$CC`, which may carry flags, or else the first usual compiler on the PATH."""
    named = shlex.split(os.environ.get("CC", ""))
    for command in [named] if named else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    if named:
        raise Unavailable(f"CC names the C compiler {named[0]!r}, which was not found.")
    raise Unavailable(
        "No C compiler was found. Install gcc or clang (apt install gcc, xcode-select --install), "
        "or name one in the CC variable."
    )


def build_library(files: Mapping[str, str], folder: Path) -> Path:
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    library = folder / "library.so"
    sources = [str(folder / name) for name in files if name.endswith(".c")]
    command = [*compiler_command(), "-O2", "-shared", "-fPIC", *sources, "-o", str(library), "-lm"]
    built = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if built.returncode != 0:
        complaint = built.stderr.replace(f"{folder}{os.sep}", "")[:_LONGEST_COMPLAINT].strip()
        raise CodeFailed(f"{command[0]} could not build the code:\n{complaint}")
    return library
