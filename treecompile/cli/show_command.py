"""`show`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from treecompile.cli import options as shared
from treecompile.cli.console import note, progress, result
from treecompile.cli.options import PATH, pick
from treecompile.errors import TreecompileError

if TYPE_CHECKING:
    from treecompile.ir import Model


@click.command()
@click.argument("model", type=PATH)
@click.option("-o", "--out", type=PATH, metavar="FILE", help="An .svg, .dot or .html to write.")
@click.option("--rules", is_flag=True, help="Print each leaf as one sentence.")
@click.option("--tree", type=int, metavar="N", help="Which tree. [default: 1]")
@click.option("--node", type=int, metavar="N", help="Start at this node. [default: 1, the root]")
@click.option("--max-depth", type=click.IntRange(0), metavar="N", help="Stop at this depth.")
@click.option(
    "--data",
    type=PATH,
    metavar="FILE",
    help="Labelled rows, to score in a report, or else to explain the node's split.",
)
@click.option(
    "--label",
    multiple=True,
    metavar="COLUMN",
    help="Its column of true answers. [default: the model's]",
)
@click.option(
    "--criterion",
    type=click.Choice(["gini", "entropy"]),
    help="To explain a split by. [default: the model's]",
)
@shared.force
@shared.reading
@shared.loading
def show(model: Path, force: bool, **options: Any) -> None:
    """Print or draw a tree, list its rules, explain a split, or write a report."""
    from treecompile.atomic import write_files
    from treecompile.cli.opening import open_model
    from treecompile.cli.ownership import check_replaceable
    from treecompile.ir.stamp import family_of
    from treecompile.showing import View

    view, loaded, out = pick(View, options), open_model(model, options), options["out"]
    if out is not None:
        check_replaceable([out], family_of(loaded), force)
    if view.data is not None:
        view = replace(view, data=_labelled_frame(loaded, view.label_names, options))
    if out is None:
        result("\n".join(view.lines(loaded)))
        return
    with progress("Drawing"):
        write_files({out: view.file_text(loaded)})
    result(f"Wrote {out}")


def _labelled_frame(model: "Model", names: Sequence[str], options: Mapping[str, Any]) -> object:
    import pandas as pd

    from treecompile.showing import label_columns
    from treecompile.tables import ReadOptions, read_rows

    labels, frames = label_columns(model, names), []
    columns, reading = [*model.features, *labels], pick(ReadOptions, options)
    try:
        for rows in read_rows(options["data"], reading, columns, positional=model.positional):
            frames.append(rows.features)
            for line in rows.notes:
                note(line)
    except TreecompileError as error:
        if names or not any(f"no column {label.name!r}" in str(error) for label in labels):
            raise
        raise TreecompileError(f"{error} Name the column of true answers with --label.") from None
    return pd.concat(frames)
