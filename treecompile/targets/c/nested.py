"""Small models as nested ifs that people can read."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from treecompile.ir import Model
from treecompile.lowering.conditions import Condition
from treecompile.lowering.outline import Outline, answer_tree, is_lone_tree
from treecompile.targets.c.constants import Constant, leaf_constants
from treecompile.targets.c.reals import Real
from treecompile.targets.c.spelling import Enums

_INDENT = "    "
_DEEPEST_NESTING = 20  # C99 promises 127 levels, and each `if` with its block is two


@dataclass(frozen=True)
class NestedTree:
    lines: list[str]  # the body of a function that returns the leaf's value, or its row of values
    first_score: int


@dataclass(frozen=True)
class Nested:
    trees: list[NestedTree]
    returns: str  # "value", "row" of the leaf values, or "class"
    tests_categories: bool
    constants: list[Constant]


def lower_nested(model: Model, enums: Enums, real: Real) -> Nested:
    forest = model.forest
    if _gives_certain_classes(model):
        model, returns = answer_tree(model), "class"
        results = [enums.classes[int(index)].name for index in model.forest.values[:, 0]]
    elif forest.width == 1 and forest.linear is None:
        returns, results = "value", list(map(real, forest.values[:, 0]))
    else:
        returns, results = "row", list(map(str, range(len(forest.values))))
    outline = Outline(model, _DEEPEST_NESTING)
    trees = [
        NestedTree(
            _body(outline, tree, results, lambda c: _test(model, enums, real, c)), first_score
        )
        for tree, first_score in enumerate(model.forest.first_score.tolist())
    ]
    tests_categories = any("is(row[" in line for tree in trees for line in tree.lines)
    constants = leaf_constants(forest, None, real) if returns == "row" else []
    return Nested(trees, returns, tests_categories, constants)


def _gives_certain_classes(model: Model) -> bool:
    """Whether each leaf is all one class, so that the tree can return classes by name."""
    if not (is_lone_tree(model) and model.output.is_classifier):
        return False
    values, output = model.forest.values, model.output
    winners = output.class_indices(output.raw_scores(np.array(output.start) + values))
    return np.array_equal(values, winners == np.arange(output.n_raw))


def _body(
    outline: Outline, tree: int, results: list[str], test_of: Callable[[Condition], str]
) -> list[str]:
    """Every arm returns, so no `else` is needed, and a chain of any length stays flat."""
    lines = []
    for arm in outline.arms(tree):
        indent = _INDENT * arm.depth
        result = None if arm.value_row is None else f"return {results[arm.value_row]};"
        if arm.condition is not None:
            test = f"!({test_of(arm.condition)})" if arm.negated else test_of(arm.condition)
            lines.append(f"{indent}if ({test}) {result or '{'}")
        elif arm.is_first:
            lines += ["(void)row;", f"{result}"]
        else:
            lines.append(f"{indent}{result}")
            lines += [f"{indent[len(_INDENT) :]}}}"] * (arm.depth > 0)
    return lines


def _test(model: Model, enums: Enums, real: Real, condition: Condition) -> str:
    feature = model.features[condition.feature]
    value = f"row[{enums.features[condition.feature].name}]"
    options = [
        " && ".join(real.interval(span).comparisons(value, real)) for span in condition.intervals
    ]
    for code in condition.codes:
        if feature.is_text:
            options.append(f"is({value}, {enums.categories[condition.feature][code].name})")
        else:
            options.append(f"{value} == {real(float(feature.categories[code]))}")
    options += [f"!IS_MISSING({value})"] * condition.present
    options += [f"IS_MISSING({value})"] * condition.missing
    bracket = len(options) > 1
    return " || ".join(
        f"({option})" if bracket and "&&" in option else option for option in options
    )
