"""A wheel with the functions of the generated Python, over the built C."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from treecompile.targets.backend import Backend, Files
from treecompile.targets.wheel.options import WheelOptions
from treecompile.targets.wheel.platforms import PLATFORMS

if TYPE_CHECKING:
    from treecompile.ir import Model
    from treecompile.ir.arrays import Array
    from treecompile.targets.running import Run


class WheelBackend(Backend[WheelOptions]):
    name = "wheel"
    options = WheelOptions
    binary_suffixes = (".whl",)

    def builds(self, options: WheelOptions) -> list[WheelOptions]:
        return [replace(options, platform=name) for name in options.platform_names] or [options]

    def possible_builds(self, options: WheelOptions) -> list[WheelOptions]:
        if options.platform_names:
            return self.builds(options)
        builds = [options, *self.builds(replace(options, platform=list(PLATFORMS)))]
        return list({build.file_name: build for build in builds}.values())

    def file_names(self, options: WheelOptions) -> list[str]:
        return [options.file_name]

    def emit(self, model: Model, options: WheelOptions) -> Files:
        from treecompile.targets.wheel.emit import emit_wheel

        return {options.file_name: emit_wheel(model, options)}

    def run(
        self, files: Files, options: WheelOptions, model: Model, columns: Sequence[Array]
    ) -> Run:
        from treecompile.targets.wheel.runner import run_wheel

        wheel = files[options.file_name]
        assert isinstance(wheel, bytes)
        return run_wheel(wheel, options, model, columns)

    def should_run_here(self, options: WheelOptions) -> bool:
        return options.built_for.runs_here

    def remarks(self, files: Files, options: WheelOptions) -> list[str]:
        if not self.should_run_here(options):
            return []
        return ["Install it with pip's --force-reinstall, or pip keeps an earlier model in place."]
