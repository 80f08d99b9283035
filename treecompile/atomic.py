"""Replace files so that a failure leaves them as they were."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from treecompile.errors import require


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the block succeeds."""
    destination = path.resolve()
    require(destination.is_file() or not destination.exists(), f"{path} is not a regular file.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=destination.parent, prefix=".treecompile-") as folder:
        staged = Path(folder, destination.name)
        yield staged
        if destination.exists():
            shutil.copymode(destination, staged)
        staged.replace(destination)


def write_files(texts: Mapping[Path, str]) -> None:
    """No file is replaced until all have been written."""
    with ExitStack() as pending:
        for path, text in texts.items():
            staged = pending.enter_context(replacing(path))
            staged.write_text(text, encoding="utf-8", newline="\n")
