"""Small models as nested ifs that people can read."""

from dataclasses import dataclass
from typing import Literal

from treecompile.ir import Model
from treecompile.ir.arrays import Ints
from treecompile.lowering.conditions import Condition
from treecompile.lowering.layouts.leaves import Leaves, distinct_leaves
from treecompile.lowering.outline import Outline, answer_tree, leaves_are_one_class, tree_giving
from treecompile.targets.c.names import Enums
from treecompile.targets.c.reals import Real

_INDENT = "    "
_DEEPEST_NESTING = 20  # C99 promises 127 levels, and each `if` with its block is two


@dataclass(frozen=True)
class NestedTree:
    name: str
    lines: list[str]  # the body of its function


@dataclass(frozen=True)
class Nested:
    trees: list[NestedTree]
    returns: Literal["class", "value", "leaf"]
    leaves: Leaves | None  # if the trees return the number of a leaf
    additions: list[str]  # statements that add each tree to `sums`
    tests_missing: bool
    winner: list[str] | None  # the body of a second function for a lone tree, which gives its class


def lower_nested(model: Model, enums: Enums, real: Real, winners: Ints | None) -> Nested:
    """Lower a model that has no derived columns, or that is given them as features.

    `winners` has the class of each row of leaf values, if a function of its own should give it.
    """
    forest, leaves = model.forest, None
    returns: Literal["class", "value", "leaf"]
    if leaves_are_one_class(model):
        model, returns = answer_tree(model), "class"
        results = [enums.classes[int(index)].name for index in model.forest.values[:, 0]]
    elif forest.width == 1 and forest.linear is None:
        returns, results = "value", list(map(real, forest.values[:, 0]))
    else:
        returns, results = "leaf", list(map(str, range(len(forest.values))))
        leaves = distinct_leaves(forest, real.dtype)

    printer = _TreePrinter(model, enums, real, results)
    trees, additions = [], []
    for index, score in enumerate(forest.first_score.tolist()):
        name = "tree" if forest.n_trees == 1 else f"tree_{index + 1}"
        trees.append(NestedTree(name, printer.body(index)))
        if returns == "value":
            additions.append(f"sums[{score}] += {name}(row);")
        else:
            sums, row = f"sums + {score}" if score else "sums", ", row" if forest.linear else ""
            additions.append(f"add_leaf({sums}, (size_t){name}(row){row});")
    winner, tests_missing = None, printer.tests_missing
    if winners is not None and returns != "class":
        by_class = tree_giving(model, winners[:, None].astype(float))
        classes = [enums.classes[int(index)].name for index in by_class.forest.values[:, 0]]
        printer = _TreePrinter(by_class, enums, real, classes)
        winner = printer.body(0)
        tests_missing |= printer.tests_missing
    return Nested(trees, returns, leaves, additions, tests_missing, winner)


class _TreePrinter:
    def __init__(self, model: Model, enums: Enums, real: Real, results: list[str]) -> None:
        """`results` is what to return for each row of leaf values."""
        self.tests_missing = False
        self._model = model
        self._enums = enums
        self._real = real
        self._results = results
        self._outline = Outline(model, _DEEPEST_NESTING)

    def body(self, tree: int) -> list[str]:
        """Print a tree. Every arm returns, so no `else` is needed, and a long chain stays flat."""
        lines = []
        for arm in self._outline.arms(tree):
            indent = _INDENT * arm.depth
            then = "{" if arm.value_row is None else f"return {self._results[arm.value_row]};"
            if arm.condition is not None:
                test = self._test(arm.condition)
                lines.append(f"{indent}if ({f'!({test})' if arm.negated else test}) {then}")
            elif arm.is_first:
                lines += ["(void)row;", then]
            else:
                lines.append(indent + then)
                if arm.depth > 0:
                    lines.append(_INDENT * (arm.depth - 1) + "}")
        return lines

    def _test(self, condition: Condition) -> str:
        real, feature = self._real, self._model.features[condition.feature]
        value = f"row[{self._enums.columns[condition.feature].name}]"
        spans = [real.interval(span).comparisons(value, real) for span in condition.intervals]
        options = []
        for code in condition.codes:
            if feature.is_text:  # C++ will not compare a number with an enum
                category = self._enums.categories[condition.feature][code].name
                options.append(f"{value} == ({real.c_type}){category}")
            else:
                options.append(f"{value} == {real(float(feature.categories[code]))}")
        if condition.present:
            options.append(f"!IS_MISSING({value})")
        if condition.missing:
            options.append(f"IS_MISSING({value})")
        self.tests_missing |= condition.present or condition.missing
        is_alone = len(spans) + len(options) == 1
        ranges = [
            " && ".join(span) if is_alone or len(span) == 1 else f"({' && '.join(span)})"
            for span in spans
        ]
        return " || ".join(ranges + options)
