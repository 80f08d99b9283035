"""What a wheel can be built for, and the tags by which pip knows where it runs."""

import platform
import re
import sys
import sysconfig
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from treecompile.errors import option, require

System: TypeAlias = Literal["linux", "macos", "windows"]

PYTHON_TAGS = "cp38-abi3"  # the stable ABI, in CPython 3.8 and every later one

_PROCESSORS = {
    "x86_64": "defined(__x86_64__) || defined(_M_X64)",
    "arm64": "defined(__aarch64__) || defined(_M_ARM64)",
}
_SYNONYMS = {"x86_64": "amd64|x64|x86-64", "arm64": "aarch64", "macos": "darwin", "windows": "win"}


@dataclass(frozen=True)
class Platform:
    name: str
    system: System
    tags: tuple[str, ...]
    zig_target: str | None = None

    @property
    def processor(self) -> str | None:
        """The condition by which C's preprocessor knows the processor."""
        return _PROCESSORS.get(self.name.rpartition("-")[2])

    @property
    def extension_suffix(self) -> str:
        return ".pyd" if self.system == "windows" else ".abi3.so"

    @property
    def runs_here(self) -> bool:
        return has_stable_abi() and self.name == name_of_this_machine()


def _manylinux(processor: str) -> tuple[str, ...]:
    """The second is the older name of the first, which pip needed before 20.3."""
    return f"manylinux_2_17_{processor}", f"manylinux2014_{processor}"


# Each zig target has the oldest system that the tags promise.
PLATFORMS = {
    each.name: each
    for each in (
        Platform("linux-x86_64", "linux", _manylinux("x86_64"), "x86_64-linux-gnu.2.17"),
        Platform("linux-arm64", "linux", _manylinux("aarch64"), "aarch64-linux-gnu.2.17"),
        Platform("alpine-x86_64", "linux", ("musllinux_1_2_x86_64",), "x86_64-linux-musl"),
        Platform("alpine-arm64", "linux", ("musllinux_1_2_aarch64",), "aarch64-linux-musl"),
        Platform("macos-x86_64", "macos", ("macosx_11_0_x86_64",), "x86_64-macos.11.0"),
        Platform("macos-arm64", "macos", ("macosx_11_0_arm64",), "aarch64-macos.11.0"),
        Platform("windows-x86_64", "windows", ("win_amd64",), "x86_64-windows-gnu"),
        Platform("windows-arm64", "windows", ("win_arm64",), "aarch64-windows-gnu"),
    )
}


def platform_named(name: object) -> Platform:
    """Find a platform by its name, by another usual spelling of that, or by one of its tags."""
    for each in PLATFORMS.values():
        if name in each.tags:
            return each
    usual = _usual_spelling(str(name))
    require(usual in PLATFORMS, f"{option('platform', name)} is none of {', '.join(PLATFORMS)}.")
    return PLATFORMS[usual]


def this_machine() -> Platform:
    """Describe a wheel for this machine.

    On Linux it needs this machine's C library, so its tag promises nothing about any other.
    """
    name = name_of_this_machine()
    if name in PLATFORMS and PLATFORMS[name].system != "linux":
        return PLATFORMS[name]
    tag = re.sub(r"\W", "_", sysconfig.get_platform()).lower()
    own = Platform(name, "linux", (tag,))
    return replace(own, system="windows") if sys.platform == "win32" else own


def name_of_this_machine() -> str:
    """Name the platform of this Python, which may be another than that of the hardware."""
    if sys.platform == "win32":
        return _usual_spelling(sysconfig.get_platform())
    is_musl = "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "")
    system = "alpine" if is_musl else sys.platform
    return _usual_spelling(f"{system}-{platform.machine()}")


def has_stable_abi() -> bool:
    return sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED")


def _usual_spelling(name: str) -> str:
    """Turn such as Docker's `linux/amd64` into `linux-x86_64`."""
    name = re.sub("[/_]", "-", name.lower())
    for usual, others in _SYNONYMS.items():
        name = re.sub(rf"\b({others})\b", usual, name)
    return name
