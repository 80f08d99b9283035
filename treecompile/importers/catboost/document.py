"""From CatBoost's JSON to a Model."""

import json

from treecompile.errors import option, require
from treecompile.importers.boosters import check_known
from treecompile.importers.catboost.columns import read_columns
from treecompile.importers.catboost.derived import derived_statistics
from treecompile.importers.catboost.features import name_columns
from treecompile.importers.catboost.output import Role, read_output
from treecompile.importers.catboost.splits import Splits
from treecompile.importers.catboost.trees import read_forest
from treecompile.importers.hints import Hints
from treecompile.importers.rounds import rounds_to_keep
from treecompile.ir import Model
from treecompile.ir.storage import Json


def model_of(document: Json, hints: Hints, role: Role) -> Model:
    require(
        hints.missing is None,
        f"{option('missing')} is XGBoost's sentinel. CatBoost has none: only NaN is missing.",
    )
    check_known(document, "model_info features_info ctr_data oblivious_trees trees scale_and_bias")
    columns = read_columns(document)
    named = name_columns(columns, document["features_info"], hints)
    derived = derived_statistics(columns, named.features, named.tables)
    splits = Splits.of([*columns.inputs, *columns.combined], named.features + derived.columns)
    forest = read_forest(_with_kept_rounds(document, hints), splits)
    forest, output = read_output(document, forest, role, hints)
    origin = "CatBoost classifier" if output.is_classifier else "CatBoost regressor"
    return Model(
        named.features,
        forest,
        output,
        origin,
        named.positional,
        assumptions=named.assumptions,
        derived=derived,
    )


def _with_kept_rounds(document: Json, hints: Hints) -> Json:
    """Drop the trees of later rounds. CatBoost grows one tree in each."""
    if hints.rounds is None:
        return document
    key = "oblivious_trees" if document.get("oblivious_trees") else "trees"
    trees, training = document[key], document["model_info"].get("training", {})
    metrics = (json.loads(training) if isinstance(training, str) else training).get("metrics", {})
    best = metrics.get("best_iteration")
    n_best = None if best is None else min(best + 1, len(trees))
    return {**document, key: trees[: rounds_to_keep(hints, len(trees), n_best, len(trees))]}
