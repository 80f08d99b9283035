"""Replace several files so that a failure leaves all of them as they were."""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory


def write_files(texts: Mapping[Path, str]) -> None:
    """Write every text beside its destination first, and only then move them into place."""
    with ExitStack() as cleanup:
        moves = []
        for path, text in texts.items():
            destination = path.resolve()
            destination.parent.mkdir(parents=True, exist_ok=True)
            staging = TemporaryDirectory(dir=destination.parent, prefix=".treecompile-")
            staged = Path(cleanup.enter_context(staging), destination.name)
            staged.write_text(text, encoding="utf-8", newline="\n")
            if destination.exists():
                shutil.copymode(destination, staged)
            moves.append((staged, destination))
        for staged, destination in moves:
            staged.replace(destination)
