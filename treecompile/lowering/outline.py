"""Trees as chains of if, else-if and else, nested no deeper than a language allows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treecompile.ir import Draft, Forest, Model, Output, Target
from treecompile.ir.arrays import Floats, Ints
from treecompile.lowering.conditions import (
    Condition,
    named_side_is_right,
    rarer_side_is_right,
    side_condition,
)
from treecompile.passes.equal_leaves import merge_equal_leaves


class Arm(NamedTuple):
    """One arm of a chain. The last arm has no condition, and always gives a value."""

    depth: int
    is_first: bool
    condition: Condition | None
    negated: bool  # the arm is taken when the condition does not hold
    value_row: int | None  # None when a chain nests here: its arms come next


class Outline:
    """Lists the arms of each tree in the order in which they are printed.

    An `else` never nests, so a tree needs at most log2(leaves) levels whatever its depth.
    """

    def __init__(self, model: Model, deepest: int, rare_side_first: bool = False) -> None:
        self._model = model
        self._deepest = deepest
        self._left = model.forest.left.tolist()
        self._value_row = model.forest.value_row.tolist()
        named_right = rarer_side_is_right if rare_side_first else named_side_is_right
        self._named_right = named_right(model).tolist()
        self._levels_needed = _levels_needed(model.forest).tolist()

    def arms(self, tree: int) -> Iterator[Arm]:
        pending = [(tree, 0, True)]
        while pending:
            node, depth, is_first = pending.pop()
            if self._value_row[node] >= 0:
                yield Arm(depth, is_first, None, False, self._value_row[node])
                continue
            right = self._named_right[node]
            then, otherwise = self._left[node] + right, self._left[node] + 1 - right
            needed, other_needs = self._levels_needed[then], self._levels_needed[otherwise]
            negated = depth + 1 + needed > self._deepest and other_needs < needed
            if negated:
                then, otherwise = otherwise, then
            pending.append((otherwise, depth, False))
            value_row = self._value_row[then]
            if value_row < 0:
                pending.append((then, depth + 1, True))
            condition = side_condition(self._model, node, right)
            yield Arm(depth, is_first, condition, negated, value_row if value_row >= 0 else None)


def _levels_needed(forest: Forest) -> Ints:
    """Find each node's Strahler number: the nesting left when the simpler child always nests."""
    needed = np.zeros(forest.n_nodes, np.int64)
    for splits in reversed(forest.splits_by_level):
        left, right = needed[forest.left[splits]], needed[forest.left[splits] + 1]
        needed[splits] = np.maximum(left, right) + (left == right)
    return needed


def is_lone_tree(model: Model) -> bool:
    """Tell whether the leaf alone settles the answer, so that code can return it on the spot."""
    forest, output = model.forest, model.output
    return (
        forest.n_trees == len(output.targets) == 1
        and forest.width == output.n_raw
        and forest.linear is None
        and not output.has_link
    )


def leaf_outputs(model: Model) -> Floats:
    """Compute the outputs of a lone tree, for each row of its leaf values."""
    return model.output.raw_scores(np.array(model.output.start) + model.forest.values)


def leaves_are_one_class(model: Model) -> bool:
    """Tell whether the model is a lone tree whose every leaf is certain of its class."""
    if not (is_lone_tree(model) and model.output.is_classifier):
        return False
    values, output = model.forest.values, model.output
    is_winner = output.class_indices(leaf_outputs(model)) == np.arange(output.n_raw)
    return np.array_equal(values, is_winner) and np.array_equal(leaf_outputs(model), is_winner)


def answer_tree(model: Model) -> Model:
    """Reduce a lone tree to one number in each leaf: its prediction, or its class's index."""
    answers = leaf_outputs(model)
    if model.output.is_classifier:
        answers = model.output.class_indices(answers).astype(np.float64)
    return tree_giving(model, answers)


def tree_giving(model: Model, answers: Floats) -> Model:
    """Give a lone tree one number for each row of its leaf values, and merge leaves that agree."""
    forest = replace(Draft.of(model.forest), values=answers).finish()
    return merge_equal_leaves(replace(model, forest=forest, output=Output((Target("answer"),))))
