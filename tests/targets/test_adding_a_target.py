"""A new target needs a back end and one line to register it, and nothing else knows of it."""

import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import treecompile as tc
from tests.support.models import Split, model_of
from treecompile import targets
from treecompile.cli.emitting import Emission
from treecompile.cli.verifying import _files_in
from treecompile.stamp import BLANK_BINARY_STAMP, BLANK_STAMP
from treecompile.targets.backend import Backend
from treecompile.targets.options import Options, declared
from treecompile.targets.running import Answers, Run
from treecompile.verification import Verifier

MODEL = model_of(Split(0, [0.5], 1.0, 2.0))


@dataclass(frozen=True)
class BundleOptions(Options):
    folder: str = declared("bundle", "The folder of the files.")


class BundleBackend(Backend):
    """Writes the first split of a model as a binary file, in a folder with a text file."""

    name = "bundle"
    options = BundleOptions
    binary_suffixes = (".bin",)

    def file_names(self, options):
        return [f"{options.folder}/{options.name}.bin", f"{options.folder}/README"]

    def emit(self, model, options):
        stump = (model.forest.cuts.items.tolist()[0], *model.forest.values[:, 0].tolist())
        contents = [pickle.dumps(stump) + BLANK_BINARY_STAMP, f"{BLANK_STAMP}\n"]
        return dict(zip(self.file_names(options), contents, strict=True))

    def run(self, files, options, model, columns):
        cut, left, right = pickle.loads(files[self.file_names(options)[0]])
        outputs = np.where(columns[0] > cut, right, left)[:, None]
        return Run("unpickled", [Answers("stump", outputs)])


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path):
    monkeypatch.setattr(targets, "BACKENDS", [*targets.BACKENDS, BundleBackend()])
    monkeypatch.chdir(tmp_path)


def write(model):
    emission = Emission([targets.job_for("bundle")], Path("out"), True, False, False)
    emission.check_room(model.family, with_model=False)
    emission.deliver(model, emission.generate(model), None, with_model=False)


def test_it_is_emitted_and_verified_with_its_own_options():
    assert list(tc.emit(MODEL, "bundle", folder="a/b")) == ["a/b/predict.bin", "a/b/README"]
    assert tc.verify(MODEL, targets="bundle").ok


def test_a_plain_verify_keeps_its_meaning():
    assert [check.target for check in tc.verify(MODEL).checks] == ["python", "sql", "c"]


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("python", {"folder": "x"}, "folder= is for target='bundle'"),
        ("python", {"dialect": "duckdb"}, "dialect= is for target='sql'"),
        ("sql", {"layout": "tables"}, "layout= is for target='python' or target='c'"),
        ("sql", {"db": "sqlite://"}, "db= is for verify"),
        ("c", {"optimise": "size"}, "Did you mean 'optimize'"),
    ],
)
def test_an_option_that_the_target_does_not_take_is_refused(target, options, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.emit(MODEL, target, **options)


def test_binary_files_are_replaced_with_the_same_care_as_text():
    retrained, job = model_of(Split(0, [0.7], 1.0, 2.0)), targets.job_for("bundle")
    write(MODEL)
    assert Verifier(retrained).check(job, _files_in(Path("out"), job)).outcome == "MISMATCH"
    write(retrained)
    assert Verifier(retrained).check(job, _files_in(Path("out"), job)).outcome == "verified"
    path = Path("out/bundle/predict.bin")
    path.write_bytes(path.read_bytes() + b"mine")
    with pytest.raises(tc.TreecompileError, match="was edited"):
        write(MODEL)
