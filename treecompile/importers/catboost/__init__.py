"""CatBoost's models. Objects and .cbm files are read through the JSON that the library exports."""

from typing import Any

from treecompile.importers.boosters import read_from_file
from treecompile.importers.catboost.cbm import from_cbm
from treecompile.importers.catboost.document import model_of
from treecompile.importers.catboost.library import from_object
from treecompile.importers.catboost.output import role_in_file, with_role_assumed
from treecompile.importers.hints import Hints
from treecompile.ir import Model

__all__ = ["from_file", "from_object"]


def from_file(parsed: dict[str, Any] | bytes, hints: Hints) -> Model:
    if isinstance(parsed, bytes):
        return from_cbm(parsed, hints)
    model = model_of(parsed, hints, role_in_file(parsed, hints))
    return read_from_file(with_role_assumed(model, parsed, hints), "CatBoost")
