"""One tree of a model, and what every view says about its nodes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treecompile.errors import require
from treecompile.formatting import legible
from treecompile.formatting import number as spelled
from treecompile.ir import LEAF, Draft, Forest, Model
from treecompile.ir.arrays import Floats, Ints
from treecompile.lowering.conditions import Interval
from treecompile.lowering.formula_words import column_formulas, named_by_formulas
from treecompile.lowering.rules import node_rules
from treecompile.showing.words.questions import MOST_MEMBERS, question, yes_is_right
from treecompile.showing.words.rounding import crowded_cuts, figure, readable
from treecompile.showing.words.sentinels import sentinels_of, without_sentinel_cuts
from treecompile.showing.words.sums import score_names, sum_formula

_MOST_SCORES = 5
_MOST_DEFINITIONS = 12


class Branch(NamedTuple):
    child: int
    is_yes: bool
    takes_missing: bool

    @property
    def yes_or_no(self) -> str:
        return "yes" if self.is_yes else "no"

    @property
    def answer(self) -> str:
        return f"{self.yes_or_no} or missing" if self.takes_missing else self.yes_or_no


class Visit(NamedTuple):
    node: int
    depth: int  # below the node that the walk starts from
    branch: Branch | None  # that leads to it, unless the walk starts here
    is_cut: bool  # it has children, which the walk leaves out


class Tree:
    """One tree of a model, seen from one of its nodes, with derived columns as their formulas.

    People count trees from 1, and nodes from 1 as they read a picture: row by row, yes first.
    """

    def __init__(self, model: Model, number: int = 1, start: int = 1) -> None:
        require(
            1 <= number <= model.forest.n_trees,
            f"There is no tree {number}: the model has {model.size}.",
        )
        self.whole, self.number = without_sentinel_cuts(named_by_formulas(model)), number
        self._source, self.start_number = model, start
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
        """List the children of each split, yes first."""
        left, swapped = self.forest.left[splits], self._yes_is_right[splits]
        return np.stack([left + swapped, left + ~swapped], axis=1).ravel()

    def levels_from(self, node: int) -> Iterator[Ints]:
        """Yield the nodes at each depth below a node, in reading order."""
        level = np.array([node])
        while level.size:
            yield level
            level = self.children(level[self.forest.feature[level] != LEAF])

    def walk(self, max_depth: int | None) -> Iterator[Visit]:
        """Visit the nodes from the start, each before its children."""
        pending: list[tuple[int, int, Branch | None]] = [(self.start, 0, None)]
        while pending:
            node, depth, branch = pending.pop()
            is_split = self.is_split(node)
            yield Visit(node, depth, branch, is_cut=is_split and depth == max_depth)
            if is_split and depth != max_depth:
                pending += [(each.child, depth + 1, each) for each in reversed(self.branches(node))]

    def branches(self, split: int) -> list[Branch]:
        """List the two branches of a split, yes first."""
        forest = self.forest
        takes_missing = not self.model.features[forest.feature[split]].refuses_missing
        for_missing = forest.left[split] + forest.missing_right[split] if takes_missing else None
        yes, no = self.children(np.array([split])).tolist()
        return [Branch(child, child == yes, bool(child == for_missing)) for child in (yes, no)]

    def is_split(self, node: int) -> bool:
        return bool(self.forest.feature[node] != LEAF)

    @cached_property
    def values(self) -> Floats:
        return node_values(self.forest)

    @cached_property
    def largest_value(self) -> float:
        return float(np.abs(self.values).max())

    @cached_property
    def heading(self) -> list[str]:
        whole = self.whole
        targets = ", ".join(legible(target.name) for target in whole.output.targets)
        lines = [f"{targets}: {legible(whole.origin)} ({whole.size})"]
        if whole.forest.n_trees > 1 or adds_up(whole):
            role = f": its leaves add to {self._score_name()}" if adds_up(whole) else ""
            lines.append(f"Tree {self.number:,} of {whole.forest.n_trees:,}{role}")
        first = self.forest.first_score[0]
        scores = slice(first, first + self.forest.width)
        if adds_up(whole) and (formula := sum_formula(whole.output, scores)):
            lines.append(formula)
        if values := sorted(sentinels_of(self.whole)):
            lines.append(f"{' or '.join(map(spelled, values))} counts as missing")
        lines += self._definitions()
        if self.start:
            rule = dict(node_rules(self.model, 0, self.start_depth, self.readable))[self.start]
            lines.append(f"Node {self.node_numbers[self.start]}, where {rule}")
        return lines

    @cached_property
    def crowded_cuts(self) -> frozenset[float]:
        return crowded_cuts(self.whole.forest)

    def readable(self, interval: Interval) -> Interval:
        """Shorten both bounds, but not so far that two of the model's cuts read alike."""
        return readable(interval, self.crowded_cuts)

    def question(self, split: int, most_members: int = MOST_MEMBERS) -> str:
        return question(self.model, split, self.readable, most_members)

    def rows(self, node: int) -> str:
        weight = float(self.forest.weight[node])
        if self._counts_rows:
            return "1 row" if weight == 1 else f"{weight:,.0f} rows"
        return f"weight {amount(weight)}"

    def statistics(self, node: int) -> list[str]:
        forest = self.forest
        if forest.impurity is None or forest.criterion is None:
            return [self.rows(node)]
        return [self.rows(node), f"{legible(forest.criterion)} {forest.impurity[node] + 0.0:.3g}"]

    def shares(self, node: int) -> list[Floats]:
        """Give each target's share of each class. Only for a tree that `has_shares`."""
        return [self.values[node, span] for span in self.model.output.raw_spans]

    def winners(self, node: int) -> list[tuple[str, float]]:
        """Give each target's winning class, and its share."""
        output = self.model.output
        indices = output.class_indices(self.values[None, node])[0]
        return [
            (legible(str(target.classes[index])), float(shares[index]))
            for target, index, shares in zip(
                output.targets, indices, self.shares(node), strict=True
            )
        ]

    def outcome(self, node: int) -> str:
        """Say what a leaf gives, or a split's leaves on average."""
        if self.has_shares:
            return ", ".join(
                f"{label} {share:.1%}" if share < 1 else label
                for label, share in self.winners(node)
            )
        plain_value = ", ".join(map(figure, self.values[node]))
        linear, row = self.forest.linear, self.forest.value_row[node]
        if linear is None or self.is_split(node):
            return plain_value
        names = [legible(self.model.features[index].name) for index in linear.features[row]]
        terms = [
            f" {'-' if factor < 0 else '+'} {figure(abs(factor))} * {name}"
            for name, factor in zip(names, linear.coefficients[row], strict=True)
        ]
        fallback = f" ({plain_value} if one is missing)" if terms else ""
        return f"{figure(linear.constant[row])}{''.join(terms)}{fallback}"

    def _definitions(self) -> list[str]:
        """Give the formula of each derived column that this tree has to call by its name."""
        source, used = self._source, set(self.forest.used_features)
        formulas = enumerate(column_formulas(source), len(source.features))
        lines = [
            f"{legible(source.columns[index].name)} = {formula}"
            for index, formula in formulas
            if index in used and self.model.features[index].name != formula
        ]
        if len(lines) > _MOST_DEFINITIONS:
            lines[_MOST_DEFINITIONS:] = [f"and {len(lines) - _MOST_DEFINITIONS:,} more formulas"]
        return lines

    def _score_name(self) -> str:
        names = score_names(self.model.output)
        if self.model.output.has_members:
            return "the raw scores" if self.forest.width > 1 else names[self.forest.first_score[0]]
        if self.forest.width > 1:
            more = ", ..." if len(names) > _MOST_SCORES else ""
            return f"the raw scores of {', '.join(names[:_MOST_SCORES])}{more}"
        return f"the raw score of {names[self.forest.first_score[0]]}"


def amount(value: float) -> str:
    """Write four digits or so, with no exponent on a number of everyday size."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def with_trees(model: Model, trees: Ints) -> Model:
    """Keep only these trees."""
    forest = model.forest
    draft = replace(Draft.of(forest), roots=trees, first_score=forest.first_score[trees])
    return replace(model, forest=draft.finish())


def adds_up(model: Model) -> bool:
    """Tell whether a leaf is one term of a score, as in boosting, and no prediction by itself."""
    forest, output = model.forest, model.output
    is_mean = (
        output.divisor == forest.n_trees and output.scale == 1 and forest.width == output.n_raw
    )
    return not is_mean or output.has_link or any(output.start + output.bias)


def has_shares(model: Model) -> bool:
    """Tell whether the leaves hold the share of each class."""
    is_mean_of_classes = model.output.is_classifier and not adds_up(model)
    return is_mean_of_classes and bool(model.forest.values.min() >= 0)


def counts_rows(model: Model) -> bool:
    """Tell whether the weights of the nodes are counts of rows."""
    weight = model.forest.weight
    is_weighted = model.weight_column or model.has_class_weights
    return not is_weighted and bool((weight == np.floor(weight)).all())


def node_values(forest: Forest) -> Floats:
    """Give each leaf its values, and each split the mean of its leaves' by their weights."""
    values = forest.values[forest.value_row]
    for splits in reversed(forest.splits_by_level):
        left = forest.left[splits]
        both = forest.weight[left] + forest.weight[left + 1]
        share = np.divide(forest.weight[left], both, out=np.full(len(left), 0.5), where=both > 0)
        values[splits] = values[left + 1] + share[:, None] * (values[left] - values[left + 1])
    return values
