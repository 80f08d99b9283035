"""One tree as SVG, or as DOT for Graphviz."""

import re
import textwrap
from dataclasses import dataclass
from typing import NamedTuple

from treecompile.showing.pictures.cards import Card, Deck
from treecompile.showing.pictures.placement import (
    BAR_HEIGHT,
    FONT_SIZE,
    LINE_HEIGHT,
    PADDING,
    ROW_GAP,
    Box,
    place,
    text_width,
)
from treecompile.showing.words.tree import Tree
from treecompile.templating import render

_HEADING_LENGTH = 110
_MARGIN = 16
_HEADING_HEIGHT = LINE_HEIGHT + 3
_KEY_ROOM = 30  # for a swatch and the space after its meaning
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_AFTER_A_NAME = re.compile("(?= [<>=]|[:,] )")


class Text(NamedTuple):
    x: float
    y: float
    words: str
    is_bold: bool = False


class Patch(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str


@dataclass(frozen=True)
class Node:
    """The shapes of one card, and of the branch that leads to it."""

    card: Card
    box: Patch
    corner_radius: int
    branch: str | None  # an SVG path
    answer: Text
    number: Text
    lines: list[Text]
    mix: list[Patch]


def svg(tree: Tree, max_depth: int | None = None) -> str:
    """Draw the tree as SVG, under a heading and a legend."""
    deck = Deck(tree, max_depth)
    boxes = place(deck.cards)
    heading = _wrapped(deck.heading)
    texts = [
        Text(_MARGIN, _MARGIN + row * _HEADING_HEIGHT - 6, line, is_bold=row == 1)
        for row, line in enumerate(heading, 1)
    ]

    legend_y = _MARGIN + (len(heading) + 1) * _HEADING_HEIGHT
    texts.append(Text(_MARGIN, legend_y, deck.colours.title))
    swatches, legend_width = [], text_width(deck.colours.title) + PADDING
    for key in deck.colours.keys:
        x = _MARGIN + legend_width
        swatches.append(Patch(round(x, 1), legend_y - 10, 12, 12, key.colour))
        texts.append(Text(round(x + 16, 1), legend_y, key.meaning))
        legend_width += text_width(key.meaning) + _KEY_ROOM

    tree_top = legend_y + 30
    tree_width, tree_height = _extent(boxes)
    notes = _wrapped(deck.notes)
    bottom = tree_top + tree_height
    for line in notes:
        bottom += _HEADING_HEIGHT
        texts.append(Text(_MARGIN, bottom + _MARGIN / 2, line))
    width = max(
        tree_width,
        legend_width,
        *(text_width(line, bold=True) for line in heading),
        *map(text_width, notes),
    )
    return _drawn(deck, boxes, (width, bottom), tree_top, texts, swatches)


def bare_svg(deck: Deck) -> str:
    """Draw the cards alone, for a page that sets the words around them as its own text."""
    boxes = place(deck.cards)
    width, height = _extent(boxes)
    top = 1.5 * _MARGIN
    return _drawn(deck, boxes, (width, top + height), top, [], [])


def dot(tree: Tree, max_depth: int | None = None) -> str:
    """Describe the tree in DOT, which Graphviz lays out."""
    deck = Deck(tree, max_depth)
    nodes = [
        (card, _dot_label([f"#{card.number}", *card.title, *card.details]), _dot_style(card))
        for card in deck.cards
    ]
    notes = _wrapped(deck.notes)
    return render("show/tree.dot.j2", heading=_dot_label([*deck.heading, *notes]), nodes=nodes)


def _wrapped(lines: list[str]) -> list[str]:
    return [part for line in lines for part in textwrap.wrap(line, _HEADING_LENGTH)]


def _extent(boxes: dict[int, Box]) -> tuple[float, float]:
    """Measure the width and the height of the tree."""
    width = max(box.x + box.width / 2 for box in boxes.values())
    return width, max(box.y + box.height for box in boxes.values())


def _drawn(
    deck: Deck,
    boxes: dict[int, Box],
    size: tuple[float, float],
    tree_top: float,
    texts: list[Text],
    swatches: list[Patch],
) -> str:
    width, bottom = size
    return render(
        "show/tree.svg.j2",
        width=int(width + 2 * _MARGIN),
        height=int(bottom + _MARGIN),
        font_size=FONT_SIZE - 0.5,
        title=deck.heading[0],
        in_order=_in_order,
        texts=texts,
        swatches=swatches,
        tree_left=round(_MARGIN + (width - _extent(boxes)[0]) / 2, 1),
        tree_top=tree_top,
        nodes=[_node(box, boxes) for box in boxes.values()],
    )


def _node(box: Box, boxes: dict[int, Box]) -> Node:
    card, middle, left = box.card, round(box.x, 1), round(box.x - box.width / 2, 1)
    branch, gap_top = None, box.y - ROW_GAP
    if card.parent is not None:
        parent = boxes[card.parent]
        # Down from the parent, across, and down again with a gap for the answer.
        start = f"M{round(parent.x, 1)} {parent.y + parent.height}"
        branch = f"{start}V{gap_top + 12}H{middle}v5m0 16V{box.y}"
    bar_y, bar_length = box.y + box.height - PADDING - BAR_HEIGHT, box.width - 2 * PADDING
    return Node(
        card=card,
        box=Patch(left, box.y, box.width, box.height, card.fill),
        corner_radius=10 if card.is_leaf else 2,
        branch=branch,
        answer=Text(middle, gap_top + 29, card.answer),
        number=Text(left + 2, box.y - 3, f"#{card.number}"),
        lines=[
            Text(middle, box.y + PADDING + row * LINE_HEIGHT - 4, line, row <= len(card.title))
            for row, line in enumerate([*card.title, *card.details], 1)
        ],
        mix=[
            Patch(
                round(left + PADDING + part.start * bar_length, 1),
                bar_y,
                round(part.share * bar_length, 1),
                BAR_HEIGHT,
                part.colour,
            )
            for part in card.mix
        ],
    )


def _in_order(line: str) -> str:
    """Keep a name that reads from right to left from drawing what follows it over to its left."""
    if not _RIGHT_TO_LEFT.search(line):
        return line
    return _AFTER_A_NAME.sub("\N{LEFT-TO-RIGHT MARK}", line)


def _dot_style(card: Card) -> str:
    if card.is_leaf:
        return "filled,rounded"
    return "filled,dashed" if card.n_hidden else "filled"


def _dot_label(lines: list[str]) -> str:
    """Quote some lines. Graphviz reads backslash escapes and HTML entities even in quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(_in_order(line).translate(escapes) for line in lines) + '"'
