"""A model as the report's script reads it: a description in JSON, and compressed arrays."""

import base64
import math
import zlib
from typing import Any

import numpy as np

from treecompile.formatting import plain
from treecompile.ir import Feature, Forest, Model, Target
from treecompile.ir.arrays import Array
from treecompile.ir.inputs import takes_dtype
from treecompile.showing.colours import PALETTE
from treecompile.showing.questions import MOST_MEMBERS
from treecompile.showing.rounding import short_cuts
from treecompile.showing.tree import counts_rows, has_shares

_ALIGNMENT = 8


def payload(model: Model) -> tuple[dict[str, Any], str]:
    """The description, which says where each array starts, and the arrays in base 64."""
    packed, places = bytearray(), {}
    for name, array in _arrays(model.forest).items():
        places[name] = [f"{array.dtype.name.title()}Array", len(packed), array.size]
        packed += array.astype(array.dtype.newbyteorder("<")).tobytes()
        packed += bytes(-len(packed) % _ALIGNMENT)
    output = model.output
    description = {
        "features": list(map(_feature, model.features)),
        "targets": list(map(_target, output.targets)),
        "start": output.start,
        "divisor": output.divisor,
        "scale": output.scale,
        "bias": output.bias,
        "width": model.forest.width,
        "criterion": model.forest.criterion and plain(model.forest.criterion),
        "countsRows": counts_rows(model),
        "hasShares": has_shares(model),
        "mostMembers": MOST_MEMBERS,
        "palette": PALETTE,
        "arrays": places,
    }
    return description, base64.b64encode(zlib.compress(packed, level=1)).decode()


def _feature(feature: Feature) -> dict[str, Any]:
    return {
        "name": plain(feature.name),
        "categories": [plain(str(category)) or "''" for category in feature.categories],
        "isSingle": not takes_dtype(feature, np.dtype(np.float64)),
        "refusesMissing": feature.refuses_missing,
        "sentinels": feature.sentinels,
        "limits": [limit if math.isfinite(limit) else None for limit in feature.limits],
    }


def _target(target: Target) -> dict[str, Any]:
    rule = target.decision
    return {
        "name": plain(target.name),
        "classes": [plain(str(label)) for label in target.classes],
        "nRaw": target.n_raw,
        "link": target.link,
        "linkScale": target.link_scale,
        "contenders": target.contenders,
        "decision": rule and {"winner": rule.winner, "cut": rule.cut, "on": target.deciding_score},
    }


def _arrays(forest: Forest) -> dict[str, Array]:
    cuts, cut_rows = np.unique(forest.cuts.items, return_inverse=True)
    arrays = {
        "firstScore": _narrow(forest.first_score),
        "feature": _narrow(forest.feature),
        "nCuts": _narrow(forest.cuts.lengths),
        "cutRows": _narrow(cut_rows),
        "cuts": cuts,
        "shortCuts": short_cuts(cuts),
        "missingRight": _narrow(forest.missing_right),
        "valueRow": _narrow(forest.value_row),
        "values": forest.values,
        "weight": _narrow(forest.weight),
    }
    if forest.impurity is not None:
        arrays["impurity"] = forest.impurity.astype(np.float32)  # it is only read by eye
    if forest.linear is not None:
        arrays |= {
            "constant": forest.linear.constant,
            "nTerms": _narrow(forest.linear.features.lengths),
            "termFeatures": _narrow(forest.linear.features.items),
            "coefficients": forest.linear.coefficients.items,
        }
    return arrays


def _narrow(numbers: Array) -> Array:
    """In the smallest type that keeps every value."""
    for dtype in (np.int8, np.int16, np.int32, np.float32):
        narrowed: Array = numbers.astype(dtype)
        if (narrowed == numbers).all():
            return narrowed
    return numbers.astype(np.float64)
