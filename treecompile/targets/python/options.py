"""The options of generated Python."""

from dataclasses import dataclass

from treecompile.targets.options import Options, explain_option, layout_option


@dataclass(frozen=True)
class PythonOptions(Options):
    TAKEN_NAMES = frozenset(
        {
            *("array", "binascii", "bisect", "collections", "csv", "datetime", "functools", "io"),
            *("itertools", "math", "operator", "re", "struct", "sys", "typing", "unicodedata"),
        }
    )

    layout: str = layout_option()
    explain: bool = explain_option()
