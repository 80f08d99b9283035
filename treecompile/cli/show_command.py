"""The `show` command."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from treecompile.cli import options as shared
from treecompile.cli.console import progress, result
from treecompile.cli.options import PATH, pick

if TYPE_CHECKING:
    from treecompile.ir import Model
    from treecompile.showing import View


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
@click.option("--weight", metavar="COLUMN", help="Its column of weights. [default: the model's]")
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
    from treecompile.cli.opening import open_model
    from treecompile.cli.ownership import check_replaceable, write_owned
    from treecompile.showing import View

    view, loaded, out = pick(View, options), open_model(model, options), options["out"]
    if out is not None:
        check_replaceable([out], loaded.family, force)
    if view.data is not None:
        view = replace(view, data=_labelled_frame(loaded, view, options))
    if out is None:
        result("\n".join(view.lines(loaded)))
        return
    with progress("Drawing"):
        text = view.file_text(loaded, options["data"] and options["data"].resolve().name)
    write_owned({out: text}, loaded.family, force)


def _labelled_frame(model: "Model", view: "View", options: Mapping[str, Any]) -> object:
    """Read the features of --data, with its true answers and its weights."""
    from treecompile.cli.opening import open_data
    from treecompile.showing import label_columns, weight_columns

    labels, weights = label_columns(model, view.label_names), weight_columns(model, view.weight)
    # A column that the user did not name may be absent: the view then says how to name one. But
    # columns that bind by position must all be there to be counted.
    required = list(labels) if view.label or model.positional else []
    if view.weight is not None:
        required += weights
    optional = [column for column in [*labels, *weights] if column not in required]
    return open_data(model, options, required, optional)
