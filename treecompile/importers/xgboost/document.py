"""Finds the parts of an XGBoost model, wherever its version keeps them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError, require
from treecompile.importers.boosters import check_consistent, check_known
from treecompile.importers.xgboost import ubjson
from treecompile.ir import limits
from treecompile.ir.arrays import Array, Ints

_SAVE_AGAIN = 'save_model("model.json")'
ROUNDS_NOT_RECORDED = (
    "This old XGBoost did not record which trees belong to which round. Open the model with a "
    f"newer XGBoost, and save it again with {_SAVE_AGAIN}."
)

_LEARNER_FIELDS = (
    "attributes feature_names feature_types gradient_booster learner_model_param objective"
)
_PARAMETERS = "base_score boost_from_average num_class num_feature num_target"
_BOOSTER_FIELDS = "gbtree model name weight_drop"
_MODEL_FIELDS = "cats gbtree_model_param iteration_indptr tree_info trees weight_drop"
_MODEL_PARAMETERS = "num_parallel_tree num_trees size_leaf_vector"


@dataclass(frozen=True)
class Document:
    version: tuple[int, ...]  # of the XGBoost that wrote it
    objective: str
    base_score: Array  # for each raw score, after the link
    n_features: int
    feature_names: list[str] | None
    coded: set[int]  # the columns that hold categories
    was_trained_on_frame: bool  # whose dtypes gave the columns their types
    encodings: list[dict[str, Any]]  # each column's category names, if the model has any
    trees: list[dict[str, Any]]
    tree_scores: Ints  # the raw score that each tree adds to
    tree_weights: Array  # DART's
    round_ends: Sequence[int] | None  # the count of trees after 0, 1, 2... rounds, if it is known
    n_best_rounds: int | None  # if it was stopped early
    wrapper: dict[str, Any]  # what the scikit-learn wrapper noted, if it saved the file


def read_document(content: Any) -> Document:
    """Read parsed JSON, or the bytes of a binary file."""
    root = _root(content)
    learner = _fields(root["learner"], _LEARNER_FIELDS)
    parameters = _fields(learner["learner_model_param"], _PARAMETERS)
    model, weights = _tree_model(learner["gradient_booster"])
    trees, attributes = model["trees"], learner["attributes"]
    require(len(trees), "The model has no trees.")
    n_trees = int(_fields(model["gbtree_model_param"], _MODEL_PARAMETERS)["num_trees"])
    check_consistent(n_trees == len(model["tree_info"]) == len(trees), "counts of trees")
    check_consistent([tree["id"] for tree in trees] == list(range(n_trees)), "tree numbers")
    tree_weights = np.asarray(np.ones(n_trees) if weights is None else weights, np.float32)
    check_consistent(tree_weights.shape == (n_trees,), "tree weights")

    n_features = int(parameters["num_feature"])
    limits.FEATURES.check(n_features)
    names, types = learner.get("feature_names", []), learner.get("feature_types", [])
    encodings = _fields(model.get("cats", {}), "enc feature_segments sorted_idx").get("enc", [])
    check_consistent({len(names), len(types), len(encodings)} <= {0, n_features}, "features")

    base_score, version = _base_score(parameters, trees), tuple(map(int, root["version"]))
    round_ends = _round_ends(model, attributes, len(base_score), version)
    return Document(
        version=version,
        objective=learner["objective"]["name"],
        base_score=base_score,
        n_features=n_features,
        feature_names=names or None,
        coded={index for index, kind in enumerate(types) if kind == "c"},
        was_trained_on_frame=bool(names and types) and "q" not in types,
        encodings=encodings,
        trees=trees,
        tree_scores=np.asarray(model["tree_info"], np.int64),
        tree_weights=tree_weights,
        round_ends=round_ends,
        n_best_rounds=_n_best_rounds(attributes, round_ends),
        wrapper=json.loads(attributes.get("scikit_learn", "{}")),
    )


def _root(content: Any) -> dict[str, Any]:
    if isinstance(content, bytes):
        require(
            content.startswith(b"{"),
            "It is in XGBoost's old binary format. Open it with XGBoost 3.0 or older, and save it "
            f"again with {_SAVE_AGAIN}.",
        )
        content = ubjson.parse(content)
    require(
        isinstance(content, dict) and "nodeid" not in content,
        "It is a dump of XGBoost's trees, which lacks the objective and the intercept. "
        f"Save the model with {_SAVE_AGAIN} in place of dump_model.",
    )
    # A snapshot for resuming training holds the model beside its configuration.
    return _fields(content.get("Model", content), "learner version")


def _fields(section: dict[str, Any], known: str) -> dict[str, Any]:
    check_known(section, known)
    return section


def _tree_model(booster: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    """Find the trees, and DART's weights, which have moved twice between versions."""
    require(
        booster["name"] in ("gbtree", "dart"),
        f"XGBoost's booster {booster['name']!r} is not made of trees. Use 'gbtree' or 'dart'.",
    )
    inner = _fields(_fields(booster, _BOOSTER_FIELDS).get("gbtree", booster), _BOOSTER_FIELDS)
    model = _fields(inner["model"], _MODEL_FIELDS)
    weights = model.get("weight_drop", booster.get("weight_drop"))
    check_consistent(weights is not None or inner is booster, "tree weights")
    return model, weights


def _base_score(parameters: dict[str, str], trees: list[dict[str, Any]]) -> Array:
    n_raw = max(int(parameters["num_class"]), int(parameters.get("num_target", 1)))
    limits.OUTPUTS.check(n_raw)
    check_consistent(0 < n_raw <= max(len(trees), len(trees[0]["base_weights"])), "outputs")
    # One number before XGBoost 3.1, and a list since.
    scores = np.array(parameters["base_score"].strip("[]").split(","), np.float32)
    check_consistent(len(scores) in (1, n_raw), "base scores")
    return np.broadcast_to(scores, n_raw)


def _round_ends(
    model: dict[str, Any], attributes: dict[str, str], n_raw: int, version: tuple[int, ...]
) -> list[int] | None:
    """Count the trees after each round. Old versions do not say how many a round grew."""
    n_trees, ends = len(model["trees"]), model.get("iteration_indptr")
    if ends is None:
        n_parallel = model["gbtree_model_param"].get("num_parallel_tree")
        if not n_parallel and version >= (1, 4) and "best_iteration" in attributes:
            n_best = int(attributes["best_iteration"]) + 1  # 1.5 names a best round in every model
            n_parallel = int(attributes.get("best_ntree_limit", 0)) // n_best
        if not n_parallel:
            return None
        ends = range(0, n_trees + 1, n_raw * int(n_parallel))
    ends = [int(end) for end in ends]
    check_consistent(ends[0] == 0 and ends[-1] == n_trees and ends == sorted(set(ends)), "rounds")
    return ends


def _n_best_rounds(attributes: dict[str, str], round_ends: list[int] | None) -> int | None:
    if "best_iteration" not in attributes:
        return None
    if round_ends is None:
        raise TreecompileError(ROUNDS_NOT_RECORDED)
    n_best = int(attributes["best_iteration"]) + 1
    check_consistent(n_best > 0, "rounds")
    # A model that was cut down to its first rounds may still name a later one.
    return min(n_best, len(round_ends) - 1)
