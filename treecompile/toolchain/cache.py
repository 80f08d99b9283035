"""Built libraries, kept by the hash of all that went into them.

A library is code that we run, so the cache must be the user's own. Entries appear whole or not at
all, and each begins with the hash of the rest. A cache that cannot be used just makes us build.
"""

import os
import platform
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from treecompile.atomic import replacing
from treecompile.errors import TreecompileError
from treecompile.toolchain.compiler import Compiler

_MOST_BYTES = 2**30
_SUFFIX = ".library"
_HASH_BYTES = sha256().digest_size


def cached_library(compiler: Compiler, files: Mapping[str, str]) -> bytes:
    folder = _private_folder()
    if folder is None:
        return compiler.shared_library(files)
    entry = folder / (_key(compiler, files) + _SUFFIX)
    with suppress(OSError):
        content = entry.read_bytes()
        if sha256(content[_HASH_BYTES:]).digest() == content[:_HASH_BYTES]:
            with suppress(OSError):  # a read-only cache still serves
                os.utime(entry)
            return content[_HASH_BYTES:]
    library = compiler.shared_library(files)
    with suppress(OSError, TreecompileError):
        with replacing(entry) as staged:
            staged.write_bytes(sha256(library).digest() + library)
        _drop_least_recent(folder)
    return library


def _private_folder() -> Path | None:
    folder = Path(os.environ.get("TREECOMPILE_CACHE") or user_cache_path("treecompile"))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    is_shared = os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o022)
    return None if is_shared else folder


def _key(compiler: Compiler, files: Mapping[str, str]) -> str:
    # Machines may share a home folder, and flags such as -march=native differ between them.
    host = platform.node() if len(compiler.command) > 1 else ""
    version = Path(compiler.command[0]).stat().st_mtime_ns
    digest = sha256(repr((compiler.command, version, platform.platform(), host)).encode())
    for name, text in files.items():
        digest.update(f"{name}\0{text}\0".encode())
    return digest.hexdigest()


def _drop_least_recent(folder: Path) -> None:
    entries = [(path.stat(), path) for path in folder.glob(f"*{_SUFFIX}")]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > _MOST_BYTES:
            path.unlink()
