"""Models as people look at them."""

from treecompile.ir import Model
from treecompile.showing.text import text_lines

__all__ = ["display", "text_lines"]


def display(model: Model, *, tree: int = 1, max_depth: int | None = None) -> None:
    print(*text_lines(model, tree, max_depth), sep="\n")
