"""Brings a document of an earlier format version up to the present one."""

from treecompile.errors import require
from treecompile.ir.output import link_steps
from treecompile.ir.storage.keys import Json, check_known, number
from treecompile.ir.storage.steps import write_steps
from treecompile.ir.storage.trees import TREE_KEYS

_V1_NOTES = ("origin", "example", "imported", "weight_column", "class_weights")
_V1_KEPT = ("format", "stamp", "positional", "start", "divisor", "scale", "bias", *TREE_KEYS)
_V1_FEATURE_NOTES = ("note", "ordered", "sentinels", "full_percentage")
_V1_FEATURE_KEPT = (
    *("name", "kind", "categories", "trims", "dtype", "dtype_matters"),
    *("refuses_missing", "refuses_unknown", "limits"),
)
_V1_TARGET_KEPT = ("name", "classes", "n_raw")
_V1_LINKS = (
    *("identity", "logistic", "softmax", "exp"),
    *("softplus", "signed_square", "step", "isolation"),
)


def from_version_1(document: Json) -> Json:
    """Turn each link into answer steps, and gather the notes for people under one key."""
    check_known(document, [*_V1_NOTES, *_V1_KEPT, "version", "features", "targets"])
    features, targets = document["features"], document["targets"]
    for feature in features:
        check_known(feature, _V1_FEATURE_NOTES + _V1_FEATURE_KEPT)
    notes = {
        **_some(document, _V1_NOTES),
        "columns": {feature["name"]: _some(feature, _V1_FEATURE_NOTES) for feature in features},
        "targets": {target["name"]: _target_notes(target) for target in targets},
    }
    return {
        **_some(document, _V1_KEPT),
        "version": 2,
        "notes": notes,
        "features": [_some(feature, _V1_FEATURE_KEPT) for feature in features],
        "derived": None,
        "targets": list(map(_target, targets)),
    }


def _target(target: Json) -> Json:
    check_known(target, [*_V1_TARGET_KEPT, "link", "link_scale", "decision", "full_percentage"])
    require(target["link"] in _V1_LINKS, f"it has the unknown link {target['link']!r}")
    shares_score = len(target["classes"]) == 2 and target["n_raw"] == 1
    steps = link_steps(target["link"], number(target["link_scale"]), shares_score)
    decision = target["decision"]
    if decision is not None:
        decision = {key: value for key, value in decision.items() if key != "note"}
    return {
        **_some(target, _V1_TARGET_KEPT),
        "steps": [_as_parsed(step) for step in write_steps(steps)],
        "decision": decision,
        "decided_after": 0,
    }


def _target_notes(target: Json) -> Json:
    notes = _some(target, ("full_percentage",))
    if target["decision"] is not None:
        notes["decision"] = target["decision"]["note"]
    return notes


def _as_parsed(entry: Json) -> Json:
    """Turn tuples into lists, as a parsed file has them."""
    return {key: list(value) if isinstance(value, tuple) else value for key, value in entry.items()}


def _some(entry: Json, keys: tuple[str, ...]) -> Json:
    return {key: entry[key] for key in keys if key in entry}
