"""Which existing files a run may replace."""

from collections.abc import Collection, Iterable
from pathlib import Path

from treecompile.cli.console import note
from treecompile.emit_options import DEFAULT_NAME, SUFFIXES
from treecompile.errors import require
from treecompile.ir.stamp import EXAMPLE_FAMILY, read_stamp


def check_replaceable(paths: Iterable[Path], family: str, force: bool) -> None:
    """Only our own unedited files, of the built-in table or of an earlier model of this family."""
    for path in paths:
        require(path.is_file() or not path.exists(), f"{path} is in the way, and is not a file.")
        problem = None if force or not path.exists() else _reason_to_keep(path, family)
        require(
            problem is None,
            f"{path} {problem}. Nothing was written. Choose another place with -o, "
            "or replace it with --force.",
        )


def note_stale_code(model_file: Path, new_text: str, renewed: Collection[str] = ()) -> None:
    """Say which code beside a model that is about to change will be left behind."""
    if not model_file.name.endswith("model.json") or not model_file.exists():
        return
    if _would_change(model_file, new_text):
        name = model_file.name.removesuffix("model.json").removesuffix(".") or DEFAULT_NAME
        for target, (suffix, *_) in SUFFIXES.items():
            path = model_file.with_name(name + suffix)
            if target not in renewed and path.exists():
                note(f"{path} is still that of the earlier model. --target {target} renews it.")


def note_stale_check(check_file: Path, new_sql: dict[Path, str]) -> None:
    """A check script holds its own copy of the SQL, so it would go on passing."""
    if check_file.exists() and any(_would_change(path, text) for path, text in new_sql.items()):
        note(f"{check_file} still checks the earlier SQL. --check-script renews it.")


def _would_change(path: Path, new_text: str) -> bool:
    return not path.exists() or path.read_bytes() != new_text.encode()


def _reason_to_keep(path: Path, family: str) -> str | None:
    stamp = read_stamp(path.read_text(encoding="utf-8", errors="replace"))
    if stamp is None:
        return "exists, and treecompile did not write it"
    if stamp.is_edited:
        return "was edited after treecompile wrote it"
    if stamp.family not in (family, EXAMPLE_FAMILY):
        return "belongs to a model with other features or another label"
    return None
