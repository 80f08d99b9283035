"""Models as people look at them."""

from treecompile.showing.text import text_lines

__all__ = ["text_lines"]
