"""Python that needs only the standard library."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from treecompile.targets.backend import Backend, Files, text_files
from treecompile.targets.python.options import PythonOptions

if TYPE_CHECKING:
    from treecompile.ir import Model
    from treecompile.ir.arrays import Array
    from treecompile.targets.running import Run


class PythonBackend(Backend[PythonOptions]):
    name = "python"
    options = PythonOptions
    is_verified_by_default = True

    def file_names(self, options: PythonOptions) -> list[str]:
        return [f"{options.name}.py"]

    def emit(self, model: Model, options: PythonOptions) -> Files:
        from treecompile.targets.python.emit import emit_python

        return emit_python(model, options)

    def run(
        self, files: Files, options: PythonOptions, model: Model, columns: Sequence[Array]
    ) -> Run:
        from treecompile.targets.python.runner import run_python

        return run_python(text_files(files), options, model, columns)

    def should_run_here(self, options: PythonOptions) -> bool:
        return True
