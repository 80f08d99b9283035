"""Models as people save them.

`compression` gives a file's bytes. `bundles` and `mlflow` find the model in an archive or a folder.
That is either a file that `model_files` reads, or an object that `objects` restores.
"""

from collections.abc import Callable
from pathlib import Path, PurePosixPath

from treecompile.errors import require
from treecompile.importers.hints import Hints
from treecompile.importers.saved import bundles, mlflow, objects
from treecompile.importers.saved.compression import content_of
from treecompile.importers.saved.model_files import model_in_file
from treecompile.ir import Model, limits

_MOST_NESTED_ARCHIVES = 2


def open_saved(
    path: Path, hints: Hints, trust_pickle: bool, convert: Callable[[object, Hints], Model]
) -> Model:
    """Open the model in a file or a folder. `convert` imports it if it is a live object."""
    if path.is_dir() or (path.name == mlflow.DESCRIPTION and path.is_file()):
        folder = path if path.is_dir() else path.parent
        name, content, hints = mlflow.model_in(bundles.of_folder(folder), hints)
    else:
        name, content = str(path), content_of(path)
    depth = 0
    while (bundle := bundles.of_archive(content, name)) and not _is_skops(bundle):
        depth += 1
        require(depth <= _MOST_NESTED_ARCHIVES, f"{name} is nested too deep. Unpack it first.")
        if mlflow.is_in(bundle):
            name, content, hints = mlflow.model_in(bundle, hints)
        else:
            name, content = bundles.only_model(bundle)
    if bundle:
        limits.FILE_BYTES.check(bundle.total_size, f"Once it is unpacked, {name}")
        return convert(objects.from_skops(content, name, trust_pickle), hints)
    if objects.is_pickle(content):
        return convert(objects.from_pickle(content, name, trust_pickle), hints)
    return model_in_file(content, name, hints)


def _is_skops(bundle: bundles.Bundle) -> bool:
    """Tell whether an archive is skops's: a schema, with at most its arrays beside it."""
    others = bundle.members.keys() - {PurePosixPath("schema.json")}
    return len(others) < len(bundle.members) and all(
        path.suffix in (".npy", ".npz", ".bin") for path in others
    )
