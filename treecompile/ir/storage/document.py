"""The keys of model.json, as docs/model-format.md describes them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from treecompile.ir.derived import Derived
from treecompile.ir.feature import Feature
from treecompile.ir.output import Output, Target
from treecompile.ir.parts import ModelParts
from treecompile.ir.storage import steps
from treecompile.ir.storage.keys import (
    Json,
    Key,
    check_known,
    items,
    number,
    numbers,
    read_keys,
    write_keys,
)
from treecompile.ir.storage.trees import TREE_KEYS, read_forest, write_forest


def _write_limits(ends: tuple[float, float]) -> list[float | None]:
    return [end if math.isfinite(end) else None for end in ends]


def _read_limits(ends: Any) -> tuple[float, float]:
    low, high = ends
    return -math.inf if low is None else number(low), math.inf if high is None else number(high)


_FEATURE = {
    "name": Key("name"),
    "kind": Key("kind"),
    "categories": Key("categories", items),
    "trims": Key("trims"),
    "may_be_text": Key("may_be_text", is_optional=True),
    "may_be_numbers": Key("may_be_numbers", is_optional=True),
    "dtype": Key("dtype"),
    "dtype_matters": Key("dtype_matters"),
    "may_overflow": Key("may_overflow", is_optional=True),
    "widens_integers": Key("widens_integers", is_optional=True),
    "refuses_missing": Key("refuses_missing"),
    "refuses_unknown": Key("refuses_unknown"),
    "limits": Key("limits", _read_limits, _write_limits),
    "date_formats": Key("date_formats", items, is_optional=True),
    "takes_codes": Key("takes_codes", is_optional=True),
    "rounded_arrays": Key("rounded_arrays", is_optional=True),
    "null": Key("null", is_optional=True),
    "sparse_absent": Key("sparse_absent", is_optional=True),
}
_DERIVED_COLUMN = {name: _FEATURE[name] for name in ("name", "refuses_missing", "limits")}
_TARGET = {
    "name": Key("name"),
    "classes": Key("classes", items),
    "n_raw": Key("n_raw"),
    "steps": Key("steps", steps.read_steps, steps.write_steps),
    "decision": Key("decision", steps.read_decision, steps.write_decision),
    "decided_after": Key("decided_after"),
}
_SUMS = {
    "start": Key("start", numbers),
    "divisor": Key("divisor", number),
    "scale": Key("scale", number),
    "bias": Key("bias", numbers),
}

# No note changes the answer for a row of values.
_MODEL_NOTES = {
    "origin": Key("origin"),
    "example": Key("is_example", is_optional=True),
    "imported": Key("is_imported", is_optional=True),
    "assumptions": Key("assumptions", items, is_optional=True),
    "weight_column": Key("weight_column", is_optional=True),
    "class_weights": Key("has_class_weights", is_optional=True),
    "score": Key("score", is_optional=True),
    "training": Key("training", is_optional=True),
    "rows_digest": Key("rows_digest", is_optional=True),
}
_COLUMN_NOTES = {
    "note": Key("note", is_optional=True),
    "ordered": Key("ordered", is_optional=True),
    "sentinels": Key("sentinels", numbers, is_optional=True),
    "full_percentage": Key("full_percentage", is_optional=True),
}
_TARGET_NOTES = {"full_percentage": _COLUMN_NOTES["full_percentage"]}

_TOP_LEVEL = (
    *("format", "version", "stamp", "notes", "positional", "features", "derived", "targets"),
    *_SUMS,
    *TREE_KEYS,
)


def write_model(model: ModelParts) -> Json:
    derived = None
    if model.derived:
        derived = {
            "columns": [write_keys(column, _DERIVED_COLUMN) for column in model.derived.columns],
            "program": steps.write_program(model.derived.program),
        }
    return {
        "notes": _write_notes(model),
        "positional": model.positional,
        "features": [write_keys(feature, _FEATURE) for feature in model.features],
        "derived": derived,
        "targets": [write_keys(target, _TARGET) for target in model.output.targets],
        **write_keys(model.output, _SUMS),
        **write_forest(model.forest),
    }


def read_model(document: Json) -> dict[str, Any]:
    """Read the fields of a model."""
    notes = document["notes"]
    column_notes, target_notes = notes.get("columns", {}), notes.get("targets", {})
    features = _read_columns(document["features"], _FEATURE, column_notes)
    derived = Derived()
    if (entry := document["derived"]) is not None:
        check_known(entry, ["columns", "program"])
        columns = _read_columns(entry["columns"], _DERIVED_COLUMN, column_notes)
        derived = Derived(columns, steps.read_program(entry["program"]))
    targets = tuple(_read_target(entry, target_notes) for entry in items(document["targets"]))
    check_known(column_notes, {column.name for column in features + derived.columns})
    check_known(target_notes, {target.name for target in targets})
    return {
        "features": features,
        "derived": derived,
        "forest": read_forest(document),
        "output": Output(targets, **read_keys(document, _SUMS, others=_TOP_LEVEL)),
        "positional": document["positional"],
        **read_keys(notes, _MODEL_NOTES, others=["columns", "targets"]),
    }


def _write_notes(model: ModelParts) -> Json:
    by_name = {
        "columns": _written((c.name, write_keys(c, _COLUMN_NOTES)) for c in model.columns),
        "targets": _written((t.name, _write_target_notes(t)) for t in model.output.targets),
    }
    return write_keys(model, _MODEL_NOTES) | _written(by_name.items())


def _written(entries: Iterable[tuple[str, Json]]) -> Json:
    """Leave out the entries that are empty."""
    return {name: entry for name, entry in entries if entry}


def _write_target_notes(target: Target) -> Json:
    notes = write_keys(target, _TARGET_NOTES)
    if target.decision and target.decision.note:
        notes["decision"] = target.decision.note
    return notes


def _read_columns(entries: Any, keys: dict[str, Key], notes: Json) -> tuple[Feature, ...]:
    return tuple(
        Feature(**read_keys(entry, keys), **read_keys(notes.get(entry["name"], {}), _COLUMN_NOTES))
        for entry in items(entries)
    )


def _read_target(entry: Json, notes_by_name: Json) -> Target:
    fields, notes = read_keys(entry, _TARGET), notes_by_name.get(entry["name"], {})
    if "decision" in notes:
        fields["decision"] = replace(fields["decision"], note=notes["decision"])
    return Target(**fields, **read_keys(notes, _TARGET_NOTES, others=["decision"]))
