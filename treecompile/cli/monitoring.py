"""`check` and `diff`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from treecompile.cli import options as shared
from treecompile.cli.console import MISMATCH, progress, result
from treecompile.cli.options import PATH, pick
from treecompile.errors import require

if TYPE_CHECKING:
    from treecompile.monitoring import Data, Findings

_reporting = shared.group(
    click.option(
        "--label",
        multiple=True,
        metavar="COLUMN",
        help="The column of true answers, for a score. [default: the model's, if it is there]",
    ),
    click.option("-o", "--out", type=PATH, metavar="FILE.html", help="Also write a web page."),
    shared.force,
    shared.reading,
    shared.loading,
)


@click.command()
@click.argument("model", type=PATH)
@click.argument("data", type=PATH)
@_reporting
def check(model: Path, data: Path, **options: Any) -> None:
    """Say whether a table fits a model, and which columns have moved.

    Exits 1 if it does not fit.
    """
    from treecompile.cli.opening import open_model
    from treecompile.monitoring import check_data

    loaded = open_model(model, options)
    _check_room(loaded.family, options)
    with progress("Checking"):
        findings = check_data(loaded, _data(data, options))
    _report(findings, loaded.family, options)


@click.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@click.option("--data", type=PATH, metavar="FILE", help="A table to compare their answers on.")
@_reporting
def diff(old: Path, new: Path, data: Path | None, **options: Any) -> None:
    """Say how two models differ, and whether NEW can take OLD's place.

    Exits 1 if it cannot.
    """
    from treecompile.cli.opening import open_model
    from treecompile.monitoring import compare_models

    before, after = open_model(old, options), open_model(new, options)
    _check_room(after.family, options)
    with progress("Comparing"):
        findings = compare_models(before, after, None if data is None else _data(data, options))
    _report(findings, after.family, options)


def _data(path: Path, options: Mapping[str, Any]) -> "Data":
    from treecompile.monitoring import Data
    from treecompile.tables import ReadOptions

    return Data(path, pick(ReadOptions, options), options["label"])


def _check_room(family: str, options: Mapping[str, Any]) -> None:
    from treecompile.cli.ownership import check_replaceable

    if (out := options["out"]) is not None:
        require(out.suffix.lower() in (".html", ".htm"), f"-o takes a .html file, unlike {out}.")
        check_replaceable([out], family, options["force"])


def _report(findings: "Findings", family: str, options: Mapping[str, Any]) -> None:
    from treecompile.cli.ownership import write_owned
    from treecompile.stamp import stamped_text

    result(str(findings))
    if options["out"] is not None:
        write_owned(
            {options["out"]: stamped_text(findings.html(), family)}, family, options["force"]
        )
    if not findings.ok:
        raise SystemExit(MISMATCH)
