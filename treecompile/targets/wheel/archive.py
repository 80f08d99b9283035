"""Packs files as a wheel, whose bytes depend on nothing else."""

import io
import zipfile
from base64 import urlsafe_b64encode
from hashlib import sha256

from treecompile.stamp import BLANK_BINARY_STAMP
from treecompile.targets.backend import Files

_EARLIEST_DATE = (1980, 1, 1, 0, 0, 0)  # that a zip file can hold
_UNIX = 3
_READABLE_FILE = 0o100644


def wheel_bytes(files: Files, record_name: str) -> bytes:
    """Zip the files, and after them the record of their hashes."""
    contents = {
        name: content.encode() if isinstance(content, str) else content
        for name, content in files.items()
    }
    lines = [f"{name},sha256={_hash(data)},{len(data)}\n" for name, data in contents.items()]
    contents[record_name] = "".join([*lines, f"{record_name},,\n"]).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in contents.items():
            entry = zipfile.ZipInfo(name, _EARLIEST_DATE)
            entry.create_system = _UNIX
            entry.external_attr = _READABLE_FILE << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
        archive.comment = BLANK_BINARY_STAMP  # which no checksum covers
    return packed.getvalue()


def _hash(data: bytes) -> str:
    return urlsafe_b64encode(sha256(data).digest()).decode().rstrip("=")
