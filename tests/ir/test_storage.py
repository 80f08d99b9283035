import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.random_models import models, random_model
from treecompile.ir import Feature, Model, storage

MODEL = model_of(
    Split(0, [0.5], Split(1, [0, 1], 1, 2), 3),
    features=[Feature("x"), Feature("c", "category", ("a", "b"))],
)


@given(models)
def test_a_saved_model_opens_whole(model):
    text = storage.to_json(model)
    opened = storage.from_document(Model, json.loads(text), "model.json")
    assert storage.to_json(opened) == text
    assert (opened.features, opened.output) == (model.features, model.output)
    assert repr(opened.classes) == repr(model.classes)
    assert tc.emit(opened, "python") == tc.emit(model, "python")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reformatted_by_an_editor_opens(tmp_path, encoding):
    path = tmp_path / "model.json"
    text = json.dumps(json.loads(storage.to_json(MODEL)), indent=4, sort_keys=True)
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert storage.to_json(tc.load(path)) == storage.to_json(MODEL)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "format version 99.*Upgrade treecompile"),
        ({"version": None}, "damaged: its format version is None"),
        ({"feature": [-1, 0, 1, -1, -1]}, "damaged: the nodes do not form trees"),
        ({"feature": [0, 2, -1, -1, -1]}, "unknown feature"),
        ({"feature": [0, 0.5, -1, -1, -1]}, "damaged"),
        ({"cuts": [0.5, 1, 0]}, "do not ascend"),
        ({"cuts": [0.5, 0, 2]}, "unknown category"),
        ({"cuts": [0.5]}, "do not add up"),
        ({"values": [[1], [2]]}, "a leaf has no value"),
        ({"values": [[1], [2], ["3"]]}, "damaged"),
        ({"weight": [1]}, "differ in length"),
        ({"first_score": [1]}, "do not match the raw scores"),
        ({"divisor": 0}, "not be finite"),
    ],
)
def test_damage_is_named(tmp_path, change, message):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(json.loads(storage.to_json(MODEL)) | change))
    with pytest.raises(tc.TreecompileError, match=message):
        tc.load(path)


@pytest.mark.parametrize("content", [b"", b"\xff\x00\x01", b"[" * 100_000, b"{}", b"a,b\n1,2\n"])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(tc.TreecompileError, match=r"model\.json is"):
        tc.load(tmp_path / "model.json")


@settings(max_examples=400)
@given(st.integers(0, 20), st.data())
def test_any_changed_value_is_refused_or_gives_a_working_model(seed, data):
    document = holder = json.loads(storage.to_json(random_model(seed)[0]))
    key = data.draw(st.sampled_from(list(holder)))
    while isinstance(holder[key], list | dict) and holder[key] and data.draw(st.booleans()):
        holder = holder[key]
        key = data.draw(
            st.sampled_from(list(holder if isinstance(holder, dict) else range(len(holder))))
        )
    holder[key] = data.draw(st.sampled_from([None, -2, 0, 1, 10**30, 0.5, "x", [], [[]], {}, True]))
    try:
        model = storage.from_document(Model, document, "model.json")
    except tc.TreecompileError as error:
        assert "model.json" in str(error)
    else:
        assert tc.verify(model, targets="python").ok
