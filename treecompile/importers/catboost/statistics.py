"""Target statistics, which CatBoost calls CTRs: a number for each category, made from counts."""

import numpy as np

from treecompile.errors import TreecompileError, require
from treecompile.importers.boosters import check_known
from treecompile.ir.arrays import Array, Floats
from treecompile.ir.storage import Json

_EMPTY_SLOT = str(2**64 - 1)


def counts_every_category(document: Json) -> bool:
    """Tell whether each table has all that training saw. Those of a sum of models may not."""
    limit = _settings(document).get("ctr_leaf_count_limit", 0)
    return float(limit) >= 2**32


def _settings(document: Json) -> Json:
    return document["model_info"].get("params", {}).get("cat_feature_params", {})


def require_distinct_tables(document: Json) -> None:
    """Refuse a second table of counts for one column and type, which the export loses."""
    settings = _settings(document)
    general = settings.get("simple_ctrs", []), settings.get("combinations_ctrs", [])
    for listed in (*general, *settings.get("per_feature_ctrs", {}).values()):
        tables = {(each["ctr_type"], str(each.get("target_binarization"))) for each in listed}
        require(
            len(tables) == len(dict(tables)),
            "This CatBoost model has statistics of one type with differing target borders, which "
            "the library's export mixes up. List each type once "
            "in simple_ctr, combinations_ctr and per_feature_ctr.",
        )
    ctrs = document["features_info"].get("ctrs", [])
    require(
        len({str({**each, "borders": None}) for each in ctrs}) == len(ctrs),
        "This CatBoost model keeps several tables for one statistic, which the library's export "
        "mixes up. Sum its parts with a ctr_merge_policy other than KeepAllTables.",
    )


def values_by_key(statistic: Json, tables: Json) -> tuple[Array, Array]:
    """Give the keys that training counted, and the statistic of each and then of any other."""
    check_known(
        statistic,
        "borders ctr_type elements identifier prior_numerator prior_denomerator scale shift "
        "target_border_idx",
    )
    table = tables[statistic["identifier"]]
    check_known(table, "hash_map hash_stride counter_denominator")
    require(0 < table["hash_stride"] <= len(table["hash_map"]), "a table of counts is empty")
    slots = np.array(table["hash_map"], object).reshape(-1, table["hash_stride"])
    slots = slots[slots[:, 0] != _EMPTY_SLOT]
    counts = np.vstack([slots[:, 1:], np.zeros(slots.shape[1] - 1)]).astype(np.float64)
    keys = np.array([int(key) for key in slots[:, 0]], np.uint64)
    return keys, _smoothed(statistic, *_fraction(statistic, table, counts))


def _fraction(statistic: Json, table: Json, counts: Floats) -> tuple[Floats, Floats]:
    target_class = statistic["target_border_idx"]
    require(0 <= target_class < counts.shape[1], "a target statistic counts an unknown class")
    match statistic["ctr_type"]:
        case "Borders":
            return counts[:, target_class + 1 :].sum(axis=1), counts.sum(axis=1)
        case "Buckets":
            return counts[:, target_class], counts.sum(axis=1)
        case "BinarizedTargetMeanValue" | "FloatTargetMeanValue":
            return counts[:, 0], counts[:, 1]
        case "Counter" | "FeatureFreq":
            return counts[:, 0], np.full(len(counts), float(table["counter_denominator"]))
        case other:
            raise TreecompileError(f"Target statistics of the type {other!r} are not supported.")


def _smoothed(statistic: Json, part: Floats, whole: Floats) -> Array:
    """Add the priors, shift and scale, with every step in float32 as in the library."""
    with np.errstate(all="ignore"):
        part_prior, whole_prior, shift, scale = (
            np.float32(float(statistic[name]))
            for name in ("prior_numerator", "prior_denomerator", "shift", "scale")
        )
        share = (part.astype(np.float32) + part_prior) / (whole.astype(np.float32) + whole_prior)
        return (share + shift) * scale
