"""Trees as lines of nested if and else."""

from collections.abc import Callable, Iterator

import numpy as np

from treecompile.ir import Model
from treecompile.lowering.outline import Outline
from treecompile.targets.python.expressions import Expressions

_INDENT = "    "
_DEEPEST_NESTING = 20  # Python stops at 100, and the parser of 3.8 well before
_MOST_READ_NODES = 5000
# Python compiles `elif` recursively. A deeper tree returns early instead, which stays flat.
_DEEPEST_ELIF_TREE = 100


class TreeWriter:
    def __init__(self, model: Model, expressions: Expressions) -> None:
        # Where nobody will read the code, the simpler side always nests: short jumps are quicker.
        self._outline = Outline(model, _DEEPEST_NESTING if model.n_nodes <= _MOST_READ_NODES else 0)
        self._expressions = expressions
        forest = model.forest
        deep = forest.levels[_DEEPEST_ELIF_TREE : _DEEPEST_ELIF_TREE + 1]
        self.must_return = {int(tree) for level in deep for tree in np.unique(forest.tree[level])}

    def lines(self, tree: int, statements: Callable[[int], list[str]]) -> Iterator[str]:
        """`statements` gives the code for a row of leaf values."""
        later = "if" if tree in self.must_return else "elif"
        for arm in self._outline.arms(tree):
            indent = _INDENT * arm.depth
            if arm.condition is not None:
                test = self._expressions.test(arm.condition, arm.negated)
                yield f"{indent}{'if' if arm.is_first else later} {test}:"
                indent += _INDENT
            elif not arm.is_first:
                yield f"{indent}else:"
                indent += _INDENT
            if arm.value_row is not None:
                yield from (indent + statement for statement in statements(arm.value_row))
