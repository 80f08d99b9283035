"""Finds the raw inputs whose float width changes the model's answers."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from treecompile.importers.pipelines.folding.model import Folding
from treecompile.importers.pipelines.folding.splits import Folded, on_categories, telling_values
from treecompile.importers.pipelines.terms.term import (
    FLOAT32,
    FLOAT64,
    Dtype,
    Term,
    evaluate,
    lineage,
)
from treecompile.ir.arrays import Array
from treecompile.ir.predicting.inputs import float_width

# Gives the estimator's features as they would be if every number had this dtype, if they can be.
UsesIn = Callable[[Dtype], Sequence[Term] | None]


def sensitive_inputs(folding: Folding, dtypes: Sequence[Dtype], uses_in: UsesIn) -> set[int]:
    """Give the positions of those raw inputs, which have these `dtypes`."""
    inner = folding.inner
    sensitive: set[int] = set()
    read_by_formulas = inner.derived.features_behind(range(len(inner.derived.columns)))
    numeric = {raw.root.position for raw in folding.kept if not (raw.is_text or raw.is_date)}
    for position in {*folding.folded, *read_by_formulas}:
        use = folding.uses[position]
        if use.is_raw and not inner.features[position].dtype_matters:
            continue
        # One wide column widens its whole block, so a narrow column is at the mercy of its peers.
        is_narrow = any(float_width(dtypes[at]) != np.float64 for at in use.inputs)
        suspects = (use.peers if is_narrow else use.inputs) & numeric
        folded, anchor = folding.folded.get(position), folding.curves.anchors.get(use)
        if not use.inputs & numeric:
            continue
        if folded is None or anchor is None or anchor.operands or use.is_raw:
            sensitive |= suspects
            continue
        for width in (FLOAT32, FLOAT64):
            changed = {at for at in suspects if float_width(dtypes[at]) != width} - sensitive
            if changed and _routes_differently(folding, position, folded, width, uses_in(width)):
                sensitive |= changed
    return sensitive


def _routes_differently(
    folding: Folding, position: int, folded: Folded, width: Dtype, others: Sequence[Term] | None
) -> bool:
    use, forest = folding.uses[position], folding.inner.forest
    if others is None or others[position].inputs != use.inputs:
        return True
    other, root = others[position], folding.curves.anchors[use]

    def in_other_width(values: Array) -> Array:
        return evaluate([other], {next(t for t in lineage([other]) if t.inputs): values})[0]

    if root in folding.curves.every_value:
        values = in_other_width(folding.curves.every_value[root])
        return not folded.equals(on_categories(forest, folded.splits, values))
    splits, values = telling_values(folded, width.type)
    own = forest.goes_right(splits, folding.curves.at(use, values))
    is_refused = pd.isna(values) & folding.column_of(root).refuses_missing
    return bool(((own != forest.goes_right(splits, in_other_width(values))) & ~is_refused).any())
