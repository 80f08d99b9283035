"""MODEL and the options that go with it."""

from collections.abc import Mapping
from inspect import signature
from pathlib import Path
from typing import Any

from treecompile.cli.console import note, progress
from treecompile.errors import listing
from treecompile.ir import Model
from treecompile.loading import load
from treecompile.tables import ReadOptions, read_sample


def open_model(path: Path, options: Mapping[str, Any]) -> Model:
    _, *names = signature(load).parameters
    keywords = {name: options[name] for name in names}
    keywords["categories"] = dict(options["categories"])
    if options["sample"] is not None:
        keywords["sample"] = read_sample(options["sample"], ReadOptions())
    with progress("Loading"):
        model = load(path, **keywords)
    if sensitive := [feature for feature in model.features if feature.dtype_matters]:
        note(
            f"This model's answers depend on the dtype of {listing(f.name for f in sensitive)}. "
            f"They are those for {sensitive[0].dtype} data; --input-dtype chooses."
        )
    for feature in model.features if model.is_imported else ():
        if feature.note:
            note(f"In {feature.name!r}: {feature.note}.")
    return model
