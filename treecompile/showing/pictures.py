"""One tree as SVG, or as DOT for Graphviz."""

import textwrap

from treecompile.showing import layout
from treecompile.showing.cards import Deck
from treecompile.showing.tree import Tree
from treecompile.templating import render

_HEADING_LENGTH = 110
_KEY_ROOM = 30  # for a swatch and the space after its meaning


def svg(tree: Tree, max_depth: int | None = None) -> str:
    deck = Deck(tree, max_depth)
    boxes = layout.place(deck.cards)
    heading = [part for line in deck.heading for part in textwrap.wrap(line, _HEADING_LENGTH)]
    keys, legend_width = [], layout.text_width(deck.colours.title) + layout.PADDING
    for key in deck.colours.keys:
        keys.append((legend_width, key))
        legend_width += layout.text_width(key.meaning) + _KEY_ROOM
    tree_width = max(box.x + box.width / 2 for box in boxes.values())
    return render(
        "show/tree.svg.j2",
        boxes=boxes,
        heading=heading,
        legend_title=deck.colours.title,
        keys=keys,
        tree_width=tree_width,
        tree_height=max(box.y + box.height for box in boxes.values()),
        width=max(tree_width, legend_width, *(layout.text_width(h, bold=True) for h in heading)),
        layout=layout,
    )


def dot(tree: Tree, max_depth: int | None = None) -> str:
    return render("show/tree.dot.j2", deck=Deck(tree, max_depth), label=_dot_label)


def _dot_label(lines: list[str]) -> str:
    """Graphviz reads backslash escapes and HTML entities even in a quoted string."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'
