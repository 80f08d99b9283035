"""The trees of model.json."""

from itertools import chain

import numpy as np

from treecompile.errors import require
from treecompile.ir import limits
from treecompile.ir.forest import Forest, LinearLeaves
from treecompile.ir.ragged import Ragged
from treecompile.ir.storage.keys import Json, check_known, floats, ints

TREE_KEYS = (
    *("first_score", "feature", "n_cuts", "cuts", "missing_right", "value_row", "values"),
    *("weight", "criterion", "impurity", "linear"),
)


def write_forest(forest: Forest) -> Json:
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
        "linear": None if forest.linear is None else _write_linear(forest.linear),
    }


def _write_linear(linear: LinearLeaves) -> Json:
    return {
        "constant": linear.constant.tolist(),
        "n_terms": linear.features.lengths.tolist(),
        "features": linear.features.items.tolist(),
        "coefficients": linear.coefficients.items.tolist(),
    }


def read_forest(document: Json) -> Forest:
    limits.NODES.check(len(document["feature"]))
    missing_right, rows = ints(document["missing_right"]), document["values"]
    require(np.isin(missing_right, (0, 1)).all(), "missing_right holds more than 0 and 1")
    require(len(set(map(len, rows))) == 1, "the leaf values are not a table")
    return Forest(
        first_score=ints(document["first_score"]),
        feature=ints(document["feature"]),
        cuts=Ragged(ints(document["n_cuts"]), floats(document["cuts"])),
        missing_right=missing_right.astype(bool),
        value_row=ints(document["value_row"]),
        values=floats(list(chain.from_iterable(rows))).reshape(len(rows), -1),
        weight=floats(document["weight"]),
        impurity=None if document["impurity"] is None else floats(document["impurity"]),
        criterion=document["criterion"],
        linear=None if document["linear"] is None else _read_linear(document["linear"]),
    )


def _read_linear(entry: Json) -> LinearLeaves:
    check_known(entry, ["constant", "n_terms", "features", "coefficients"])
    n_terms = ints(entry["n_terms"])
    return LinearLeaves(
        constant=floats(entry["constant"]),
        features=Ragged(n_terms, ints(entry["features"])),
        coefficients=Ragged(n_terms, floats(entry["coefficients"])),
    )
