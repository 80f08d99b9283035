"""Places for cards, as close together as they go without overlapping."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from treecompile.showing.pictures.cards import Card

FONT_SIZE, LINE_HEIGHT, PADDING, BAR_HEIGHT = 12, 15, 7, 7
ROW_GAP, _COLUMN_GAP = 46, 12
_BOLD = 1.12

# In ems, as in DejaVu Sans, which is the widest font that a viewer is likely to fall back on.
_NARROW, _WIDE = " !'(),-./:;I[]fijlrt|·", "%&@MWmw<=>+#^~…"


@dataclass
class Box:
    card: Card
    width: float
    height: float
    x: float = 0  # of the middle
    y: float = 0  # of the top


class _Contour(NamedTuple):
    root: Box
    edges: list[tuple[float, float]]  # a subtree's left and right at each depth, the deepest first
    shift: float  # to add to them, for their distance from the root

    def from_top(self) -> Iterator[tuple[float, float]]:
        return ((left + self.shift, right + self.shift) for left, right in reversed(self.edges))


def text_width(text: str, bold: bool = False) -> float:
    return sum(map(_ems, text)) * FONT_SIZE * (_BOLD if bold else 1)


def place(cards: list[Card]) -> dict[int, Box]:
    """Give each card a box, by its number, with each parent midway above its children.

    This is the tidy layout of Reingold and Tilford. The leftmost edge is at 0.
    """
    boxes = {card.number: _sized(card) for card in cards}
    _centre_on_parents(list(boxes.values()))
    heights = [0.0] * (max(card.depth for card in cards) + 1)
    for box in boxes.values():
        heights[box.card.depth] = max(heights[box.card.depth], box.height)
        if box.card.parent is not None:
            box.x += boxes[box.card.parent].x
    tops = list(accumulate((height + ROW_GAP for height in heights), initial=0.0))
    leftmost = min(box.x - box.width / 2 for box in boxes.values())
    for box in boxes.values():
        box.x, box.y = box.x - leftmost, tops[box.card.depth]
    return boxes


def _ems(char: str) -> float:
    if unicodedata.east_asian_width(char) in "WF":
        return 1.25
    if char in _NARROW:
        return 0.36
    return 0.95 if char in _WIDE else 0.74 if char.isupper() or not char.isascii() else 0.62


def _sized(card: Card) -> Box:
    widths = [text_width(line, bold=True) for line in card.title]
    widths += map(text_width, [*card.details, card.answer])
    n_lines = len(card.title) + len(card.details)
    height = n_lines * LINE_HEIGHT + 2 * PADDING
    if card.mix:
        height += BAR_HEIGHT + 3
    return Box(card, round(max(widths) + 2 * PADDING), height)


def _centre_on_parents(boxes: list[Box]) -> None:
    """Set each `x` relative to the parent's, by pushing sibling subtrees apart until they clear."""
    subtrees: list[_Contour] = []  # those that are finished
    for box in reversed(boxes):
        edges, shift = list[tuple[float, float]](), 0.0
        if subtrees and subtrees[-1].root.card.parent == box.card.number:
            yes, no = subtrees.pop(), subtrees.pop()
            facing = zip(yes.from_top(), no.from_top(), strict=False)
            half = (max(right - left for (_, right), (left, _) in facing) + _COLUMN_GAP) / 2
            yes.root.x, no.root.x = -half, half
            # Only the levels that the two share are rewritten, so a deep tree takes linear time.
            short, long = sorted((yes, no), key=lambda contour: len(contour.edges))
            edges, shift = long.edges, long.shift + long.root.x
            offset = short.root.x - shift
            for depth, (left, right) in enumerate(short.from_top()):
                known_left, known_right = edges[-1 - depth]
                edges[-1 - depth] = min(known_left, left + offset), max(known_right, right + offset)
        edges.append((-box.width / 2 - shift, box.width / 2 - shift))
        subtrees.append(_Contour(box, edges, shift))
