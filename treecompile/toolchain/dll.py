"""A library on Windows, whose file cannot be deleted while it is loaded."""

import shutil
import tempfile
import time
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from cffi import FFI

_PREFIX = "treecompile-loaded-"
_SECONDS_TO_LOAD = 3600  # a younger folder may hold a file that its process has yet to load


class LoadedDll:
    """Moves a library to a folder of its own and loads it. The folder lasts as long as this."""

    def __init__(self, ffi: FFI, built: Path) -> None:
        self.functions: Any = None
        self._unload = ffi.dlclose
        self._folder = tempfile.mkdtemp(prefix=_PREFIX)
        # Bound now, because this module's names may be gone when Python is shutting down.
        self._remove_folder = partial(shutil.rmtree, self._folder, ignore_errors=True)
        _remove_abandoned()
        self.functions = ffi.dlopen(str(built.rename(Path(self._folder, "library.dll"))))

    def __del__(self) -> None:
        # An exit handler would be too early: other handlers and threads may still be predicting.
        if self.functions is not None:
            self._unload(self.functions)
        self._remove_folder()


@cache
def _remove_abandoned() -> None:
    """Remove what killed processes left. Windows itself protects the libraries of living ones."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _SECONDS_TO_LOAD:
                shutil.rmtree(folder)
