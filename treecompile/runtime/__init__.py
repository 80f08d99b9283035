"""Builds and runs generated code."""

from treecompile.runtime.answers import Answers, CodeFailed, Runner, Unavailable
from treecompile.runtime.compiled import CompiledModel
from treecompile.runtime.run_c import run_c
from treecompile.runtime.run_python import run_python
from treecompile.runtime.run_sql import run_sql

RUNNERS: dict[str, Runner] = {"python": run_python, "sql": run_sql, "c": run_c}

__all__ = ["RUNNERS", "Answers", "CodeFailed", "CompiledModel", "Unavailable"]
