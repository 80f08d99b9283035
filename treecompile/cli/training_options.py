"""The options of the commands that train."""

import click

from treecompile.cli.options import group, named_levels


def _count_or_fraction(text: str) -> int | float | str:
    """As in scikit-learn, `1` is a count and `1.0` a fraction. The trainer judges the rest."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


training = group(
    click.option("--label", metavar="COLUMN", help="The column to predict. [default: the last]"),
    click.option(
        "--task", type=click.Choice(["classification", "regression"]), help="[default: inferred]"
    ),
    click.option("--model", type=click.Choice(["tree", "forest"]), help="[default: tree]"),
    click.option("--drop", multiple=True, metavar="COLUMN", help="Leave a column out. May repeat."),
    click.option(
        "--categorical",
        multiple=True,
        metavar="COLUMN",
        help="Its numbers are categories. May repeat.",
    ),
    click.option(
        "--ordered",
        type=named_levels,
        multiple=True,
        metavar="COLUMN=LOW,HIGH",
        help="Its categories have this order. May repeat.",
    ),
    click.option("--skip-unlabelled", is_flag=True, help="Leave out the rows that have no label."),
    click.option(
        "--seed",
        "--random-state",
        "random_state",
        type=int,
        metavar="N",
        default=0,
        help="[default: 0]",
    ),
    click.option(
        "--criterion",
        metavar="gini|entropy|squared_error",
        help="[default: gini, or squared_error]",
    ),
    click.option("--max-depth", type=int, metavar="N", help="[default: no limit]"),
    click.option(
        "--min-samples-split",
        type=_count_or_fraction,
        metavar="N",
        help="Rows that a node needs to split. [default: 2]",
    ),
    click.option(
        "--min-samples-leaf",
        type=_count_or_fraction,
        metavar="N",
        help="Rows that a leaf needs. [default: 1]",
    ),
    click.option(
        "--max-features",
        type=_count_or_fraction,
        metavar="N|sqrt|log2",
        help="Columns tried at each split; 1.0 is all.",
    ),
    click.option("--n-estimators", type=int, metavar="N", help="Trees in a forest. [default: 100]"),
    click.option(
        "--bootstrap/--no-bootstrap",
        default=None,
        help="Resample the rows for each tree of a forest. [default: on]",
    ),
)
