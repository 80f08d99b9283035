"""From C source to a shared library, with the machine's own compiler."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from treecompile.errors import CodeFailed, Unavailable
from treecompile.templating import render
from treecompile.toolchain.scratch import REMEDY, scratch_folder

Built = TypeVar("Built")

_LONGEST_COMPLAINT = 1500
# A lack of headers, room or memory is a "fatal error", or else has no line number.
_ERROR_IN_CODE = re.compile(r"(:\d+|\d\)) ?: error( C\d+)?:")
# Without the last, a library of the user's with the same names could answer for ours.
_UNIX_FLAGS = ("-O2", "-shared", "-fPIC", "-fvisibility=default", "-fno-semantic-interposition")
# clang for MSVC rejects -fPIC, and has no library of mathematics to link with.
_WINDOWS_FLAGS = ("-O2", "-shared", "-o", "library.dll")
_MICROSOFT_FLAGS = ("-nologo", "-O2", "-std:c11", "-utf-8", "-fp:precise", "-LD", "-Felibrary.dll")
# As in avr-gcc, arm-none-eabi-gcc, xtensa-esp32-elf-gcc and clang --target=avr.
_DEVICE_TARGET = re.compile(r"^avr\b|-none-|-elf\b")
_TARGET_FLAG = re.compile(r"--?target[= ](\S+)")


@dataclass(frozen=True)
class Compiler:
    name: str
    command: tuple[str, ...]

    @property
    def is_for_a_device(self) -> bool:
        """Whether it builds for a processor with no operating system, and so not for this one."""
        targets = [self.name, *_TARGET_FLAG.findall(" ".join(self.command[1:]))]
        return any(map(_DEVICE_TARGET.search, targets))

    @property
    def takes_microsoft_flags(self) -> bool:
        return Path(self.name).stem.lower() in ("cl", "clang-cl")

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
        # An interrupted compiler's own temporary files then go with the folder.
        temporary = dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(folder))
        done = subprocess.run(
            [*self.command, *(name for name in files if name.endswith(".c")), *flags],
            cwd=folder,
            env=os.environ | temporary | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,  # where cl.exe complains
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        return None if done.returncode == 0 else done.stdout.strip() or f"status {done.returncode}"

    def shared_library(self, files: Mapping[str, str]) -> bytes:
        if self.takes_microsoft_flags:
            name, flags = "library.dll", list(_MICROSOFT_FLAGS)
        elif sys.platform == "win32":
            name, flags = "library.dll", list(_WINDOWS_FLAGS)
        else:
            name, flags = "library.so", [*_UNIX_FLAGS, "-o", "library.so", "-lm"]
        with self.built(files, flags) as folder:
            return (folder / name).read_bytes()


def compiler_at(name: str, *flags: str) -> Compiler | None:
    path = shutil.which(name)
    return Compiler(Path(name).name, (str(Path(path).absolute()), *flags)) if path else None


def zig_compiler(*flags: str) -> Compiler | None:
    """Find the C compiler of the ziglang package, or else that of a zig on the PATH."""
    if find_spec("ziglang"):
        return Compiler("zig", (sys.executable, "-m", "ziglang", "cc", *flags))
    return compiler_at("zig", "cc", *flags)


def cross_compiler(target: str, purpose: str) -> Compiler:
    """Aim zig, which carries many platforms' libraries, at a target that `purpose` needs."""
    if compiler := zig_compiler("-target", target):
        return compiler
    raise Unavailable(f"{purpose} needs the compiler zig. Install it with: pip install ziglang")


def named_compiler() -> Compiler | None:
    """Find the compiler that `$CC` names, which may carry flags. Gives None if it is not set."""
    text = os.environ.get("CC", "").strip()
    if compiler := compiler_at(text):  # a path with spaces needs no quotes if it is alone
        return compiler
    try:
        words = shlex.split(text.replace("\\", "\\\\") if sys.platform == "win32" else text)
    except ValueError as error:
        raise Unavailable(f"The CC variable is not a command: {error}.") from None
    if not words:
        return None
    if compiler := compiler_at(*words):
        return compiler
    raise Unavailable(f"CC names the C compiler {words[0]!r}, which was not found.")


def find_compiler() -> Compiler:
    """Find the first choice among the compilers for this machine."""
    return _compilers()[0]


def with_a_compiler(build: Callable[[Compiler], Built]) -> Built:
    """Call `build` with each compiler for this machine, until one of them works.

    A compiler can be there and yet build nothing, as `cc` is on a Mac without the developer tools.
    """
    failures = []
    for compiler in _compilers():
        try:
            return build(compiler)
        except Unavailable as failure:
            failures.append(failure)
    raise failures[0]


def _compilers() -> list[Compiler]:
    """List `$CC` alone, or else the usual compilers that are installed, in order of choice."""
    named = named_compiler()
    if named and not named.is_for_a_device:
        return [named]
    found = [compiler_at(name) for name in ("cc", "gcc", "clang")]
    found.append(zig_compiler("-mcpu=baseline"))  # left alone, it builds for this processor only
    if sys.platform == "win32":
        found.append(compiler_at("cl"))  # last, because it gets no vector kernels
    if not any(found):
        raise Unavailable(
            "No C compiler was found. Install gcc or clang (apt install gcc, xcode-select "
            "--install), or one that comes as a Python package: pip install ziglang"
        )
    return [compiler for compiler in found if compiler]
