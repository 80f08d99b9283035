"""Saves and opens model.json, in the present format version and in every earlier one."""

import json
from typing import Any, TypeVar

from treecompile.errors import TreecompileError, require
from treecompile.ir import limits
from treecompile.ir.parts import ModelParts
from treecompile.ir.storage.document import read_model, write_model
from treecompile.ir.storage.keys import Json
from treecompile.ir.storage.migration import from_version_1
from treecompile.stamp import BLANK_STAMP, stamped_text

__all__ = ["MALFORMED", "VERSION", "Json", "cause_of", "from_document", "is_ours", "to_json"]

FORMAT = "treecompile"
VERSION = 2

# What reading a document raises where a part of it is absent, or of the wrong type or size.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)

AnyModel = TypeVar("AnyModel", bound=ModelParts)


def to_json(model: ModelParts) -> str:
    """Write the text of model.json, with one line for each key."""
    document = {"format": FORMAT, "version": VERSION, "stamp": BLANK_STAMP, **write_model(model)}
    lines = [
        f'  "{key}": {json.dumps(value, separators=(",", ":"), allow_nan=False)}'
        for key, value in document.items()
    ]
    text = stamped_text("{\n" + ",\n".join(lines) + "\n}\n", model.family)
    limits.FILE_BYTES.check(len(text), "As a file, the model")
    return text


def is_ours(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def from_document(kind: type[AnyModel], document: Json, file_name: str) -> AnyModel:
    """Build the model in a parsed file that `is_ours`."""
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise TreecompileError(
            f"{file_name} has format version {version}, and this release reads up to {VERSION}. "
            "Upgrade treecompile to open it."
        )
    try:
        require(version in (1, VERSION), f"its format version is {version!r}")
        limits.FEATURES.check(len(document["features"]))
        limits.OUTPUTS.check(len(document["targets"]))
        return kind(**read_model(from_version_1(document) if version == 1 else document))
    except limits.TooLargeError:
        raise
    except MALFORMED as error:
        raise TreecompileError(
            f"{file_name} is damaged: {cause_of(error)}. "
            "Restore it from a copy, or save the model again."
        ) from error


def cause_of(error: Exception) -> str:
    """Word one of the MALFORMED errors as a clause."""
    return f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
