"""`show`."""

from pathlib import Path
from typing import Any

import click

from treecompile.cli import options as shared
from treecompile.cli.console import result
from treecompile.cli.options import PATH


@click.command()
@click.argument("model", type=PATH)
@click.option("--tree", type=int, default=1, metavar="N", help="Which tree. [default: 1]")
@click.option("--max-depth", type=click.IntRange(0), metavar="N", help="Stop at this depth.")
@shared.loading
def show(model: Path, tree: int, max_depth: int | None, **options: Any) -> None:
    """Print a tree, with each node's rows and impurity."""
    from treecompile.cli.opening import open_model
    from treecompile.showing import text_lines

    for line in text_lines(open_model(model, options), tree, max_depth):
        result(line)
