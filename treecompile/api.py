"""The functions that `import treecompile` offers. Each takes whatever `load` takes."""

from collections.abc import Sequence
from typing import Any

from treecompile.compiled import CompiledModel
from treecompile.emit_options import EmitOptions, check_target
from treecompile.errors import TreecompileError
from treecompile.loading import load
from treecompile.showing import display
from treecompile.targets import BACK_ENDS, emit_files
from treecompile.verification import Check, Report, Verifier

__all__ = ["compile", "emit", "load", "show", "verify"]


def emit(model: object, target: str, **options: Any) -> dict[str, str]:
    """Code for `"python"`, `"sql"` or `"c"`, as the text of each file by its name.

    The options are those of the command line, as docs/api.md lists them.
    """
    return emit_files(load(model), target, EmitOptions.from_keywords(options))


def compile(model: object, *, layout: str = "auto", explain: bool = False) -> CompiledModel:
    """Build the model's C, to predict from frames and arrays at its speed."""
    return CompiledModel(load(model), EmitOptions(layout=layout, explain=explain))


def verify(
    model: object,
    data: Any = None,
    *,
    targets: str | Sequence[str] = tuple(BACK_ENDS),
    **options: Any,
) -> Report:
    """Emit each target with `options`, and run it against the model on `data` and probe rows."""
    loaded, chosen = load(model), EmitOptions.from_keywords(options)
    verifier = Verifier(loaded, None if data is None else loaded.encode(data))
    checks = []
    for target in map(check_target, [targets] if isinstance(targets, str) else targets):
        try:
            files = emit_files(loaded, target, chosen)
        except TreecompileError as refusal:
            checks.append(Check(target, "NOT RUN", str(refusal)))
        else:
            checks.append(verifier.check(target, files, chosen))
    return Report(tuple(checks))


def show(model: object, **options: Any) -> None:
    """A picture in a notebook, and text elsewhere."""
    display(load(model), **options)
