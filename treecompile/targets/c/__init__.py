"""C99 that builds as C++ too: nested ifs for small models, else fast or compact tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from treecompile.errors import CodeFailed, Unavailable
from treecompile.targets.backend import Backend, Files, text_files
from treecompile.targets.c.options import COptions

if TYPE_CHECKING:
    from treecompile.ir import Model
    from treecompile.ir.arrays import Array
    from treecompile.targets.running import Run


class CBackend(Backend[COptions]):
    name = "c"
    options = COptions
    is_verified_by_default = True

    def file_names(self, options: COptions) -> list[str]:
        return [f"{options.name}.c", f"{options.name}.h"]

    def emit(self, model: Model, options: COptions) -> Files:
        from treecompile.targets.c.emit import emit_c

        return emit_c(model, options)

    def run(self, files: Files, options: COptions, model: Model, columns: Sequence[Array]) -> Run:
        from treecompile.targets.c.runner import run_c

        return run_c(text_files(files), options, model, columns)

    def should_run_here(self, options: COptions) -> bool:
        from treecompile.toolchain.compiler import find_compiler

        try:
            find_compiler()
        except Unavailable:
            return False
        return True

    def remarks(self, files: Files, options: COptions) -> list[str]:
        from treecompile.targets.c.footprint import measure

        if options.optimize != "size":
            return []
        try:
            return [f"Size: {measure(text_files(files), options)}."]
        except (Unavailable, CodeFailed) as reason:
            return [f"Size: not measured. {reason}"]
