"""What the box of each node in a picture says."""

import re
import textwrap
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treecompile.formatting import legible
from treecompile.showing.pictures.colours import ByClass, ByValue, class_colour
from treecompile.showing.words.abridging import abridged_model
from treecompile.showing.words.questions import MOST_MEMBERS, members
from treecompile.showing.words.tree import Tree, Visit, amount

_LINE_LENGTH, _WRAP_LENGTH = 26, 32  # of packed items, and of running text
_MOST_LINES = 8  # of a question or an outcome
_MOST_NOTES, _MOST_MEMBERS_IN_NOTES = 30, 100
_MOST_CLASSES = 5
_NEGLIGIBLE = 1e-10
_MOST_ENDS, _MOST_LEVELS = 14, 12  # of a picture whose depth was not chosen
_GLUE = "\0"  # stands for a space at which no line may break; legible text has none


class Slice(NamedTuple):
    colour: str
    start: float
    share: float


@dataclass(frozen=True)
class Card:
    number: int
    parent: int | None  # its number
    depth: int
    answer: str
    title: list[str]
    details: list[str]
    mix: list[Slice]
    fill: str
    is_leaf: bool
    n_hidden: int  # nodes below it that the picture leaves out


class Deck:
    """The cards of a picture, each before its children, with the words around them."""

    def __init__(self, tree: Tree, max_depth: int | None) -> None:
        self._full = tree
        self._tree = tree = Tree(abridged_model(tree.whole), tree.number, tree.start_number)
        depth = _depth_that_fits(tree) if max_depth is None else max_depth
        visits = list(tree.walk(depth))
        shown = [visit.node for visit in visits]
        self.colours = ByClass(tree) if tree.has_shares else ByValue(tree, shown)
        self.cards = list(map(self._card, visits))
        decisions = [target.decision for target in tree.model.output.targets]
        self.heading = self._full.heading + [legible(d.note) for d in decisions if d and d.note]
        if n_hidden := sum(card.n_hidden for card in self.cards):
            self.heading.append(f"Cut at depth {depth}, which hides {n_hidden:,} nodes")
        self.notes = self._notes([node for node in shown if tree.is_split(node)])

    def _notes(self, splits: list[int]) -> list[str]:
        """Spell out the names and the questions that the cards have to shorten."""
        full, short, notes = self._full, self._tree, []
        for column in dict.fromkeys(full.forest.feature[splits].tolist()):
            name, short_name = full.model.features[column].name, short.model.features[column].name
            if short_name != name:
                notes.append(legible(f"{short_name} stands for {name}"))
        has_more = False
        for split in sorted(filter(self._is_shortened, splits), key=full.node_numbers.__getitem__):
            question = full.question(split, _MOST_MEMBERS_IN_NOTES)
            notes.append(f"#{full.node_numbers[split]}: {question}")
            has_more |= len(members(full.model, split)) > _MOST_MEMBERS_IN_NOTES
        if has_more or len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = ["The report's trees and the rules spell out all the rest."]
        return notes

    def _is_shortened(self, split: int) -> bool:
        """Tell whether a card leaves out or shortens any of its question's categories or cuts."""
        full, short = self._full, self._tree
        column, codes = full.forest.feature[split], members(full.model, split)
        long_ones, short_ones = (tree.model.features[column].categories for tree in (full, short))
        return (
            len(codes) > MOST_MEMBERS
            or any(long_ones[code] != short_ones[code] for code in codes)
            or not _fits(short.question(split))
        )

    def _card(self, visit: Visit) -> Card:
        tree, node = self._tree, visit.node
        is_leaf = not tree.is_split(node)
        details = _packed(tree.statistics(node))
        if tree.has_shares:
            details += [] if is_leaf and _is_pure(tree, node) else _class_counts(tree, node)
        elif not is_leaf:
            details += _wrapped(f"mean {_values(tree, node)}")
        n_hidden = 0
        if visit.is_cut:
            n_hidden = sum(map(len, tree.levels_from(node))) - 1
            details.append(f"{n_hidden:,} more nodes below")
        return Card(
            number=int(tree.node_numbers[node]),
            parent=int(tree.node_numbers[tree.forest.parent[node]]) if visit.depth else None,
            depth=visit.depth,
            answer=visit.branch.answer if visit.branch else "",
            title=_leaf_title(tree, node) if is_leaf else _question_lines(tree, node),
            details=details,
            mix=_mix(tree, node) if tree.has_shares else [],
            fill=self.colours.fill(node),
            is_leaf=is_leaf,
            n_hidden=n_hidden,
        )


def _depth_that_fits(tree: Tree) -> int:
    n_ends = 1
    for depth, level in enumerate(tree.levels_from(tree.start)):
        n_ends += len(level) // 2
        if n_ends > _MOST_ENDS or depth > _MOST_LEVELS:
            return depth - 1
    return _MOST_LEVELS


def _leaf_title(tree: Tree, node: int) -> list[str]:
    if not tree.has_shares:
        return _wrapped(tree.outcome(node) if tree.forest.linear else _values(tree, node))
    targets = tree.model.output.targets
    # A bare number or True would not say what it is.
    needs_name = len(targets) > 1 or not isinstance(targets[0].classes[0], str)
    return [
        line
        for target, (label, _) in zip(targets, tree.winners(node), strict=True)
        for line in _wrapped(f"{legible(target.name)} = {label}" if needs_name else label)
    ]


def _values(tree: Tree, node: int) -> str:
    values = tree.values[node]
    if tree.is_split(node):  # a mean that is nothing beside the leaves is only rounding error
        values = np.where(np.abs(values) < _NEGLIGIBLE * tree.largest_value, 0, values)
    return ", ".join(map(amount, values))


def _is_pure(tree: Tree, node: int) -> bool:
    return all(share == 1 for _, share in tree.winners(node))


def _class_counts(tree: Tree, node: int) -> list[str]:
    """Count the largest classes of each target, by name."""
    targets, lines = tree.model.output.targets, []
    for target, shares in zip(targets, tree.shares(node), strict=True):
        counts = shares * tree.forest.weight[node]
        present = np.argsort(-shares.round(9), kind="stable")[: np.count_nonzero(shares > 1e-12)]
        prefix = "" if isinstance(target.classes[0], str | bool) else "class "
        items = [f"{prefix}{legible(str(target.classes[i]))}: {amount(counts[i])}" for i in present]
        if len(items) > _MOST_CLASSES:
            items[_MOST_CLASSES - 1 :] = [f"{len(items) - _MOST_CLASSES + 1:,} more classes"]
        lines += _packed([legible(target.name), *items] if len(targets) > 1 else items)
    return lines


def _mix(tree: Tree, node: int) -> list[Slice]:
    shares = tree.shares(node)[0]
    shares = shares / (shares.sum() or 1)
    starts = shares.cumsum() - shares
    return [Slice(class_colour(i), starts[i], shares[i]) for i in np.flatnonzero(shares).tolist()]


def _question_lines(tree: Tree, split: int) -> list[str]:
    """Break a question into lines, with as many of its categories as fit."""
    questions = (tree.question(split, most) for most in range(MOST_MEMBERS, 1, -1))
    return _wrapped(next(filter(_fits, questions), None) or tree.question(split, 1))


def _fits(text: str) -> bool:
    return len(_wrapped(text, most_lines=None)) <= _MOST_LINES


def _wrapped(text: str, most_lines: int | None = _MOST_LINES) -> list[str]:
    """Break text into lines, keeping each comparison on the line of its number."""
    glued = re.sub("(?<=[<>=]) ", _GLUE, text)
    lines = textwrap.wrap(
        glued, _WRAP_LENGTH, max_lines=most_lines, placeholder=" …", break_on_hyphens=False
    )
    return [line.replace(_GLUE, " ") for line in lines] or ["''"]


def _packed(items: list[str]) -> list[str]:
    """Put as many items on each line as fit."""
    lines: list[str] = []
    for item in items:
        if lines and len(joined := f"{lines[-1]} · {item}") <= _LINE_LENGTH:
            lines[-1] = joined
        else:
            lines += _wrapped(item)
    return lines
