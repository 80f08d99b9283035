"""Why a node splits as it does: each feature's best question, and what it gains."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treecompile.formatting import legible
from treecompile.ir import Feature, Model, Target
from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.showing.data.observations import Observations
from treecompile.showing.words.tree import Tree, adds_up, amount
from treecompile.train import DecisionTreeClassifier, DecisionTreeRegressor


class _Trial(NamedTuple):
    gain: float
    cells: list[str]


def why_lines(tree: Tree, seen: Observations, criterion: str | None) -> Iterator[str]:
    """Explain the split that the tree starts from, on the rows that reach it."""
    rows = _rows_at_start(tree, seen.encoded)
    yield f"{len(rows):,} of the data's {len(seen.encoded):,} rows reach this node."
    yield from filter(None, [seen.weighing])
    weights = seen.weights
    is_by_class = tree.whole.has_class_weights and tree.has_shares
    if is_by_class:
        weights = _in_mix_of_root(tree, seen)
        yield "Each class is given the total weight that it had in training."
    unit = "weight" if seen.is_weighted or is_by_class else "rows"
    rows = rows[weights[rows] > 0]
    if len(rows):
        for target, actual in zip(tree.model.output.targets, seen.actual[rows].T, strict=True):
            search = _Search(target, actual, weights[rows], criterion or _criterion(tree.model))
            yield from search.lines(tree, seen.encoded[rows], unit)
    if tree.whole.output.has_members:
        yield "These gains are for the label. This tree is one part of a model made of several."
    elif adds_up(tree.whole):
        yield "These gains are for the label. A boosted tree chose by the errors left before it."
    elif tree.whole.forest.n_trees > 1:
        yield "A tree of a forest saw a sample of the rows or features, and may choose otherwise."


class _Search:
    """Has the trainer grow one split on one column at a time."""

    def __init__(self, target: Target, actual: Floats, weights: Floats, criterion: str) -> None:
        self._target, self._weights, self._criterion = target, weights, criterion
        self._actual: Array = actual.astype(np.int64) if target.classes else actual

    def lines(self, tree: Tree, encoded: Floats, unit: str) -> Iterator[str]:
        yield f"{legible(self._target.name)}: {self._summary()}"
        if (self._actual == self._actual[0]).all():
            yield "They all have the same label, so no question can gain anything."
            return
        trials = sorted(
            map(self._trial, tree.model.features, encoded.T), key=lambda trial: -trial.gain
        )
        name = self._criterion
        header = [
            "best question",
            f"yes: {unit}",
            name,
            f"no: {unit}",
            name,
            "before",
            "after",
            "gain",
        ]
        yield from ["", *_aligned([header, *(trial.cells for trial in trials)]), ""]
        if not tree.is_split(tree.start):
            yield f"The tree stops here, and gives {tree.outcome(tree.start)}."
            return
        sides = _child_taken(tree, tree.start, encoded).astype(np.float64)
        ways = [
            f"{branch.answer} to node {tree.node_numbers[branch.child]}"
            for branch in tree.branches(tree.start)
        ]
        gain = self._figure(max(self._trial(Feature("side"), sides).gain, 0))
        yield f"The tree asks {tree.question(tree.start)} That gains {gain}: {', '.join(ways)}."

    def _summary(self) -> str:
        if not self._target.classes:
            return f"mean {amount(np.average(self._actual, weights=self._weights))}"
        counts = zip(self._target.classes, np.bincount(self._actual, self._weights), strict=False)
        return ", ".join(f"{legible(str(label))} in {amount(n)}" for label, n in counts if n)

    def _trial(self, feature: Feature, values: Floats) -> _Trial:
        column = _column(feature, values)
        kind = DecisionTreeClassifier if self._target.classes else DecisionTreeRegressor
        estimator = kind(criterion=self._criterion, max_depth=1, random_state=0)
        model = estimator.fit(column.to_frame(), self._actual, self._weights).model_
        stump = Tree(replace(model, features=(feature,)) if feature.is_date else model)
        weight, impurity = stump.forest.weight, np.asarray(stump.forest.impurity)
        if not stump.is_split(0):
            why = "cannot split these rows" if column.count() else "has no value the model knows"
            return _Trial(-np.inf, [f"{legible(str(column.name))} {why}"])
        branches = stump.branches(0)
        yes, no = (branch.child for branch in branches)
        after = np.average(impurity[[yes, no]], weights=weight[[yes, no]])
        gain = max(impurity[0] - after, 0)
        asked = stump.question(0)
        for branch in branches:
            if branch.takes_missing and column.hasnans:
                asked += f" (missing: {branch.yes_or_no})"
        sides = [cell for n in (yes, no) for cell in (amount(weight[n]), self._figure(impurity[n]))]
        return _Trial(gain, [asked, *sides, *map(self._figure, (impurity[0], after, gain))])

    def _figure(self, impurity: float) -> str:
        return f"{abs(impurity):.4f}" if self._target.classes else amount(impurity)


def _in_mix_of_root(tree: Tree, seen: Observations) -> Floats:
    """Weight the rows so that each class has the total weight that it has at the root."""
    classes, shares = seen.actual[:, 0].astype(np.int64), tree.shares(0)[0]
    totals = np.bincount(classes, seen.weights, len(shares))
    return seen.weights * (tree.forest.weight[0] * shares / np.where(totals, totals, 1))[classes]


def _criterion(model: Model) -> str:
    if not model.output.is_classifier:
        return "squared_error"
    return "entropy" if model.forest.criterion in ("entropy", "log_loss") else "gini"


def _child_taken(tree: Tree, split: int, encoded: Floats) -> Ints:
    forest = tree.forest
    values = encoded[:, forest.feature[split]]
    return forest.left[split] + forest.goes_right(np.full(len(values), split), values)


def _rows_at_start(tree: Tree, encoded: Floats) -> Ints:
    rows, node = np.arange(len(encoded)), tree.start
    while node:
        parent = int(tree.forest.parent[node])
        rows, node = rows[_child_taken(tree, parent, encoded[rows]) == node], parent
    return rows


def _column(feature: Feature, values: Floats) -> "pd.Series[Any]":
    if not feature.is_category:
        return pd.Series(values, name=feature.name)
    codes = np.where(values < feature.unknown_code, values, -1).astype(np.int64)
    dtype = pd.CategoricalDtype(list(feature.categories), feature.ordered)
    return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype), name=feature.name)


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    """Align the first column to the left, and the numbers to the right."""
    full = [row for row in rows if len(row) > 1]
    first_width, *widths = (max(map(len, column)) for column in zip(*full, strict=True))
    for first, *numbers in rows:
        yield "  ".join([first.ljust(first_width), *map(str.rjust, numbers, widths)]).rstrip()
