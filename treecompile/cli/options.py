"""The groups of options that several commands share."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click

from treecompile.errors import flag_of
from treecompile.targets import declarations, target_names, targets_taking
from treecompile.targets.options import Declaration

Command = TypeVar("Command", bound=Callable[..., Any])
Record = TypeVar("Record")

PATH = click.Path(path_type=Path, allow_dash=True)


def pick(record: type[Record], options: Mapping[str, Any]) -> Record:
    """Build a dataclass from the given options that have the names of its fields."""
    names = [field.name for field in fields(record)]  # type: ignore[arg-type]
    return record(**{name: options[name] for name in names if options.get(name) not in (None, ())})


def group(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorate in reversed(decorators):
            command = decorate(command)
        return command

    return apply


def _split_names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def named_levels(text: str) -> tuple[str, tuple[str, ...]]:
    column, equals, levels = text.partition("=")
    if not equals:
        raise click.BadParameter(f"write it as {text}=LOW,NORMAL,HIGH")
    return column.strip(), _split_names(levels)


def _typed(texts: tuple[str, ...]) -> tuple[str, ...] | tuple[int, ...]:
    """Read the texts as whole numbers if they all are, with no leading zero to lose."""
    are_whole = all(re.fullmatch(r"0|-?[1-9][0-9]*", text) for text in texts)
    return tuple(map(int, texts)) if are_whole else texts


def _classes(text: str) -> tuple[str, ...] | tuple[int, ...]:
    return _typed(_split_names(text))


def _rounds(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _categories(text: str) -> tuple[str, tuple[str, ...] | tuple[int, ...]]:
    column, levels = named_levels(text)
    return column, _typed(levels)


def _target(text: str) -> str:
    if text.lower() not in target_names():
        remedy = "For several, repeat --target."
        if "," not in text and click.get_current_context().info_name == "train-and-emit":
            remedy = f"To name the column to predict, use --label {text}"
        raise click.BadParameter(
            f"it is the output language: {', '.join(target_names())}. {remedy}"
        )
    return text.lower()


def targets(*, required: bool) -> Callable[[Command], Command]:
    return click.option(
        "--target",
        "targets",
        type=_target,
        multiple=True,
        required=required,
        metavar="|".join(target_names()),
        help="The output language. May repeat.",
    )


force = click.option("--force", is_flag=True, help="Replace files that are in the way.")

reading = group(
    click.option(
        "--names",
        type=_split_names,
        metavar="A,B,C",
        help="Names for the columns of a file with no header.",
    ),
    click.option("--no-header", is_flag=True, help="Name the columns column_1, column_2..."),
    click.option(
        "--header", is_flag=True, help="The first row is the header, though it looks like data."
    ),
    click.option("--sep", metavar="MARK", help="The separator, or tab or space. [default: found]"),
    click.option("--decimal", metavar=".|,", help="The decimal mark. [default: found]"),
    click.option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y. [default: found]"),
    click.option(
        "--full-percentage",
        type=int,
        metavar="100|1",
        help="What 100% is to a model that learnt plain numbers.",
    ),
    click.option("--encoding", metavar="NAME", help="The file's encoding. [default: UTF-8]"),
    click.option("--na", multiple=True, metavar="TEXT", help="Also means missing. May repeat."),
    click.option("--skip-lines", type=int, metavar="N", help="Lines above the table."),
    click.option("--sheet", metavar="NAME", help="The sheet of an Excel file."),
)

deciding = group(
    click.option(
        "--threshold",
        type=float,
        metavar="P",
        help="The positive class wins at this probability or more.",
    ),
    click.option("--positive-class", metavar="NAME", help="The class that --threshold is for."),
    click.option(
        "--input-dtype",
        type=click.Choice(["float32", "float64"]),
        help="Of the numbers that the model is given. [default: float64]",
    ),
    click.option(
        "--unknown",
        type=click.Choice(["missing", "error"]),
        help="An unseen category counts as missing, or gets no answer. [default: the model's rule]",
    ),
)

loading = group(
    deciding,
    click.option(
        "--sample",
        type=PATH,
        metavar="FILE",
        help="A table that gives an imported model its column and category names.",
    ),
    click.option(
        "--feature-names",
        type=_split_names,
        metavar="A,B,C",
        help="Names for an imported model's features, in order.",
    ),
    click.option(
        "--categories",
        type=_categories,
        multiple=True,
        metavar="COLUMN=A,B,C",
        help="Names for a feature's codes 0, 1, 2... May repeat.",
    ),
    click.option(
        "--classes", type=_classes, metavar="A,B", help="Names for its classes, in order."
    ),
    click.option(
        "--missing", type=float, metavar="N", help="The number that XGBoost was told is missing."
    ),
    click.option(
        "--rounds",
        type=_rounds,
        metavar="best|all|N",
        help="The boosting rounds to keep. [default: as its library predicts]",
    ),
    click.option("--sparse", is_flag=True, help="It was trained on a sparse matrix."),
    click.option(
        "--trust-pickle",
        is_flag=True,
        help="Open a pickle or joblib file, which runs the code in it.",
    ),
)


def _target_option(keyword: str, declaration: Declaration) -> Callable[[Any], Any]:
    """Make the flag for an option that some targets declare."""
    homes = targets_taking(keyword)
    scope = "" if homes == target_names() else f"({', '.join(homes)}) "
    details: dict[str, Any] = {"help": scope + declaration.help}
    if declaration.is_flag:
        details["is_flag"] = True
    else:
        choices = declaration.choices
        details["type"] = declaration.parse or str
        details["metavar"] = declaration.metavar or "|".join(choices)
        details["multiple"] = declaration.repeats
    return click.option(flag_of(keyword), keyword, **details)


def target_keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the targets' options that the user gave."""
    return {
        name: options[name] for name in declarations() if options[name] not in (None, (), False)
    }


shaping = group(
    *(_target_option(keyword, declaration) for keyword, declaration in declarations().items()),
    click.option(
        "--check-script",
        is_flag=True,
        help="Write a test that verifies the code where it will run, such as in any SQL console.",
    ),
)

emitting = group(
    targets(required=True),
    click.option("-o", "--out", type=PATH, default=".", metavar="DIR", help="[default: .]"),
    shaping,
    click.option("--no-verify", is_flag=True, help="Do not run the code before writing it."),
    force,
)
