"""Small models as nested ifs that people can read, with a function for each tree."""

from collections.abc import Callable
from contextlib import ExitStack

import numpy as np

from treecompile.errors import option, require
from treecompile.ir import Model
from treecompile.lowering.conditions import Condition, members_of_nodes
from treecompile.lowering.formulas import Binding
from treecompile.lowering.layouts.leaves import distinct_leaves
from treecompile.lowering.outline import Outline, answer_tree
from treecompile.targets.portable.core.leaves import LeafAdder, Place
from treecompile.targets.portable.core.rows import Rows
from treecompile.targets.portable.interface import Interface
from treecompile.targets.portable.writing.code import Code
from treecompile.targets.portable.writing.expressions import Array, Expression, any_of
from treecompile.targets.portable.writing.syntax import Kind

_MOST_READABLE_TESTS = 255
# These keep within Java's limits on a class and on a method, and other compilers' on recursion.
_MOST_TESTS = 10_000
_MOST_TESTS_OF_A_FUNCTION = 2_500
_MOST_TESTS_OF_A_SPLIT = 256
_DEEPEST_NESTING = 20


def is_nested(model: Model, layout: str) -> bool:
    """Choose between nested ifs and tables, and refuse nested ifs that would not build."""
    forest = model.forest
    if not len(forest.splits):
        return True
    if layout == "tables":
        return False
    is_category = model.is_category[forest.feature]
    of_node = np.where(is_category, members_of_nodes(model), forest.cuts.lengths)
    of_split = of_node[forest.splits].clip(min=1)
    of_tree = np.bincount(forest.tree[forest.splits], of_split)
    if layout == "auto":
        return max(int(of_split.sum()), forest.n_trees) <= _MOST_READABLE_TESTS
    require(
        of_split.max() <= _MOST_TESTS_OF_A_SPLIT
        and max(of_tree.max(), forest.n_trees) <= _MOST_TESTS_OF_A_FUNCTION
        and of_tree.sum() <= _MOST_TESTS,
        f"This model is too large for nested ifs, which may have {_MOST_TESTS:,} comparisons in "
        f"all, {_MOST_TESTS_OF_A_FUNCTION:,} in a tree and {_MOST_TESTS_OF_A_SPLIT} in a split. "
        f"Use {option('layout', 'tables')}.",
    )
    return True


class NestedTrees:
    def __init__(self, code: Code, model: Model, rows: Rows, interface: Interface) -> None:
        self._code = code
        self._model = model
        self._rows = rows
        self._interface = interface
        self._row = code.array("row")

    def add_trees(self, sums: Array) -> None:
        """Add each tree's leaf to the sums, in the order of the trees."""
        code, forest = self._code, self._model.forest
        outline = Outline(self._model, _DEEPEST_NESTING)
        adder = LeafAdder(code, distinct_leaves(forest), is_packed=False)
        for tree, score in enumerate(forest.first_score.tolist()):
            if adder.is_plain:
                sums[score] += self._tree(outline, tree, "number", self._leaf_value)
            else:
                leaf = self._tree(outline, tree, "index", lambda row: code.literal(row, "index"))
                adder.add(leaf, Place(self._row), Place(sums, score))

    def give_class(self) -> None:
        """Write a lone tree as the body of a function that returns the position of a class."""
        model = answer_tree(self._model)

        def named(value_row: int) -> Expression:
            index = int(model.forest.values[value_row, 0])
            return self._code.named(self._interface.class_name(index), index, "index")

        self._write_arms(Outline(model, _DEEPEST_NESTING), 0, named)

    def _leaf_value(self, value_row: int) -> Expression:
        return self._code.literal(self._model.forest.values[value_row, 0], "number")

    def _tree(
        self, outline: Outline, tree: int, kind: Kind, result: Callable[[int], Expression]
    ) -> Expression:
        """Define a tree's function and give its call, or give the result of a lone leaf."""
        forest = self._model.forest
        if forest.value_row[tree] >= 0:
            return result(int(forest.value_row[tree]))
        name = f"tree_{tree + 1}" if forest.n_trees > 1 else "leaf_of"
        with self._code.function(name, "", [self._row], result=kind):
            self._write_arms(outline, tree, result)
        return self._code.call(name, self._row, kind=kind)

    def _write_arms(self, outline: Outline, tree: int, result: Callable[[int], Expression]) -> None:
        """Every arm returns, so no `else` is needed, and a chain of any length stays flat."""
        code, blocks = self._code, list[ExitStack]()
        for arm in outline.arms(tree):
            if arm.condition is None:
                assert arm.value_row is not None
                code.give(result(arm.value_row))
                if blocks:
                    blocks.pop().close()
                continue
            test = ~self._test(arm.condition) if arm.negated else self._test(arm.condition)
            if arm.value_row is None:
                blocks.append(ExitStack())
                blocks[-1].enter_context(code.when(test))
            else:
                code.give_if(test, result(arm.value_row))

    def _test(self, condition: Condition) -> Expression:
        code, syntax = self._code, self._code.syntax
        value, options = self._row[self._rows.position(condition.feature)], []
        for interval in condition.intervals:
            comparisons = interval.comparisons(value.text, syntax.number)
            text = " && ".join(comparisons)
            # Brackets show the grouping, though the operators would settle it.
            is_grouped = len(comparisons) > 1 and len(condition.intervals) > 1
            options.append(
                Expression(syntax, f"({text})" if is_grouped else text, "boolean", Binding.AND)
            )
        options += [value.equals(self._category(condition.feature, k)) for k in condition.codes]
        if condition.present:
            options.append(~code.is_missing(value))
        if condition.missing:
            options.append(code.is_missing(value))
        return any_of(options) if options else Expression(syntax, "false", "boolean")

    def _category(self, feature: int, category_code: int) -> Expression:
        """Give the number that stands for a category in a row."""
        column = self._model.features[feature]
        if not column.is_text:
            return self._code.literal(float(column.categories[category_code]), "number")
        name = self._interface.category_name(feature, category_code)
        return self._code.named(name, category_code, "number")
