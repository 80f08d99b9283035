"""The choices that shape generated code."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from treecompile.errors import listing, require, suggestion

DEFAULT_NAME = "predict"
SUFFIXES = {"python": (".py",), "sql": (".sql",), "c": (".c", ".h")}
CHOICES = {
    "layout": ("auto", "nested", "tables"),
    "optimize": ("speed", "size"),
    "precision": ("float64", "float32"),
}

# A generated file of such a name would hide a module or header that it needs.
_TAKEN_NAMES = {"bisect", "float", "math", "stddef", "stdint", "stdlib", "typing"}


def check_target(target: str) -> str:
    require(target in SUFFIXES, f"The target {target!r} is none of {listing(SUFFIXES)}.")
    return target


@dataclass(frozen=True)
class EmitOptions:
    name: str = DEFAULT_NAME
    layout: str = "auto"
    optimize: str = "speed"
    precision: str = "float64"
    explain: bool = False
    dialect: str = "sqlite"
    table: str | None = None
    keep: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        require(
            re.fullmatch("[A-Za-z][A-Za-z0-9_]*", self.name),
            f"The name {self.name!r} becomes a Python module and a C prefix, so it must be "
            "a letter followed by letters, digits and underscores.",
        )
        require(
            self.name.lower() not in _TAKEN_NAMES,
            f"The name {self.name!r} would hide a standard module or header. Choose another.",
        )
        for option, choices in CHOICES.items():
            chosen = getattr(self, option)
            require(chosen in choices, f"The {option} {chosen!r} is none of {listing(choices)}.")
        require(self.keep is None or self.table is not None, "--keep needs --table.")

    @staticmethod
    def from_keywords(keywords: Mapping[str, Any]) -> "EmitOptions":
        known = [field.name for field in fields(EmitOptions)]
        for keyword in keywords:
            require(
                keyword in known, f"There is no option {keyword!r}. {suggestion(keyword, known)}"
            )
        keep = keywords.get("keep")
        columns = (keep,) if isinstance(keep, str) else None if keep is None else tuple(keep)
        return EmitOptions(**{**keywords, "keep": columns})

    def file_names(self, target: str) -> list[str]:
        return [self.name + suffix for suffix in SUFFIXES[target]]

    def kept_columns(self, features: tuple[str, ...]) -> tuple[str, ...]:
        """The columns that the SQL gives before its answers."""
        return () if self.table is None else features if self.keep is None else self.keep

    @property
    def c_prefix(self) -> str:
        return "model" if self.name == DEFAULT_NAME else self.name

    @property
    def model_file(self) -> str:
        return "model.json" if self.name == DEFAULT_NAME else f"{self.name}.model.json"
