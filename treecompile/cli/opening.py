"""MODEL and --data, with the options that go with them."""

from collections.abc import Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import pandas as pd

from treecompile.cli.console import note, progress
from treecompile.cli.options import pick
from treecompile.errors import listing
from treecompile.ir import Feature, Model
from treecompile.loading import load
from treecompile.tables import ReadOptions, read_rows, read_sample


def open_model(path: Path, options: Mapping[str, Any]) -> Model:
    """Load a model, and tell the user what its import assumed."""
    _, *names = signature(load).parameters
    keywords = {name: options[name] for name in names}
    keywords["categories"] = dict(options["categories"])
    if options["sample"] is not None:
        keywords["sample"] = read_sample(options["sample"], pick(ReadOptions, options))
    with progress("Loading"):
        model = load(path, **keywords)
    for line in [*model.assumptions, *_notes_on_columns(model)]:
        note(line)
    return model


def _notes_on_columns(model: Model) -> list[str]:
    """Word each of an import's notes once, with all the columns that it is about."""
    columns_of: dict[str, list[str]] = {}
    for feature in model.features if model.is_imported else ():
        is_among_assumptions = feature.takes_codes and not feature.is_category
        if feature.note and not is_among_assumptions:
            columns_of.setdefault(feature.note, []).append(feature.name)
    lines = [f"In {listing(names)}: {text}." for text, names in columns_of.items()]
    if sensitive := [feature for feature in model.features if feature.dtype_matters]:
        lines.append(
            f"This model's answers depend on the dtype of {listing(f.name for f in sensitive)}. "
            f"They are those for {sensitive[0].dtype} data; --input-dtype chooses."
        )
    return lines


def open_data(
    model: Model,
    options: Mapping[str, Any],
    required: Sequence[Feature] = (),
    optional: Sequence[Feature] = (),
) -> pd.DataFrame:
    """Read the model's features from --data, and some other columns."""
    [rows] = read_rows(
        options["data"],
        pick(ReadOptions, options),
        [*model.features, *required],
        optional=optional,
        positional=model.positional,
        imported=model.is_imported,
        most_rows=None,
    )
    for line in rows.notes:
        note(line)
    return rows.features
