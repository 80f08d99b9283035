"""Models as people look at them.

`view` takes the options. Read on in this order: `words`, `pictures`, `data` and `report`.
"""

import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

from treecompile.atomic import write_files
from treecompile.errors import require, suggestion
from treecompile.ir import Model
from treecompile.showing.data.observations import label_columns, weight_columns
from treecompile.showing.view import View

__all__ = ["View", "display", "label_columns", "weight_columns"]


def display(model: Model, **options: Any) -> None:
    """Write the file that `out` names, or else draw in a notebook and print elsewhere."""
    known = [field.name for field in fields(View)]
    for name in options:
        require(name in known, f"show has no option {name!r}. {suggestion(name, known)}")
    view = View(**options)
    if view.out is not None:
        write_files({Path(view.out): view.file_text(model)})
    elif _in_notebook() and not view.rules and view.data is None:
        bundle = {"image/svg+xml": view.picture(model), "text/plain": repr(model)}
        sys.modules["IPython.display"].display(bundle, raw=True)
    else:
        print(*view.lines(model), sep="\n")


def _in_notebook() -> bool:
    """Tell a notebook, which has imported IPython and whose shell has a kernel."""
    if "IPython.display" not in sys.modules:
        return False
    return hasattr(sys.modules["IPython"].get_ipython(), "kernel")
