"""The options of generated C."""

from dataclasses import dataclass

from treecompile.targets.options import (
    DEFAULT_NAME,
    Options,
    declared,
    explain_option,
    layout_option,
)


@dataclass(frozen=True)
class COptions(Options):
    TAKEN_NAMES = frozenset({"float", "math", "stddef", "stdint", "stdlib", "string"})

    layout: str = layout_option()
    explain: bool = explain_option()
    optimize: str = declared(
        "speed", "What the code is made for. [default: speed]", choices=("speed", "size")
    )
    precision: str = declared(
        "float64",
        "Of the rows, sums and results. [default: float64]",
        choices=("float64", "float32"),
    )

    @property
    def c_prefix(self) -> str:
        return "model" if self.name == DEFAULT_NAME else self.name
