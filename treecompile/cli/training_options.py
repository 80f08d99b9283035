"""The options of the commands that train."""

from collections.abc import Callable
from typing import Any

import click

from treecompile.cli.options import PATH, group, named_levels


def _count_or_fraction(text: str) -> int | float | str:
    """As in scikit-learn, `1` is a count and `1.0` a fraction. The trainer judges the rest."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def _class_weights(text: str) -> str | dict[str, float]:
    if text == "balanced":
        return text
    pairs = [pair.rpartition("=") for pair in text.split(",")]
    if not all(name for name, _, _ in pairs):
        raise ValueError("Write balanced, or CLASS=WEIGHT,CLASS=WEIGHT.")
    return {name.strip(): float(weight) for name, _, weight in pairs}


def _setting(flag: str, kind: Callable[[str], object], help: str) -> Callable[[Any], Any]:
    return click.option(flag, type=kind, metavar="X" if kind is float else "N", help=help)


training = group(
    click.option("--label", metavar="COLUMN", help="The column to predict. [default: the last]"),
    click.option(
        "--task", type=click.Choice(["classification", "regression"]), help="[default: inferred]"
    ),
    click.option(
        "--model",
        type=click.Choice(["tree", "forest", "extra-trees", "boosting", "auto"]),
        help="auto is the kind and size that scores best on held-out rows. [default: tree]",
    ),
    click.option(
        "--like",
        type=PATH,
        metavar="MODEL",
        help="Take the label, columns, kinds and settings from an earlier model.",
    ),
    _setting(
        "--max-nodes",
        int,
        "Search for the best model of at most this size, of any kind unless --model is given.",
    ),
    _setting(
        "--max-bytes",
        int,
        "Search for the best model whose C, with --optimize size, fits in this much flash.",
    ),
    click.option("--drop", multiple=True, metavar="COLUMN", help="Leave a column out. May repeat."),
    click.option(
        "--numeric",
        multiple=True,
        metavar="COLUMN",
        help="Its numbers are a quantity, though they look like identifiers. May repeat.",
    ),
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
    click.option("--weight", metavar="COLUMN", help="The column that holds each row's weight."),
    click.option("--time", metavar="COLUMN", help="Score on the rows that are latest by it."),
    click.option("--group", metavar="COLUMN", help="Hold rows that share its value out together."),
    click.option(
        "--class-weight",
        type=_class_weights,
        metavar="balanced|CLASS=W,...",
        help="How much each class counts. [default: 1 each]",
    ),
    click.option(
        "--jobs",
        "--n-jobs",
        "n_jobs",
        type=int,
        metavar="N",
        help="Processes that grow a forest; -1 is one for each core. [default: 1]",
    ),
    click.option(
        "--seed",
        "--random-state",
        "random_state",
        type=int,
        metavar="N",
        help="[default: 0]",
    ),
    click.option(
        "--criterion",
        metavar="gini|entropy|squared_error",
        help="[default: gini, or squared_error]",
    ),
    _setting("--max-depth", int, "[default: no limit]"),
    _setting(
        "--min-samples-split", _count_or_fraction, "Rows that a node needs to split. [default: 2]"
    ),
    _setting(
        "--min-samples-leaf",
        _count_or_fraction,
        "Rows that a leaf needs. [default: 1; 20 in boosting]",
    ),
    click.option(
        "--max-features",
        type=_count_or_fraction,
        metavar="N|sqrt|log2",
        help="Columns tried at each split; 1.0 is all.",
    ),
    _setting("--n-estimators", int, "Trees in a forest, or rounds of boosting. [default: 100]"),
    click.option(
        "--bootstrap/--no-bootstrap",
        default=None,
        help="Resample the rows for each tree of a forest. [default: on; off in extra trees]",
    ),
    _setting("--max-samples", _count_or_fraction, "Rows that each tree draws. [default: all]"),
    click.option("--oob-score", is_flag=True, default=None, help="Also score a forest out of bag."),
    _setting("--max-leaf-nodes", int, "Leaves in a tree. [default: no limit; 31 in boosting]"),
    _setting("--min-weight-fraction-leaf", float, "Share of the weight that a leaf needs."),
    _setting("--min-impurity-decrease", float, "What a split must gain. [default: 0]"),
    _setting("--ccp-alpha", float, "Prune, at this price for each leaf. [default: 0]"),
    _setting("--learning-rate", float, "Boosting: shrinks each tree. [default: 0.1]"),
    _setting("--subsample", float, "Boosting: share of the rows in each round. [default: 1]"),
    _setting("--l2-regularization", float, "Boosting: penalty on leaf values. [default: 0]"),
    _setting("--max-bins", int, "Boosting: bins for each column of numbers. [default: 255]"),
    click.option(
        "--early-stopping/--no-early-stopping",
        default=None,
        help="Boosting: stop when held-out rows stop improving. [default: on above 10,000 rows]",
    ),
    _setting("--validation-fraction", float, "Share of the rows held out for that. [default: 0.1]"),
    _setting("--n-iter-no-change", int, "Rounds to wait for an improvement. [default: 10]"),
    _setting("--tol", float, "Share of the loss that counts as one. [default: 1e-7]"),
)
