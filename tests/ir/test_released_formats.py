"""Files saved by each released format keep opening, with the same answers. Never rewrite them."""

import json
import re
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

import treecompile as tc
from tests.ir import by_the_manual
from treecompile.ir import Link, storage
from treecompile.ir.program import OPERATORS
from treecompile.ir.program.steps import Step

SAVED = sorted(Path(__file__).with_name("saved").glob("*.model.json"))
every_sample = pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)


def recorded_for(path):
    return json.loads(path.with_name(path.name.replace(".model.", ".answers.")).read_text())


@every_sample
def test_a_saved_model_gives_its_recorded_answers(path):
    model, recorded = tc.load(path), recorded_for(path)
    assert model.predict_raw(recorded["rows"]).tolist() == recorded["raw"]
    if model.classes:
        assert model.predict(recorded["rows"]).tolist() == recorded["predictions"]
    else:
        np.testing.assert_allclose(model.predict(recorded["rows"]), recorded["predictions"], 1e-12)


@every_sample
def test_a_saved_model_answers_and_refuses_as_the_manual_says(path):
    model, document = tc.load(path), json.loads(path.read_bytes())
    rows = recorded_for(path)["rows"]
    for place, feature in enumerate(model.features):
        for odd in [None, "unheard of"] if feature.is_text else [None, -1e200, 1e200]:
            rows.append([*rows[0][:place], odd, *rows[0][place + 1 :]])
    for row in rows:
        expected = by_the_manual.answers(document, row)
        if expected is None:
            with pytest.raises(tc.TreecompileError, match="refuses"):
                model.predict([row])
            continue
        assert model.predict_raw([row]).ravel().tolist() == expected["raw"]
        outputs = model.predict_proba([row]) if model.classes else model.predict([row])
        np.testing.assert_allclose(
            np.hstack(outputs).ravel(), np.hstack(expected["outputs"]), rtol=1e-12, atol=1e-15
        )
        if model.classes:
            assert model.predict([row]).ravel().tolist() == expected["predictions"]


def as_version_1(document):
    """Undo the migration."""
    notes = document.pop("notes")
    by_column, by_target = notes.pop("columns", {}), notes.pop("targets", {})
    assert document.pop("derived") is None
    for feature in document["features"]:
        feature |= {"note": "", "ordered": False} | by_column.get(feature["name"], {})
    for target in document["targets"]:
        own, steps = by_target.get(target["name"], {}), {s["step"]: s for s in target.pop("steps")}
        assert target.pop("decided_after") == 0
        target["link"] = steps.get("function", {"name": "identity"})["name"]
        target["link_scale"] = steps.get("affine", {"scale": 1.0})["scale"]
        if target["decision"]:
            target["decision"]["note"] = own.pop("decision", "")
        target |= own
    return document | {"version": 1, "example": False, "imported": False} | notes


@every_sample
def test_nothing_in_a_saved_model_is_lost(path):
    opened = storage.from_document(tc.Model, json.loads(path.read_bytes()), path.name)
    again = json.loads(storage.to_json(opened))
    saved = json.loads(path.read_bytes())
    if saved["version"] == 1:
        again = as_version_1(again)
    assert again | {"stamp": ""} == saved | {"stamp": ""}


def keys_in(entry):
    """Every key of a document, but the names of columns and targets under which notes stand."""
    if isinstance(entry, list):
        return set().union(*map(keys_in, entry))
    if not isinstance(entry, dict):
        return set()
    by_name = [entry[key] for key in ("columns", "targets") if isinstance(entry.get(key), dict)]
    inner = [list(value.values()) if value in by_name else value for value in entry.values()]
    return set(entry) | keys_in(inner)


def test_the_samples_and_the_manual_cover_every_key():
    documents = [json.loads(path.read_bytes()) for path in SAVED]
    features, targets = ([e for d in documents for e in d[key]] for key in ("features", "targets"))
    decisions = [target["decision"] for target in targets if target["decision"]]
    manual = (Path(__file__).parents[2] / "docs" / "model-format.md").read_text("utf-8")
    steps = {step for path in SAVED for step in re.findall(r'"step":"(\w+)"', path.read_text())}
    assert len(steps) == sum(kind.__module__ == Step.__module__ for kind in Step.__subclasses__())
    for word in {*keys_in(documents), *steps, *OPERATORS}:
        assert f"`{word}`" in manual
    for entries in documents, features, targets, decisions:
        for key in set().union(*entries) - {"format"}:
            assert len({repr(entry.get(key)) for entry in entries}) > 1, key
    assert {target.get("link", "identity") for target in targets} == set(get_args(Link))
    for lists in [f["categories"] for f in features], [t["classes"] for t in targets]:
        assert {type(label) for labels in lists for label in labels} == {str, bool, int, float}


def test_every_format_version_has_a_saved_model():
    versions = {json.loads(path.read_bytes())["version"] for path in SAVED}
    assert versions == set(range(1, storage.VERSION + 1))
