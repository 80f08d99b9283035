"""zig, whose C compiler carries the headers and libraries of many other platforms."""

import sys
from importlib.util import find_spec

from treecompile.errors import Unavailable
from treecompile.toolchain.compiler import Compiler, compiler_at


def find_zig(target: str) -> Compiler | None:
    """Find the ziglang package or else a zig on the PATH, and aim it at a target triple."""
    arguments = ("cc", "-target", target)
    if find_spec("ziglang"):
        return Compiler("zig", (sys.executable, "-m", "ziglang", *arguments))
    return compiler_at("zig", *arguments)


def require_zig(target: str, purpose: str) -> Compiler:
    """Do as `find_zig` does, or say that `purpose` needs it."""
    if compiler := find_zig(target):
        return compiler
    raise Unavailable(f"{purpose} needs the compiler zig. Install it with: pip install ziglang")
