"""The mark by which a later run knows a file as ours, unedited, and of which model."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256

from treecompile.ir.model import Model

BLANK_STAMP = "treecompile:blank"
EXAMPLE_FAMILY = "example"

_STAMP = re.compile(r"treecompile:(\w+):([0-9a-f]{16})")
_HEADER_LENGTH = 400


@dataclass(frozen=True)
class Stamp:
    family: str
    is_edited: bool


def family(features: Iterable[str], targets: Iterable[str], is_example: bool) -> str:
    """Equal for models with the same features and label: one is a retraining of the other."""
    return EXAMPLE_FAMILY if is_example else _digest(json.dumps([sorted(features), list(targets)]))


def family_of(model: Model) -> str:
    targets = [target.name for target in model.output.targets]
    if model.is_imported:
        # Other libraries do not record the label, so all that is known of it has to agree.
        targets = [repr((target.classes, target.link)) for target in model.output.targets]
        if model.positional:  # and with no names at all, only the very same model will do
            targets.append(sha256(model.forest.values.tobytes()).hexdigest())
    return family(model.feature_names, targets, model.is_example)


def stamped(text: str, model: Model) -> str:
    """Fill in the BLANK_STAMP, which must come before any of the user's own words."""
    return text.replace(BLANK_STAMP, f"treecompile:{family_of(model)}:{_digest(text)}", 1)


def read_stamp(text: str) -> Stamp | None:
    found = _STAMP.search(text, endpos=_HEADER_LENGTH)
    if found is None:
        return None
    return Stamp(found[1], is_edited=_digest(text.replace(found[0], BLANK_STAMP, 1)) != found[2])


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
