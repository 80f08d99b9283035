"""Which existing files a run may replace."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from treecompile.atomic import nearest_folder, write_files
from treecompile.cli.console import note, result
from treecompile.errors import TreecompileError, require
from treecompile.ir import Model
from treecompile.ir.storage import to_json
from treecompile.loading import load
from treecompile.stamp import EXAMPLE_FAMILY, read_stamp
from treecompile.targets import possible_jobs
from treecompile.targets.options import DEFAULT_NAME


def check_replaceable(paths: Iterable[Path], family: str, force: bool) -> None:
    """Refuse to replace any file but our own unedited one, of this family or the example's."""
    for path in paths:
        require(path.is_file() or not path.exists(), f"{path} is in the way, and is not a file.")
        folder = nearest_folder(path)
        require(
            folder.is_dir() and os.access(folder, os.W_OK),
            f"{folder} is not a folder that you can write to. Choose another place with -o.",
        )
        problem = None if force or not path.exists() else _reason_to_keep(path, family)
        require(
            problem is None,
            f"{path} {problem}. Nothing was written. Choose another place with -o, "
            "or replace it with --force.",
        )


def is_ours(path: Path, family: str) -> bool:
    return path.is_file() and _reason_to_keep(path, family) is None


def write_owned(files: Mapping[Path, str | bytes], family: str, force: bool) -> None:
    """Write the files. They are checked again, since another program may have been there since."""
    notes: list[str] = []

    def last_check() -> None:
        check_replaceable(files, family, force)
        notes.extend(_stale_code_notes(files))

    write_files(files, last_check)
    for line in notes:
        note(line)
    result(f"Wrote {', '.join(map(str, files))}")


def write_with_model(
    files: Mapping[Path, str | bytes], path: Path, model: Model, force: bool
) -> None:
    """Write the files and save the model, and say how it differs from any that it replaces."""
    text, changes = to_json(model), []
    if _would_change(path, text):
        from treecompile.monitoring import short_comparison  # slow to import, and seldom needed

        with suppress(TreecompileError):  # with --force, the file may be anything
            earlier = load(path)
            changes = [] if earlier.is_example else short_comparison(earlier, model)
    write_owned({**files, path: text}, model.family, force)
    for line in changes:
        note(line)


def _stale_code_notes(files: Mapping[Path, str | bytes]) -> Iterator[str]:
    """Name the code that is left as it was beside a model that is about to change."""
    for saved, content in files.items():
        if saved.name.endswith("model.json") and _would_change(saved, content):
            name = saved.name.removesuffix("model.json").removesuffix(".") or DEFAULT_NAME
            for target, path in _main_files(saved.parent, name):
                if path not in files and path.exists():
                    yield (
                        f"{path} is still that of the earlier model. "
                        f"--target {target}, with the options that made it, renews it."
                    )


def _main_files(folder: Path, name: str) -> Iterator[tuple[str, Path]]:
    """List each target with the path of its main file, if its code can have that name."""
    with suppress(TreecompileError):
        for job in possible_jobs({"name": name}):
            yield job.backend.name, folder / job.file_names[0]


def _would_change(path: Path, content: str | bytes) -> bool:
    new = content.encode() if isinstance(content, str) else content
    return path.exists() and path.read_bytes() != new


def _reason_to_keep(path: Path, family: str) -> str | None:
    stamp = read_stamp(path.read_bytes())
    if stamp is None:
        return "exists, and treecompile did not write it"
    if stamp.is_edited:
        return "was edited after treecompile wrote it"
    if stamp.family not in (family, EXAMPLE_FAMILY):
        return "belongs to a model with other features or another label"
    return None
