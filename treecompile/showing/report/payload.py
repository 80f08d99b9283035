"""A model as the report's script reads it: a description in JSON, compressed arrays, and code."""

import base64
import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from treecompile.formatting import plain
from treecompile.ir import Feature, Forest, Model, Target
from treecompile.ir.arrays import Array
from treecompile.ir.inputs import takes_dtype
from treecompile.lowering.formula_words import named_by_formulas
from treecompile.lowering.identifiers import Names
from treecompile.lowering.layouts.arrays import linear_arrays, narrowest
from treecompile.lowering.programs import answer_program, derived_program, raw_program
from treecompile.lowering.rules import category_word
from treecompile.showing.pictures.colours import PALETTE
from treecompile.showing.report.javascript import Body, function_body
from treecompile.showing.words.questions import MOST_MEMBERS, yes_is_right
from treecompile.showing.words.rounding import short_cuts
from treecompile.showing.words.tree import counts_rows, has_shares

_ALIGNMENT = 8


@dataclass(frozen=True)
class Payload:
    description: dict[str, Any]  # which also says where each array starts
    arrays: str  # compressed, in base 64
    functions: dict[str, list[str]]  # the statements of each, by its name and parameter
    tables: list[str]  # the arrays that the functions read
    helpers: set[str]


def payload(model: Model) -> Payload:
    """Pack all that the page needs to word the nodes and to predict."""
    bodies = _function_bodies(model)
    tables = {name: table for body in bodies.values() for name, table in body.tables.items()}
    packed, places = bytearray(), {}
    for name, array in (_arrays(model.forest) | tables).items():
        places[name] = [f"{array.dtype.name.title()}Array", len(packed), array.size]
        packed += array.astype(array.dtype.newbyteorder("<")).tobytes()
        packed += bytes(-len(packed) % _ALIGNMENT)
    description = {
        "columns": list(map(_column, named_by_formulas(model).features)),
        "nFeatures": len(model.features),
        "targets": list(map(_target, model.output.targets)),
        "start": model.output.start,
        "width": model.forest.width,
        "criterion": model.forest.criterion and plain(model.forest.criterion),
        "countsRows": counts_rows(model),
        "hasShares": has_shares(model),
        "mostMembers": MOST_MEMBERS,
        "palette": PALETTE,
        "arrays": places,
    }
    return Payload(
        description=description,
        arrays=base64.b64encode(zlib.compress(packed, level=1)).decode(),
        functions={signature: body.statements for signature, body in bodies.items()},
        tables=list(tables),
        helpers=set[str]().union(*(body.helpers for body in bodies.values())),
    )


def _function_bodies(model: Model) -> dict[str, Body]:
    names, output = Names(), model.output
    derived = derived_program(model, range(len(model.features), len(model.columns)))
    features = [f"features[{index}]" for index in range(len(model.features))]
    scores = ["scores[0]" if output.n_raw == 1 else "scores"]
    return {
        "derivedFrom(features)": function_body(derived, features, names),
        "rawFromSums(scores)": function_body(raw_program(output), scores, names),
        "answersFromRaw(scores)": function_body(answer_program(output), scores, names),
    }


def _column(feature: Feature) -> dict[str, Any]:
    return {
        "name": plain(feature.name),
        "categories": list(map(category_word, feature.categories)),
        "isDate": feature.is_date,
        "isSingle": not takes_dtype(feature, np.dtype(np.float64)),
        "refusesMissing": feature.refuses_missing,
        "sentinels": feature.sentinels,
        "limits": [limit if math.isfinite(limit) else None for limit in feature.limits],
    }


def _target(target: Target) -> dict[str, Any]:
    return {"name": plain(target.name), "classes": [plain(str(label)) for label in target.classes]}


def _arrays(forest: Forest) -> dict[str, Array]:
    cuts, cut_rows = np.unique(forest.cuts.items, return_inverse=True)
    arrays = {
        "first_scores": forest.first_score,
        "features": forest.feature,
        "cut_counts": forest.cuts.lengths,
        "cut_rows": cut_rows,
        "cuts": cuts,
        "short_cuts": short_cuts(cuts),
        "missing_right": forest.missing_right,
        "yes_right": yes_is_right(forest),
        "value_rows": forest.value_row,
        "values": forest.values,
        "weights": _compact(forest.weight),
    }
    if forest.impurity is not None:
        arrays["impurities"] = forest.impurity.astype(np.float32)  # they are only read by eye
    if forest.linear is not None:
        arrays |= linear_arrays(forest.linear)
    return {name: narrowest(array) for name, array in arrays.items()}


def _compact(weights: Array) -> Array:
    """Store weights as integers or as float32 where that changes none of them."""
    for dtype in (np.int32, np.float32):
        converted: Array = weights.astype(dtype)
        if (converted == weights).all():
            return converted
    return weights
