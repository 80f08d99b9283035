"""What release 0.1.0 pickled still opens, and what it generated is still known as ours."""

import json
import pickle
import pickletools
from pathlib import Path

import pytest
from click.testing import CliRunner

import treecompile as tc
from tests.support.programs import derived_model
from treecompile.cli.commands import treecompile
from treecompile.ir import storage

RELEASED, SAVED = Path(__file__).with_name("released"), Path(__file__).with_name("saved")


def recorded(name):
    return json.loads((SAVED / f"v1_{name}.answers.json").read_text())


@pytest.mark.parametrize("name", ["links", "decisions", "linear"])
def test_a_pickled_model_opens_whole(name):
    model, answers = pickle.loads((RELEASED / f"{name}.pickle").read_bytes()), recorded(name)
    assert isinstance(model, tc.Model)
    saved = tc.load(SAVED / f"v1_{name}.model.json")
    assert storage.to_json(tc.load(model)) == storage.to_json(saved)
    assert model.predict_raw(answers["rows"]).tolist() == answers["raw"]
    assert tc.verify(model, targets="python").ok


def test_a_pickled_compiled_model_is_built_again():
    compiled = pickle.loads((RELEASED / "compiled.pickle").read_bytes())
    answers = recorded("decisions")
    assert compiled.predict(answers["rows"]).tolist() == answers["predictions"]
    assert len(compiled.explain(answers["rows"])) == len(answers["rows"])


def test_a_model_pickles_as_its_text_and_names_no_class():
    model = derived_model(0)
    texts = [arg for _, arg, _ in pickletools.genops(pickle.dumps(model)) if isinstance(arg, str)]
    assert texts == ["treecompile.ir.model", "unpickle_model", storage.to_json(model), ""]
    assert storage.to_json(pickle.loads(pickle.dumps(model))) == storage.to_json(model)


def test_generated_files_verify_and_are_replaced_without_force(tmp_path):
    files = json.loads((RELEASED / "generated.json").read_text())
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    targets = ["--target", "python", "--target", "sql", "--target", "c"]
    for arguments in (
        ["verify", tmp_path / "model.json", "--dir", tmp_path],
        ["train-and-emit", RELEASED / "table.csv", "-o", tmp_path, *targets],
    ):
        result = CliRunner().invoke(treecompile, list(map(str, arguments)))
        assert result.exit_code == 0, result.output
        assert result.output.count(": verified") == 3
    assert (tmp_path / "model.json").read_text() != files["model.json"]
