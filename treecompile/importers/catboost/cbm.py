""".cbm files. CatBoost crashes on some damaged ones, so it opens them in a process of its own."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from treecompile.errors import TreecompileError, require
from treecompile.importers.catboost.library import CLASS_NAMES, exported, from_object
from treecompile.importers.catboost.output import role_in_file
from treecompile.importers.hints import Hints
from treecompile.importers.self_check import checked_model
from treecompile.ir import Model

_MODEL, _ANSWER = "model.cbm", "answer"  # in the working folder of that process
_MOST_SECONDS = 300


def from_cbm(content: bytes, hints: Hints) -> Model:
    require(
        find_spec("catboost"),
        "a .cbm file needs CatBoost, which is not installed. Install it, or save the model with "
        "save_model(path, format='json', pool=training_pool), which needs no library",
    )
    with TemporaryDirectory() as folder:
        Path(folder, _MODEL).write_bytes(content)
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                [sys.executable, "-c", f"import {__name__} as cbm; cbm.serve()"],
                input=pickle.dumps(hints),
                env={**os.environ, "PYTHONPATH": _import_path()},
                cwd=folder,
                capture_output=True,
                timeout=_MOST_SECONDS,
            )
        answer = Path(folder, _ANSWER)
        require(answer.exists(), "CatBoost crashed or hung on it, so it is probably damaged")
        outcome = pickle.loads(answer.read_bytes())
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def serve() -> None:
    """The other process. It leaves the model, or the reason that there is none, in a file."""
    outcome: Model | Exception
    try:
        outcome = _opened(pickle.load(sys.stdin.buffer))
    except Exception as error:
        outcome = error
    Path(_ANSWER).write_bytes(pickle.dumps(outcome, protocol=5))  # which keeps arrays read-only


def _import_path() -> str:
    return os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)


def _opened(hints: Hints) -> Model:
    import catboost

    try:
        plain = catboost.CatBoost().load_model(_MODEL)
        require(
            plain.get_tree_leaf_counts().sum() < Path(_MODEL).stat().st_size,
            "it claims more leaves than it holds",
        )
        role = role_in_file(exported(plain))
        estimator = getattr(catboost, CLASS_NAMES[role])().load_model(_MODEL)
    except catboost.CatBoostError as error:
        raise TreecompileError(f"it is damaged or cut off. CatBoost says: {error}") from error
    return checked_model(from_object(estimator, hints), estimator, hints)
