"""The command line: options in, library calls, messages out."""

import io
import sys

from treecompile.cli.commands import treecompile


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    treecompile(prog_name="treecompile")
