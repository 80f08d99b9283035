"""Builds a model's C as an extension module, for this machine or through zig for another."""

from dataclasses import replace

from treecompile.errors import option
from treecompile.ir import Model
from treecompile.targets.c.emit import emit_c
from treecompile.targets.c.options import COptions
from treecompile.targets.wheel.options import WheelOptions
from treecompile.targets.wheel.platforms import Platform, System
from treecompile.templating import render, source
from treecompile.toolchain.compiler import Compiler, cross_compiler, with_a_compiler, zig_compiler

# Python supplies its own symbols when it loads the module. Stripping (-s) drops the paths of the
# build, which would make each one's bytes differ.
_OWN_COMPILER_FLAGS: dict[System, list[str]] = {
    "linux": ["-s"],
    "macos": ["-undefined", "dynamic_lookup", "-mmacosx-version-min=11.0"],
    "windows": [],
}
_ZIG_FLAGS: dict[System, list[str]] = {
    "linux": ["-lm"],
    "macos": ["-undefined", "dynamic_lookup", "-install_name", "_native.abi3.so"],
    "windows": [],
}


def build_extension(model: Model, options: WheelOptions) -> bytes:
    platform = options.built_for
    settings = render(
        "wheel/settings.h.j2", output=model.output, options=options, platform=platform
    )
    files = {
        **emit_c(model, COptions(layout=options.layout, explain=options.explain)),
        "module.c": source("wheel/module.c"),
        "stable_abi.h": source("wheel/stable_abi.h"),
        "settings.h": settings,
    }
    # A wheel for this machine has a zig target only on macOS and Windows.
    if platform.zig_target and (options.platform_names or zig_compiler()):
        return _built_by_zig(files, platform, platform.zig_target)

    def build(compiler: Compiler) -> bytes:
        command = (*compiler.command, *_OWN_COMPILER_FLAGS[platform.system])
        return replace(compiler, command=command).shared_library(files)

    return with_a_compiler(build)


def _built_by_zig(files: dict[str, str], platform: Platform, target: str) -> bytes:
    zig = cross_compiler(target, option("platform", platform.name))
    name = f"_native{platform.extension_suffix}"
    flags = ["-O2", "-shared", "-s", "-fvisibility=hidden", *_ZIG_FLAGS[platform.system]]
    with zig.built(files, [*flags, "-o", name]) as folder:
        return (folder / name).read_bytes()
