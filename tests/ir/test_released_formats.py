"""Files saved by each released format keep opening, with the same answers. Never rewrite them."""

import json
from pathlib import Path

import numpy as np
import pytest

import treecompile as tc
from treecompile.ir import storage

SAVED = sorted(Path(__file__).with_name("saved").glob("*.model.json"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)
def test_a_saved_model_gives_its_recorded_answers(path):
    model = tc.load(path)
    recorded = json.loads(path.with_name(path.name.replace(".model.", ".answers.")).read_text())
    assert model.predict_raw(recorded["rows"]).tolist() == recorded["raw"]
    if model.classes:
        assert model.predict(recorded["rows"]).tolist() == recorded["predictions"]
    else:
        np.testing.assert_allclose(model.predict(recorded["rows"]), recorded["predictions"], 1e-12)


def test_every_format_version_has_a_saved_model():
    versions = {json.loads(path.read_bytes())["version"] for path in SAVED}
    assert versions == set(range(1, storage.VERSION + 1))
