"""Models as nested if and else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from treecompile.formatting import shown
from treecompile.ir import Model
from treecompile.lowering.conditions import count_members
from treecompile.lowering.outline import answer_tree, is_lone_tree, leaf_outputs
from treecompile.targets.python.expressions import Expressions, tuple_of
from treecompile.targets.python.trees import TreeWriter

_MEMBERS_PER_LINE = 8


@dataclass(frozen=True)
class LoneTree:
    """One tree that returns its answers on the spot."""

    answers: list[str]
    probabilities: list[str] | None  # None if the class settles them


@dataclass(frozen=True)
class Sum:
    """Trees that add to running scores."""

    scores: list[str]
    trees: list[list[str]]
    functions: dict[str, list[str]]  # the trees that are too deep to stand inline


def count_lines(model: Model) -> int:
    """A long set of categories counts as the lines that would cost Python as much to compile."""
    forest = model.forest
    statements = np.count_nonzero(forest.values, axis=1).clip(1, 1 if forest.n_trees == 1 else None)
    n_statements = int(statements[forest.value_row[forest.leaves]].sum())
    return 2 * len(forest.splits) + n_statements + count_members(model) // _MEMBERS_PER_LINE


def lower_nested(model: Model, expressions: Expressions) -> LoneTree | Sum:
    return (_lone_tree if is_lone_tree(model) else _sum)(model, expressions)


def _lone_tree(model: Model, expressions: Expressions) -> LoneTree:
    def returning(tree: Model, results: list[str]) -> list[str]:
        writer = TreeWriter(tree, expressions)
        return list(writer.lines(0, lambda row: [f"return {results[row]}"]))

    answers = answer_tree(model)
    numbers, classes = answers.forest.values[:, 0].tolist(), model.output.targets[0].classes
    if not classes:
        return LoneTree(returning(answers, list(map(repr, numbers))), None)
    labels = returning(answers, [shown(classes[int(index)]) for index in numbers])
    outputs = leaf_outputs(model)
    if np.array_equal(outputs, model.output.class_indices(outputs) == np.arange(len(classes))):
        return LoneTree(labels, None)
    return LoneTree(labels, returning(model, list(map(repr, outputs.tolist()))))


def _sum(model: Model, expressions: Expressions) -> Sum:
    forest, output = model.forest, model.output
    scores = ["score"] if output.n_raw == 1 else [f"score_{k}" for k in range(output.n_raw)]
    writer = TreeWriter(model, expressions)
    values = cache(_leaf_values(model, expressions))

    def adding(changed: list[str], row: int) -> list[str]:
        pairs = zip(changed, values(row), strict=True)
        return [f"{score} += {value}" for score, value in pairs if value != "0.0"] or ["pass"]

    trees, functions = [], {}
    for tree, first in enumerate(forest.first_score.tolist()):
        changed = scores[first : first + forest.width]
        if tree in writer.must_return:
            name = f"_tree_{tree + 1}"
            functions[name] = list(writer.lines(tree, lambda r: [f"return {tuple_of(values(r))}"]))
            additions = [f"{score} += _leaf[{k}]" for k, score in enumerate(changed)]
            trees.append([f"_leaf = {name}(_values)", *additions])
        else:
            trees.append(list(writer.lines(tree, partial(adding, changed))))
    return Sum(scores, trees, functions)


def _leaf_values(model: Model, expressions: Expressions) -> Callable[[int], list[str]]:
    forest, linear = model.forest, model.forest.linear

    def values(row: int) -> list[str]:
        plain = list(map(repr, forest.values[row].tolist()))
        if linear is None:
            return plain
        inputs = [expressions.variables[feature] for feature in linear.features[row]]
        terms = zip(linear.coefficients[row].tolist(), inputs, strict=True)
        total = " + ".join([repr(linear.constant[row].item()), *(f"{c!r} * {x}" for c, x in terms)])
        if not inputs:
            return [total]
        expressions.imports.add("isnan")
        return [f"{plain[0]} if {' or '.join(f'isnan({x})' for x in inputs)} else {total}"]

    return values
