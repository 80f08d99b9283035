"""The options that every target has, and how a target declares more."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

from treecompile.errors import listing, option, require

DEFAULT_NAME = "predict"


@dataclass(frozen=True)
class Declaration:
    """What the command line needs to know to offer an option as a flag."""

    help: str
    metavar: str | None = None
    choices: Sequence[str] = ()
    is_flag: bool = False
    repeats: bool = False
    parse: Callable[[str], Any] | None = None  # may raise ValueError
    is_for_verifying: bool = False  # it says how to run the code, and not how to write it


def declared(default: Any, help: str, **details: Any) -> Any:
    """Make a field of an options class, which becomes a keyword and a flag."""
    declaration = Declaration(help, is_flag=default is False, **details)
    # A database's URL may hold a password, so such options stay out of `repr`.
    is_shown = not declaration.is_for_verifying
    return field(default=default, repr=is_shown, metadata={"declaration": declaration})


def layout_option() -> Any:
    choices = ("auto", "nested", "tables")
    return declared("auto", "Nested ifs, or packed tables. [default: auto]", choices=choices)


def explain_option() -> Any:
    return declared(False, "Add SHAP values, and the rule that fired for a single tree.")


@dataclass(frozen=True)
class Options:
    """The choices that shape one target's code. Each target adds its own in a subclass."""

    # A generated file with one of these names would hide a module or header that it needs.
    TAKEN_NAMES: ClassVar[frozenset[str]] = frozenset()

    name: str = declared(
        DEFAULT_NAME, "For the files and their symbols. [default: predict]", metavar="NAME"
    )

    def __post_init__(self) -> None:
        require(
            isinstance(self.name, str) and re.fullmatch("[A-Za-z][A-Za-z0-9_]*", self.name),
            f"The name {self.name!r} becomes an identifier in the code, so it must be "
            "a letter followed by letters, digits and underscores.",
        )
        require(
            self.name.lower() not in self.TAKEN_NAMES,
            f"The name {self.name!r} would hide a standard module or header. Choose another.",
        )
        for keyword, declaration in self.declarations().items():
            chosen = getattr(self, keyword)
            require(
                not declaration.choices or chosen is None or chosen in declaration.choices,
                f"{option(keyword, chosen)} is none of {listing(declaration.choices, 12)}.",
            )

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {each.name: each.metadata["declaration"] for each in fields(cls)}


def model_file(name: str) -> str:
    """Name the model file that goes with the code called `name`."""
    return "model.json" if name == DEFAULT_NAME else f"{name}.model.json"
