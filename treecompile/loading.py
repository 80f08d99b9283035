"""Whatever the user has, as a Model."""

import json
import os
from pathlib import Path

from treecompile.errors import TreecompileError, require
from treecompile.ir import Model, storage


def load(source: object) -> Model:
    """A model from one of our fitted estimators, or from the path of a model.json."""
    if isinstance(source, Model):
        return source
    if isinstance(source, str | os.PathLike):
        return _open(Path(source))
    kind = type(source)
    require(
        any(base.__module__.startswith("treecompile.train") for base in kind.__mro__),
        f"A {kind.__name__} is not a model that treecompile can load.",
    )
    model = getattr(source, "model_", None)
    if not isinstance(model, Model):
        raise TreecompileError(f"This {kind.__name__} is not fitted. Call fit first.")
    return model


def _open(path: Path) -> Model:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise TreecompileError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise TreecompileError(f"{path} is damaged, or is not a model file: {error}.") from error
    require(storage.is_ours(document), f"{path} is not a model that treecompile saved.")
    return storage.from_document(document, str(path))
