"""Back ends: each lowers a model to a plan, which its templates print."""

from collections.abc import Callable

import numpy as np

from treecompile.emit_options import EmitOptions, check_target
from treecompile.ir import Model
from treecompile.ir.stamp import stamped
from treecompile.targets.c import emit_c
from treecompile.targets.c.runner import run_c
from treecompile.targets.python import emit_python
from treecompile.targets.python.runner import run_python
from treecompile.targets.running import Runner
from treecompile.targets.sql import emit_sql
from treecompile.targets.sql.runner import run_sql

BACK_ENDS: dict[str, Callable[[Model, EmitOptions], dict[str, str]]] = {
    "python": emit_python,
    "sql": emit_sql,
    "c": emit_c,
}
RUNNERS: dict[str, Runner] = {"python": run_python, "sql": run_sql, "c": run_c}


@np.errstate(under="ignore")
def emit_files(model: Model, target: str, options: EmitOptions) -> dict[str, str]:
    """The text of each file of one target, by file name."""
    files = BACK_ENDS[check_target(target)](model, options)
    return {name: stamped(text, model) for name, text in files.items()}
