"""How much flash and stack generated C needs, as a compiler measures it."""

import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

from treecompile.errors import Unavailable
from treecompile.toolchain.compiler import compiler_at, find_compiler

CORTEX_M4 = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")
_FLAGS = ("-Os", "-c", "-ffreestanding", "-fno-asynchronous-unwind-tables", "-fstack-usage")


@dataclass(frozen=True)
class Footprint:
    flash: int
    stack: int
    machine: str

    def __str__(self) -> str:
        return (
            f"{self.flash:,} bytes of flash, at most {self.stack:,} bytes of stack and no heap "
            f"on {self.machine}, before any math routines that it calls"
        )


def measure(files: Mapping[str, str]) -> Footprint:
    """Measure for a Cortex-M4 if its compiler is installed, and else for this machine."""
    cross = compiler_at("arm-none-eabi-gcc", *CORTEX_M4)
    compiler, size = cross or find_compiler(), "arm-none-eabi-size" if cross else "size"
    if not shutil.which(size):
        raise Unavailable(f"Measuring needs the program {size!r}, from binutils.")
    with compiler.built(files, _FLAGS) as folder:
        report = subprocess.run([size, *folder.glob("*.o")], capture_output=True, text=True)
        usage = "".join(path.read_text() for path in folder.glob("*.su"))
    if report.returncode != 0 or not usage:
        raise Unavailable(f"{compiler.name} and {size} gave no sizes. Install gcc and binutils.")
    code, data = map(int, report.stdout.splitlines()[1].split()[:2])
    # Nothing recurses, so no chain of calls can need more than all the frames together.
    stack = sum(int(line.split("\t")[1]) for line in usage.splitlines())
    return Footprint(
        code + data, stack, f"{'a Cortex-M4' if cross else 'this machine'} ({compiler.name} -Os)"
    )
