"""Replace files together, so that a failure, a signal or another run cannot leave a mixture."""

import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from treecompile.errors import naming, require

STOP_SIGNALS = [
    each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
]
_SECONDS_FOR_A_LOCK = 10


class _Move(NamedTuple):
    name: Path  # as the user gave it
    staged: Path
    destination: Path


@contextmanager
def replacing(path: Path, last_check: Callable[[], None] | None = None) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` if the block succeeds."""
    with _staging([path], last_check) as [move], naming(path):
        yield move.staged


def write_files(
    files: Mapping[Path, str | bytes], last_check: Callable[[], None] | None = None
) -> None:
    """Write all of the files or none. No other run writes beside them once `last_check` begins."""
    with _staging(files, last_check) as moves:
        for move in moves:
            content = files[move.name]
            with naming(move.name):
                move.staged.write_bytes(content.encode() if isinstance(content, str) else content)


def nearest_folder(path: Path) -> Path:
    """Find the innermost folder on the way to `path` that already exists."""
    return next(filter(Path.exists, Path(os.path.realpath(path)).parents))


@contextmanager
def _staging(paths: Iterable[Path], last_check: Callable[[], None] | None) -> Iterator[list[_Move]]:
    moves, folders = [], ExitStack()
    try:
        for path in paths:
            require(path.is_file() or not path.exists(), f"{path} is not a regular file.")
            with naming(path), _signals_deferred():
                aside = TemporaryDirectory(dir=nearest_folder(path), prefix=".treecompile-")
                staged = Path(folders.enter_context(aside), "new")
            moves.append(_Move(path, staged, Path(os.path.realpath(path))))
        yield moves
        for move in moves:
            # Some file systems report a full disk only now.
            with naming(move.name), move.staged.open("rb+") as file:
                os.fsync(file)
        for move in moves:
            move.destination.parent.mkdir(parents=True, exist_ok=True)
        with _locked({move.destination.parent for move in moves}):
            if last_check:
                last_check()
            with _signals_deferred():
                _move_all(moves)
    finally:
        with _signals_deferred():
            folders.close()


def _move_all(moves: list[_Move]) -> None:
    with ExitStack() as undoing:
        for move in moves:
            name, staged, destination = move
            earlier = staged.with_name("earlier") if destination.exists() else None
            with naming(name):
                if earlier:
                    shutil.copymode(destination, staged)
                    if move is not moves[-1]:  # nothing can fail after the last
                        shutil.copy2(destination, earlier)
                _replace(staged, destination)
            if earlier:
                undoing.callback(earlier.replace, destination)
            else:
                undoing.callback(destination.unlink)
        undoing.pop_all()


def _replace(staged: Path, destination: Path) -> None:
    try:
        staged.replace(destination)
    except PermissionError as error:
        if sys.platform == "win32":
            error.strerror = "It is open in another program, such as Excel, or it is read-only"
        raise


@contextmanager
def _locked(folders: Collection[Path]) -> Iterator[None]:
    """Lock the folders against other runs, in a way that leaves no lock file behind."""
    with ExitStack() as locks:
        for folder in sorted(folders):
            with suppress(OSError):  # some network file systems have no locks
                deadline = time.monotonic() + _SECONDS_FOR_A_LOCK
                while not _takes_lock(folder, locks):
                    require(
                        time.monotonic() < deadline,
                        f"Another program keeps {folder} locked, so nothing was written.",
                    )
                    time.sleep(0.02)
        yield


if sys.platform == "win32":

    def _takes_lock(folder: Path, locks: ExitStack) -> bool:
        """Open a file that nobody may share, which Windows deletes even if we are killed."""
        import ctypes
        from ctypes.wintypes import HANDLE

        write, unshared, open_always, delete_on_close = 0x40000000, 0, 4, 0x04000000
        being_deleted, in_use = 5, 32
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateFileW.restype = HANDLE
        path = str(folder / ".treecompile-lock")
        handle = kernel.CreateFileW(path, write, unshared, None, open_always, delete_on_close, None)
        if handle != HANDLE(-1).value:
            locks.callback(kernel.CloseHandle, HANDLE(handle))
            return True
        if ctypes.get_last_error() in (being_deleted, in_use):
            return False
        raise ctypes.WinError(ctypes.get_last_error())

else:

    def _takes_lock(folder: Path, locks: ExitStack) -> bool:
        """Lock the folder itself."""
        import fcntl

        with ExitStack() as attempt:
            descriptor = os.open(folder, os.O_RDONLY)
            attempt.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            locks.push(attempt.pop_all())
            return True


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Hold back Ctrl-C and its kin until the block ends."""
    # A mask would not do: another thread would take the signal, and this one run its handler.
    received: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    deferred = STOP_SIGNALS if is_main else []  # only the main thread may set handlers
    try:
        with ExitStack() as handlers:
            for number in deferred:
                if callable(handler := signal.getsignal(number)):  # others may be a C library's
                    handlers.callback(signal.signal, number, handler)
                    signal.signal(number, lambda number, _: received.append(number))
            yield
    finally:
        for each in received:
            signal.raise_signal(each)
