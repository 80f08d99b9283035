"""Simplifications that keep every prediction. Back ends print the result."""

from collections.abc import Callable

from treecompile.ir import Model
from treecompile.passes.decided_splits import drop_decided_splits
from treecompile.passes.equal_leaves import merge_equal_leaves

PASSES: tuple[Callable[[Model], Model], ...] = (drop_decided_splits, merge_equal_leaves)


def simplify(model: Model) -> Model:
    for apply in PASSES:
        model = apply(model)
    return model
