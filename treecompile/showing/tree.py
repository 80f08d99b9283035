"""One tree of a model, and what every view says about its nodes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treecompile.errors import require
from treecompile.formatting import number as spelled
from treecompile.formatting import plain
from treecompile.ir import LEAF, Draft, Forest, Model
from treecompile.ir.arrays import Floats, Ints
from treecompile.lowering.rules import node_rules
from treecompile.showing.questions import question, yes_is_right
from treecompile.showing.rounding import readable
from treecompile.showing.sentinels import sentinels_of, without_sentinel_cuts

_MOST_SCORES = 5


class Visit(NamedTuple):
    node: int
    depth: int  # below the node that the walk starts from
    answer: str  # to the question above: "yes", or "no or missing"
    is_cut: bool  # it has children, which the walk leaves out


class Tree:
    """People count trees from 1, and nodes from 1 as they read a picture: row by row, yes first."""

    def __init__(self, model: Model, number: int = 1, start: int = 1) -> None:
        require(
            1 <= number <= model.forest.n_trees,
            f"There is no tree {number}: the model has {model.size}.",
        )
        self.whole, self.number = without_sentinel_cuts(model), number
        self.model = with_trees(self.whole, np.array([number - 1]))
        self.forest = self.model.forest
        require(
            1 <= start <= self.forest.n_nodes,
            f"There is no node {start}: this tree has nodes 1 to {self.forest.n_nodes}.",
        )
        self._yes_is_right = yes_is_right(self.forest)
        in_reading_order = np.concatenate(list(self.levels_from(0)))
        self.node_numbers = np.argsort(in_reading_order) + 1
        self.start = int(in_reading_order[start - 1])
        self.start_depth = sum(level.stop <= self.start for level in self.forest.levels)
        self.has_shares = has_shares(model)
        self._counts_rows = counts_rows(model)

    def children(self, splits: Ints) -> Ints:
        """Those of each split, yes first."""
        left, swapped = self.forest.left[splits], self._yes_is_right[splits]
        return np.stack([left + swapped, left + ~swapped], axis=1).ravel()

    def levels_from(self, node: int) -> Iterator[Ints]:
        level = np.array([node])
        while level.size:
            yield level
            level = self.children(level[self.forest.feature[level] != LEAF])

    def walk(self, max_depth: int | None) -> Iterator[Visit]:
        """From the start, with each node before its children."""
        pending = [(self.start, 0, "")]
        while pending:
            node, depth, answer = pending.pop()
            is_split = self.is_split(node)
            yield Visit(node, depth, answer, is_cut=is_split and depth == max_depth)
            if is_split and depth != max_depth:
                pending += [(c, depth + 1, word) for c, word in reversed(self.branches(node))]

    def branches(self, split: int) -> list[tuple[int, str]]:
        """Each child, and the answer that leads to it."""
        forest = self.forest
        takes_missing = not self.model.features[forest.feature[split]].refuses_missing
        for_missing = forest.left[split] + forest.missing_right[split] if takes_missing else None
        children = self.children(np.array([split])).tolist()
        return [
            (child, answer + " or missing" * bool(child == for_missing))
            for child, answer in zip(children, ("yes", "no"), strict=True)
        ]

    def is_split(self, node: int) -> bool:
        return bool(self.forest.feature[node] != LEAF)

    @cached_property
    def values(self) -> Floats:
        return node_values(self.forest)

    @cached_property
    def heading(self) -> list[str]:
        whole = self.whole
        targets = ", ".join(plain(target.name) for target in whole.output.targets)
        lines = [f"{targets}: {plain(whole.origin)} ({whole.size})"]
        if whole.forest.n_trees > 1 or adds_up(whole):
            role = f": its leaves add to {self._score_name()}" if adds_up(whole) else ""
            lines.append(f"Tree {self.number:,} of {whole.forest.n_trees:,}{role}")
        if values := sorted(sentinels_of(self.whole)):
            lines.append(f"{' or '.join(map(spelled, values))} counts as missing")
        if self.start:
            rule = dict(node_rules(self.model, 0, self.start_depth, readable))[self.start]
            lines.append(f"Node {self.node_numbers[self.start]}, where {rule}")
        return lines

    def question(self, split: int) -> str:
        return question(self.model, split)

    def rows(self, node: int) -> str:
        weight = float(self.forest.weight[node])
        if self._counts_rows:
            return f"{weight:,.0f} row{'s' * (weight != 1)}"
        return f"weight {amount(weight)}"

    def statistics(self, node: int) -> list[str]:
        forest = self.forest
        if forest.impurity is None or forest.criterion is None:
            return [self.rows(node)]
        return [self.rows(node), f"{plain(forest.criterion)} {forest.impurity[node] + 0.0:.3g}"]

    def shares(self, node: int) -> list[Floats]:
        """For each target, the share of each class. Only for a tree that `has_shares`."""
        return [self.values[node, span] for span in self.model.output.raw_spans]

    def winners(self, node: int) -> list[tuple[str, float]]:
        """For each target, the class that wins and its share."""
        output = self.model.output
        indices = output.class_indices(self.values[None, node])[0]
        return [
            (plain(str(target.classes[index])), float(shares[index]))
            for target, index, shares in zip(
                output.targets, indices, self.shares(node), strict=True
            )
        ]

    def outcome(self, node: int) -> str:
        """What a leaf gives, or a split's leaves on average."""
        if self.has_shares:
            winners = self.winners(node)
            return ", ".join(label + f" {share:.1%}" * (share < 1) for label, share in winners)
        plain_value = ", ".join(f"{value:.6g}" for value in self.values[node])
        linear, row = self.forest.linear, self.forest.value_row[node]
        if linear is None or self.is_split(node):
            return plain_value
        names = [plain(self.model.features[index].name) for index in linear.features[row]]
        terms = [
            f" {'-' if factor < 0 else '+'} {abs(factor):.6g} * {name}"
            for name, factor in zip(names, linear.coefficients[row], strict=True)
        ]
        fallback = f" ({plain_value} if one is missing)" * bool(terms)
        return f"{linear.constant[row]:.6g}{''.join(terms)}{fallback}"

    def _score_name(self) -> str:
        names = [
            f"{plain(target.name)} = {plain(str(label))}" if target.classes else plain(target.name)
            for target in self.model.output.targets
            for label in target.classes[-target.n_raw :] or [""]
        ]
        if self.forest.width > 1:
            listed = names[:_MOST_SCORES] + ["..."] * (len(names) > _MOST_SCORES)
            return f"the raw scores of {', '.join(listed)}"
        return f"the raw score of {names[self.forest.first_score[0]]}"


def amount(value: float) -> str:
    """Four digits or so, with no exponent on a number of everyday size."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def with_trees(model: Model, trees: Ints) -> Model:
    forest = model.forest
    draft = replace(Draft.of(forest), roots=trees, first_score=forest.first_score[trees])
    return replace(model, forest=draft.finish())


def adds_up(model: Model) -> bool:
    """Whether a leaf is one term of a score, as in boosting, and no prediction by itself."""
    forest, output = model.forest, model.output
    is_mean = (
        output.divisor == forest.n_trees and output.scale == 1 and forest.width == output.n_raw
    )
    return not is_mean or output.has_link or any(output.start + output.bias)


def has_shares(model: Model) -> bool:
    """Whether the leaves hold the share of each class."""
    is_mean_of_classes = model.output.is_classifier and not adds_up(model)
    return is_mean_of_classes and bool(model.forest.values.min() >= 0)


def counts_rows(model: Model) -> bool:
    weight = model.forest.weight
    is_weighted = model.weight_column or model.has_class_weights
    return not is_weighted and bool((weight == np.floor(weight)).all())


def node_values(forest: Forest) -> Floats:
    """A leaf's values, and for a split the mean of its leaves' by their weights."""
    values = forest.values[forest.value_row]
    for splits in reversed(forest.splits_by_level):
        left = forest.left[splits]
        both = forest.weight[left] + forest.weight[left + 1]
        share = np.divide(forest.weight[left], both, out=np.full(len(left), 0.5), where=both > 0)
        values[splits] = values[left + 1] + share[:, None] * (values[left] - values[left + 1])
    return values
