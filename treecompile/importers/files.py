"""Tells model files apart by their content."""

import json
import re
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError, require
from treecompile.importers.hints import Hints
from treecompile.ir import Model, storage

# After any escaped backslashes, and unless it starts the escape of a control character.
_BACKSLASH_BEFORE_U = re.compile(rb"(?<!\\)((?:\\\\)*)\\(?=u(?!00[01][0-9a-f]))")


def is_pickle(content: bytes) -> bool:
    return content.startswith(b"\x80")


@np.errstate(all="ignore")  # what a damaged file makes infinite is refused later
def model_in_file(content: bytes, name: str, hints: Hints) -> Model:
    require(content and not content.isspace(), f"{name} is empty.")
    library, parsed = _recognised(content, name)
    if library == storage.FORMAT:
        return hints.applied_to_own(storage.from_document(Model, parsed, name))
    try:
        model = import_module(f"treecompile.importers.{library}").from_file(parsed, hints)
        return replace(model, is_imported=True)
    except TreecompileError as error:
        raise TreecompileError(f"Cannot load {name}: {storage.cause_of(error)}.") from error
    except storage.MALFORMED as error:
        raise TreecompileError(
            f"{name} is damaged or cut off: {storage.cause_of(error)}. "
            "Restore it from a copy, or save the model again."
        ) from error


def _recognised(content: bytes, name: str) -> tuple[str, Any]:
    """The importer for a file, and its parsed JSON or else its bytes."""
    start = content[:64].removeprefix(b"\xef\xbb\xbf").lstrip()
    if start.startswith(b"tree"):
        return "lightgbm", content
    if start.startswith(b"CBM1"):
        return "catboost", content
    if start[:2] in (b"{L", b"{i", b"{U", b"{$", b"{#") or _is_old_xgboost(content):
        return "xgboost", content
    try:
        document = _parsed_json(content)
    except (ValueError, RecursionError) as error:
        raise TreecompileError(
            f"{name} is damaged, or is not a model file: {error}. "
            "If it is a table, train on it first with `treecompile train`."
        ) from error
    if storage.is_ours(document):
        return storage.FORMAT, document
    keys = set(document) if isinstance(document, dict) else set()
    if "tree_info" in keys:
        return "lightgbm", document
    if keys & {"oblivious_trees", "features_info"}:
        return "catboost", document
    require(
        keys & {"learner", "Model"} or b'"nodeid"' in content[:200],
        f"{name} is not a model file of treecompile, XGBoost, LightGBM or CatBoost.",
    )
    return "xgboost", document


def _parsed_json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError:
        if not content.startswith(b'{"learner"'):
            raise
        # XGBoost does not escape a backslash that comes before a u, as in C:\users.
        return json.loads(_BACKSLASH_BEFORE_U.sub(rb"\1\\\\", content))


def _is_old_xgboost(content: bytes) -> bool:
    """The old binary format has no mark of its own, but names its booster near the start."""
    return b"\0" in content[:32] and any(
        w in content[:300] for w in (b"gbtree", b"dart", b"gblinear")
    )
