"""model.json, as docs/model-format.md describes it.

Keys are spelled out here, so that renaming a field in the code cannot change the format.
"""

import json
import math
from array import array
from itertools import chain
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError, require
from treecompile.ir import limits
from treecompile.ir.arrays import Floats, Ints
from treecompile.ir.feature import Feature
from treecompile.ir.forest import Forest, LinearLeaves
from treecompile.ir.model import Model
from treecompile.ir.output import Decision, Output, Target
from treecompile.ir.ragged import Ragged
from treecompile.stamp import BLANK_STAMP, stamped_text

FORMAT = "treecompile"
VERSION = 1

Json = dict[str, Any]

# What reading a document raises where a part of it is absent, or of the wrong type or size.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def to_json(model: Model) -> str:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "stamp": BLANK_STAMP,
        "origin": model.origin,
        "positional": model.positional,
        "example": model.is_example,
        "imported": model.is_imported,
        **_if_any(weight_column=model.weight_column, class_weights=model.has_class_weights),
        "features": [_write_feature(feature) for feature in model.features],
        "targets": [_write_target(target) for target in model.output.targets],
        "start": model.output.start,
        "divisor": model.output.divisor,
        "scale": model.output.scale,
        "bias": model.output.bias,
        **_write_forest(model.forest),
    }
    lines = [
        f'  "{key}": {json.dumps(value, separators=(",", ":"), allow_nan=False)}'
        for key, value in document.items()
    ]
    text = stamped_text("{\n" + ",\n".join(lines) + "\n}\n", model.family)
    limits.FILE_BYTES.check(len(text), "As a file, the model")
    return text


def is_ours(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def from_document(document: Json, file_name: str) -> Model:
    """The model in a parsed file that `is_ours`."""
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise TreecompileError(
            f"{file_name} has format version {version}, and this release reads up to {VERSION}. "
            "Upgrade treecompile to open it."
        )
    try:
        if version != VERSION:
            raise ValueError(f"its format version is {version!r}")
        return _read_model(document)
    except limits.TooLargeError:
        raise
    except MALFORMED as error:
        raise TreecompileError(
            f"{file_name} is damaged: {cause_of(error)}. "
            "Restore it from a copy, or save the model again."
        ) from error


def cause_of(error: Exception) -> str:
    return f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")


def _read_model(document: Json) -> Model:
    limits.FEATURES.check(len(document["features"]))
    limits.OUTPUTS.check(len(document["targets"]))
    output = Output(
        targets=tuple(map(_read_target, document["targets"])),
        start=tuple(_floats(document["start"])),
        divisor=document["divisor"],
        scale=document["scale"],
        bias=tuple(_floats(document["bias"])),
    )
    return Model(
        features=tuple(map(_read_feature, document["features"])),
        forest=_read_forest(document),
        output=output,
        origin=document["origin"],
        positional=document["positional"],
        is_example=document["example"],
        is_imported=document["imported"],
        weight_column=document.get("weight_column"),
        has_class_weights=document.get("class_weights", False),
    )


def _write_feature(feature: Feature) -> Json:
    return {
        "name": feature.name,
        "kind": feature.kind,
        "categories": feature.categories,
        "ordered": feature.ordered,
        "trims": feature.trims,
        "dtype": feature.dtype,
        "dtype_matters": feature.dtype_matters,
        "refuses_missing": feature.refuses_missing,
        "refuses_unknown": feature.refuses_unknown,
        "limits": [limit if math.isfinite(limit) else None for limit in feature.limits],
        "note": feature.note,
        **_if_any(sentinels=feature.sentinels, full_percentage=feature.full_percentage),
    }


def _if_any(**optional: Any) -> Json:
    return {key: value for key, value in optional.items() if value}


def _read_feature(entry: Json) -> Feature:
    low, high = entry["limits"]
    return Feature(
        name=entry["name"],
        kind=entry["kind"],
        categories=tuple(entry["categories"]),
        ordered=entry["ordered"],
        trims=entry["trims"],
        dtype=entry["dtype"],
        dtype_matters=entry["dtype_matters"],
        refuses_missing=entry["refuses_missing"],
        refuses_unknown=entry["refuses_unknown"],
        limits=(
            -math.inf if low is None else float(low),
            math.inf if high is None else float(high),
        ),
        note=entry["note"],
        sentinels=tuple(_floats(entry.get("sentinels", [])).tolist()),
        full_percentage=entry.get("full_percentage"),
    )


def _write_target(target: Target) -> Json:
    rule = target.decision
    return {
        "name": target.name,
        "classes": target.classes,
        "n_raw": target.n_raw,
        "link": target.link,
        "link_scale": float(target.link_scale),
        "decision": rule and {"winner": rule.winner, "cut": float(rule.cut), "note": rule.note},
        **_if_any(full_percentage=target.full_percentage),
    }


def _read_target(entry: Json) -> Target:
    rule = entry["decision"]
    return Target(
        name=entry["name"],
        classes=tuple(entry["classes"]),
        n_raw=entry["n_raw"],
        link=entry["link"],
        link_scale=float(entry["link_scale"]),
        decision=None
        if rule is None
        else Decision(rule["winner"], float(rule["cut"]), rule["note"]),
        full_percentage=entry.get("full_percentage"),
    )


def _write_forest(forest: Forest) -> Json:
    linear = forest.linear
    whole_weights = forest.weight.clip(-(2**53), 2**53).astype(np.int64)
    weight = whole_weights if (whole_weights == forest.weight).all() else forest.weight
    return {
        "first_score": forest.first_score.tolist(),
        "feature": forest.feature.tolist(),
        "n_cuts": forest.cuts.lengths.tolist(),
        "cuts": forest.cuts.items.tolist(),
        "missing_right": forest.missing_right.astype(np.int8).tolist(),
        "value_row": forest.value_row.tolist(),
        "values": forest.values.tolist(),
        "weight": weight.tolist(),
        "criterion": forest.criterion,
        "impurity": None if forest.impurity is None else forest.impurity.tolist(),
        "linear": linear
        and {
            "constant": linear.constant.tolist(),
            "n_terms": linear.features.lengths.tolist(),
            "features": linear.features.items.tolist(),
            "coefficients": linear.coefficients.items.tolist(),
        },
    }


def _read_forest(document: Json) -> Forest:
    limits.NODES.check(len(document["feature"]))
    missing_right, rows = _ints(document["missing_right"]), document["values"]
    require(np.isin(missing_right, (0, 1)).all(), "missing_right holds more than 0 and 1")
    require(len(set(map(len, rows))) == 1, "the leaf values are not a table")
    return Forest(
        first_score=_ints(document["first_score"]),
        feature=_ints(document["feature"]),
        cuts=Ragged(_ints(document["n_cuts"]), _floats(document["cuts"])),
        missing_right=missing_right.astype(bool),
        value_row=_ints(document["value_row"]),
        values=_floats(list(chain.from_iterable(rows))).reshape(len(rows), -1),
        weight=_floats(document["weight"]),
        impurity=None if document["impurity"] is None else _floats(document["impurity"]),
        criterion=document["criterion"],
        linear=None if document["linear"] is None else _read_linear(document["linear"]),
    )


def _read_linear(entry: Json) -> LinearLeaves:
    n_terms = _ints(entry["n_terms"])
    return LinearLeaves(
        constant=_floats(entry["constant"]),
        features=Ragged(n_terms, _ints(entry["features"])),
        coefficients=Ragged(n_terms, _floats(entry["coefficients"])),
    )


# Left to find a type, numpy would make every number of a list as long as one text among them.
def _ints(numbers: list[int]) -> Ints:
    return np.frombuffer(array("q", numbers), np.int64)


def _floats(numbers: list[float]) -> Floats:
    return np.frombuffer(array("d", numbers), np.float64)
