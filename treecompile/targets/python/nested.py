"""Models as nested if and else."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from treecompile.formatting import shown
from treecompile.ir import LinearLeaves, Model
from treecompile.ir.arrays import Floats
from treecompile.lowering.conditions import count_members
from treecompile.lowering.outline import (
    Outline,
    answer_tree,
    is_lone_tree,
    leaf_outputs,
    leaves_are_one_class,
)
from treecompile.targets.python.expressions import Expressions
from treecompile.targets.python.source import INDENT, score_variables

_ITEMS_PER_LINE = 8  # so many in a set or list cost Python as much to compile as a line
_MOST_LISTED_CLASSES = 12  # with more, a leaf names only the classes that it holds
_DEEPEST_NESTING = 20  # Python stops at 100, and the parser of 3.8 well before
_MOST_READ_NODES = 5000
# Python compiles `elif` recursively. A deeper tree leaves at each leaf instead, which stays flat.
_DEEPEST_ELIF_TREE = 100


@dataclass(frozen=True)
class LoneTree:
    """One tree that returns its answers on the spot."""

    answers: list[str]
    probabilities: list[str] | None  # None if there are none, or if the class settles them
    is_sparse: bool = False  # each leaf gives its probabilities by class, without the zeros


@dataclass(frozen=True)
class Sum:
    """Trees that add to running sums."""

    starts: dict[str, float]  # by the variable of each sum
    trees: list[list[str]]


def count_lines(model: Model) -> int:
    """Estimate the lines of nested code, with a long set or list as the lines that cost as much."""
    forest = model.forest
    leaf_rows = forest.value_row[forest.leaves]
    n_test_lines = 2 * len(forest.splits) + count_members(model) // _ITEMS_PER_LINE
    if not is_lone_tree(model):
        n_additions = np.count_nonzero(forest.values, axis=1).clip(min=1)
        return n_test_lines + int(n_additions[leaf_rows].sum())
    n_shares = int(np.count_nonzero(leaf_outputs(model), axis=1)[leaf_rows].sum())
    return n_test_lines + max(len(leaf_rows), 2 * n_shares // _ITEMS_PER_LINE)


def lower_lone_tree(model: Model, expressions: Expressions) -> LoneTree:
    """Write a tree for the prediction, and one for the probabilities if they need it."""

    def returning(tree: Model, results: list[str]) -> list[str]:
        return list(_TreeWriter(tree, expressions).lines(0, lambda r: [f"return {results[r]}"]))

    answers = answer_tree(model)
    numbers, classes = answers.forest.values[:, 0].tolist(), model.output.targets[0].classes
    if not classes:
        return LoneTree(returning(answers, list(map(repr, numbers))), None)
    labels = returning(answers, [shown(classes[int(index)]) for index in numbers])
    if leaves_are_one_class(model):
        return LoneTree(labels, None)
    outputs = leaf_outputs(model)
    if len(classes) <= _MOST_LISTED_CLASSES:
        return LoneTree(labels, returning(model, list(map(repr, outputs.tolist()))))
    shares = [f"_with_zeros({_without_zeros(row)})" for row in outputs]
    return LoneTree(labels, returning(model, shares), is_sparse=True)


def lower_sum(model: Model, expressions: Expressions) -> Sum:
    """Write each tree as the statements that add its leaf to the sums."""
    forest, output = model.forest, model.output
    scores = score_variables(output.n_raw)
    writer = _TreeWriter(model, expressions)

    @cache
    def terms(row: int) -> dict[int, str]:
        if forest.linear is not None:
            return {0: _linear_value(forest.linear, row, forest.values.item(row), expressions)}
        return {k: repr(value) for k, value in _without_zeros(forest.values[row]).items()}

    def adding(first: int, row: int) -> list[str]:
        return [f"{scores[first + k]} += {term}" for k, term in terms(row).items()] or ["pass"]

    def adding_and_leaving(first: int, row: int) -> list[str]:
        return [*adding(first, row), "break"]

    trees = []
    for tree, first in enumerate(forest.first_score.tolist()):
        if tree in writer.deep_trees:
            lines = writer.lines(tree, partial(adding_and_leaving, first))
            trees.append(["while True:  # until the leaf", *(INDENT + line for line in lines)])
        else:
            trees.append(list(writer.lines(tree, partial(adding, first))))
    return Sum(dict(zip(scores, output.start, strict=True)), trees)


class _TreeWriter:
    def __init__(self, model: Model, expressions: Expressions) -> None:
        # Where nobody will read the code, the simpler side always nests: short jumps are quicker.
        self._outline = Outline(model, _DEEPEST_NESTING if model.n_nodes <= _MOST_READ_NODES else 0)
        self._expressions = expressions
        forest = model.forest
        deep = forest.levels[_DEEPEST_ELIF_TREE : _DEEPEST_ELIF_TREE + 1]
        self.deep_trees = {int(tree) for level in deep for tree in np.unique(forest.tree[level])}

    def lines(self, tree: int, statements: Callable[[int], list[str]]) -> Iterator[str]:
        """Write one tree. `statements` gives the code for a row of leaf values.

        In the `deep_trees`, that code must return or break.
        """
        later = "if" if tree in self.deep_trees else "elif"
        for arm in self._outline.arms(tree):
            indent = INDENT * arm.depth
            if arm.condition is not None:
                test = self._expressions.test(arm.condition, arm.negated)
                yield f"{indent}{'if' if arm.is_first else later} {test}:"
                indent += INDENT
            elif not arm.is_first:
                yield f"{indent}else:"
                indent += INDENT
            if arm.value_row is not None:
                yield from (indent + statement for statement in statements(arm.value_row))


def _without_zeros(values: Floats) -> dict[int, float]:
    return {k: values.item(k) for k in values.nonzero()[0].tolist()}


def _linear_value(linear: LinearLeaves, row: int, plain: float, expressions: Expressions) -> str:
    features = linear.features[row].tolist()
    terms = [
        f"{coefficient!r} * {expressions.variables[feature]}"
        for coefficient, feature in zip(linear.coefficients[row].tolist(), features, strict=True)
    ]
    total = " + ".join([repr(linear.constant.item(row)), *terms])
    if not features:
        return total
    return f"{plain!r} if {' or '.join(map(expressions.is_missing, features))} else {total}"
