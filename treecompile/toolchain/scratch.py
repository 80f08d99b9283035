"""The temporary folder in which C is built and loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from treecompile.errors import Unavailable

REMEDY = (
    "Check that CC names a working compiler for this machine, and that TMPDIR names a folder "
    "that has room and lets programs run."
)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Make a temporary folder. What the system refuses in the block is the machine's fault."""
    try:
        with TemporaryDirectory(prefix="treecompile-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise Unavailable(f"C cannot be built and loaded here: {error}\n{REMEDY}") from error
