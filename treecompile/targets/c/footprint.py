"""How much flash and RAM generated C needs, as a compiler measures it."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from treecompile.errors import CodeFailed, Unavailable, option
from treecompile.targets.c.options import COptions
from treecompile.toolchain.compiler import Compiler, compiler_at, named_compiler, with_a_compiler

CORTEX_M4 = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")
_UNO = "-mmcu=atmega328p"
_FLAGS = ("-Os", "-fno-asynchronous-unwind-tables", "-fstack-usage")
_LINKING = ("-ffunction-sections", "-fdata-sections", "-nostartfiles", "-Wl,--gc-sections", "-lm")
_FOR_ONE_ROW = ("predict", "predict_class", "class_name", "category")


@dataclass(frozen=True)
class Footprint:
    flash: int
    static_ram: int
    stack: int
    machine: str
    is_linked: bool  # and so includes the routines of the compiler's libraries

    def __str__(self) -> str:
        routines = "with the" if self.is_linked else "before any"
        return (
            f"{self.flash:,} bytes of flash, at most {self.stack:,} bytes of stack, "
            f"{self.static_ram:,} bytes of other RAM and no heap on {self.machine}, "
            f"{routines} math routines that it calls"
        )


def device_compiler() -> Compiler | None:
    """Find `$CC`, or else the compiler for a Cortex-M4. Without both, this machine stands in."""
    compiler = named_compiler()
    if compiler is None:
        return compiler_at("arm-none-eabi-gcc", *CORTEX_M4, "--specs=nano.specs")
    if is_avr(compiler) and not any(flag.startswith("-mmcu") for flag in compiler.command):
        return replace(compiler, command=(*compiler.command, _UNO))
    return compiler


def is_avr(compiler: Compiler | None) -> bool:
    return compiler is not None and compiler.name.startswith("avr-")


def measure(files: Mapping[str, str], options: COptions | None = None) -> Footprint:
    """Measure the code that was emitted with `options`."""
    options, compiler = options or COptions(), device_compiler()
    if compiler is None:
        return with_a_compiler(lambda own: _unlinked(own, files))
    lacks_doubles = is_avr(compiler) and "-mdouble=64" not in compiler.command
    if lacks_doubles and options.precision != "float32":
        raise Unavailable(f"An AVR has no 64-bit doubles. Use {option('precision', 'float32')}.")
    if compiler.is_for_a_device:
        # Linking fails without the device's C library, and for code that is too large for it.
        with suppress(Unavailable, CodeFailed):
            return _linked(compiler, files, options.c_prefix)
    return _unlinked(compiler, files)


def _linked(compiler: Compiler, files: Mapping[str, str], prefix: str) -> Footprint:
    """Measure what a program gains by calling all the functions for one row."""
    kept = [f"-Wl,-u,{prefix}_{name}" for name in _FOR_ONE_ROW]
    flags = [*_LINKING, *kept, f"-Wl,-e,{prefix}_predict"]
    return _footprint(compiler, files, flags, is_linked=True)


def _unlinked(compiler: Compiler, files: Mapping[str, str]) -> Footprint:
    return _footprint(compiler, files, ["-c", "-ffreestanding"], is_linked=False)


def _footprint(
    compiler: Compiler, files: Mapping[str, str], flags: Sequence[str], is_linked: bool
) -> Footprint:
    size = _size_program(compiler)
    with compiler.built(files, [*_FLAGS, *flags, "-o", "code.o"]) as folder:
        report = subprocess.run([size, "code.o"], cwd=folder, capture_output=True)
        usage = b"".join(path.read_bytes() for path in folder.glob("*.su"))
    if report.returncode != 0 or not usage:
        raise Unavailable(f"{compiler.name} and {size} gave no sizes. Install gcc and binutils.")
    code, data, zeros = map(int, report.stdout.splitlines()[1].split()[:3])
    # Nothing recurses, so no chain of calls can need more than all the frames together.
    stack = sum(int(line.split(b"\t")[1]) for line in usage.splitlines())
    return Footprint(code + data, data + zeros, stack, _machine(compiler), is_linked)


def _size_program(compiler: Compiler) -> str:
    """Find the `size` of the compiler's own binutils, as avr-size is for avr-gcc."""
    own = re.sub(r"(gcc|clang|cc|g\+\+)[^+]*$", "size", compiler.name)
    folders = os.pathsep.join([str(Path(compiler.command[0]).parent), *os.get_exec_path()])
    found = (own != compiler.name and shutil.which(own, path=folders)) or shutil.which("size")
    if not found:
        raise Unavailable("Measuring needs the program 'size', from binutils.")
    return found


def _machine(compiler: Compiler) -> str:
    """Name the processor, as in `atmega328p (avr-gcc -Os)`."""
    flags = (flag.partition("=") for flag in compiler.command)
    processors = [value for flag, _, value in flags if flag in ("-mmcu", "-mcpu")]
    if compiler.is_for_a_device:
        return f"{processors[-1] if processors else 'the device'} ({compiler.name} -Os)"
    return f"a computer ({compiler.name} -Os)"
