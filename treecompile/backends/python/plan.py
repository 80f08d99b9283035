"""What the Python templates print."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from treecompile.backends.conditions import accepted_values
from treecompile.backends.outline import answer_tree, is_lone_tree, leaf_outputs
from treecompile.backends.python.expressions import Expressions, tuple_of
from treecompile.backends.python.trees import TreeWriter
from treecompile.backends.spelling import number, quoted, shown
from treecompile.errors import require
from treecompile.ir import Feature, Label, Model, Output

MOST_LINES = 250_000  # Python takes about 3 KB of memory to compile each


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
    raw_scores: list[str]


@dataclass(frozen=True)
class Plan:
    features: list[str]
    types: list[str]
    variables: list[str]
    example_row: str
    classes: str
    answer_type: str
    refusals: list[tuple[str, int]]  # a test, and the feature that fails it
    body: LoneTree | Sum
    imports: set[str]


def lower(model: Model) -> Plan:
    _check_size(model)
    expressions = Expressions(model)
    refusals = [(expressions.test(c, negated=True), c.feature) for c in accepted_values(model)]
    body = (_lone_tree if is_lone_tree(model) else _sum)(model, expressions)
    targets = model.output.targets
    classes = [tuple_of(map(shown, target.classes)) for target in targets]
    label_types = {type(label).__name__ for target in targets for label in target.classes}
    label_type = "object" if len(label_types) > 1 else next(iter(label_types), "float")
    cells = [f"{quoted(feature.name)}: {shown(_example(feature))}" for feature in model.features]
    return Plan(
        features=[quoted(name) for name in model.feature_names],
        types=["str" if feature.is_text else "float" for feature in model.features],
        variables=expressions.variables,
        example_row="{" + ", ".join(cells[:3] + ["..."] * (len(cells) > 3)) + "}",
        classes=classes[0] if len(targets) == 1 else tuple_of(classes),
        answer_type=label_type if len(targets) == 1 else f"list[{label_type}]",
        refusals=refusals,
        body=body,
        imports=expressions.imports,
    )


def _check_size(model: Model) -> None:
    forest = model.forest
    statements = np.count_nonzero(forest.values, axis=1).clip(1, 1 if forest.n_trees == 1 else None)
    n_lines = 2 * len(forest.splits) + int(statements[forest.value_row[forest.leaves]].sum())
    require(
        n_lines <= MOST_LINES,
        f"This model would be {n_lines:,} lines of nested Python, which would take gigabytes to "
        f"import; the limit is {MOST_LINES:,}. Use --target c, or train a smaller model with "
        "--max-depth, --min-samples-leaf or --n-estimators.",
    )


def _example(feature: Feature) -> Label:
    return feature.categories[0] if feature.is_category else 1.5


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
    raw_scores = [_raw_score(output, *pair) for pair in zip(scores, output.bias, strict=True)]
    return Sum(scores, trees, functions, raw_scores)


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


def _raw_score(output: Output, score: str, bias: float) -> str:
    return score + "".join(f" {operator} {number(by)}" for operator, by in output.steps(bias))
