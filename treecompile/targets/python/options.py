"""The options of generated Python."""

from dataclasses import dataclass

from treecompile.targets.options import Options, explain_option, layout_option


@dataclass(frozen=True)
class PythonOptions(Options):
    TAKEN_NAMES = frozenset(
        {"array", "binascii", "bisect", "csv", "itertools", "math", "struct", "sys", "typing"}
    )

    layout: str = layout_option()
    explain: bool = explain_option()
