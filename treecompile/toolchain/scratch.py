"""The temporary folder in which C is built and loaded."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from treecompile.errors import Unavailable

REMEDY = (
    "Check that CC names a working compiler for this machine, and that TMPDIR names a folder "
    "that has room and lets programs run. With CC unset, pip install ziglang supplies a compiler."
)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Make a temporary folder. What the system refuses in the block is the machine's fault."""
    try:
        with TemporaryDirectory(prefix="treecompile-", ignore_cleanup_errors=True) as folder:
            yield Path(_short_name(folder))
    except OSError as error:
        raise Unavailable(f"C cannot be built and loaded here: {error}\n{REMEDY}") from error


def _short_name(path: str) -> str:
    """Spell a path in ASCII on Windows, where gcc cannot open one in another script."""
    if sys.platform == "win32" and not path.isascii():
        import ctypes

        short = ctypes.create_unicode_buffer(2**15)
        if ctypes.windll.kernel32.GetShortPathNameW(path, short, len(short)):
            return short.value
    return path
