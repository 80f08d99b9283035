"""MLflow's model folders. Their description names the model's file, class and columns."""

import json
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from treecompile.errors import TreecompileError, listing, require
from treecompile.importers.hints import Hints
from treecompile.importers.saved.bundles import Bundle
from treecompile.ir.storage import MALFORMED

DESCRIPTION = "MLmodel"
# For each flavour that we take, the key that names its file.
_FILE_KEYS = {"xgboost": "data", "lightgbm": "data", "catboost": "data", "sklearn": "pickled_model"}


def is_in(bundle: Bundle) -> bool:
    return bool(_descriptions(bundle))


def model_in(bundle: Bundle, hints: Hints) -> tuple[str, bytes, Hints]:
    """Give the name and content of the model's file, and add what MLflow knows to the hints."""
    import yaml  # slow to import, and rarely needed

    paths = _descriptions(bundle)
    require(
        paths,
        f"{bundle.name} is a folder, but has no {DESCRIPTION} file as MLflow's models do. "
        "Give the model's own file.",
    )
    require(
        len(paths) == 1,
        f"{bundle.name} holds several MLflow models: "
        f"{listing(str(path.parent) for path in paths)}. Give the folder of one.",
    )
    name, text = bundle.read(paths[0])
    try:
        description = yaml.safe_load(text)
        file, saved_class = _file_and_class(description["flavors"], name)
        hints = _with_signature(replace(hints, saved_class=saved_class), description)
    except TreecompileError:
        raise
    except (yaml.YAMLError, *MALFORMED):
        raise TreecompileError(f"{name} is damaged, or is not MLflow's description.") from None
    return *bundle.read(paths[0].parent / file), hints


def _descriptions(bundle: Bundle) -> list[PurePosixPath]:
    """Find the outermost descriptions. A model may keep a copy, or other models, below its own."""
    paths = [path for path in bundle.members if path.name == DESCRIPTION]
    depth = min((len(path.parts) for path in paths), default=0)
    return sorted(path for path in paths if len(path.parts) == depth)


def _file_and_class(flavours: dict[str, Any], name: str) -> tuple[PurePosixPath, str | None]:
    known = [flavour for flavour in _FILE_KEYS if flavour in flavours]
    require(
        known,
        f"{name} describes a model of the flavour {listing(flavours)}. treecompile takes "
        f"{listing(_FILE_KEYS)}, so log the model itself with one of those.",
    )
    settings = flavours[known[0]]
    return PurePosixPath(settings[_FILE_KEYS[known[0]]]), settings.get("model_type")


def _with_signature(hints: Hints, description: dict[str, Any]) -> Hints:
    """Take the names and the width of the inputs, where the model's signature has them."""
    inputs = json.loads((description.get("signature") or {}).get("inputs") or "[]")
    types = {each.get("tensor-spec", {}).get("dtype") or each["type"] for each in inputs}
    is_float32 = bool(types) and types - {"string"} in ({"float"}, {"float32"})
    if is_float32 and hints.input_dtype is None and hints.sample_kind != "rows":
        hints = replace(hints, input_dtype="float32")
    names = [str(each["name"]) for each in inputs if "name" in each and each["type"] != "tensor"]
    return replace(hints, saved_names=names)
