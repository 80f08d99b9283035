"""Generated SHAP values against the reference, on as many rows as is quick."""

from collections.abc import Callable, Sequence

import numpy as np

from treecompile.errors import CodeFailed
from treecompile.ir import Model
from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.ir.predicting import inputs
from treecompile.ir.predicting.shapley import shap_values
from treecompile.targets.running import named_row

_NODE_VISITS = 300_000
_TOLERANCE = 1e-9


def check_explanations(
    model: Model, columns: Sequence[Array], *ways: Callable[[Ints], Floats]
) -> None:
    """Each of the `ways` gives the code's values for the rows at some positions."""
    n_rows = np.clip(_NODE_VISITS // (model.n_nodes * model.forest.width), 2, 70)
    order = np.random.default_rng(0).permutation(len(columns[0]))[:1000]
    encoded = model.encode(list(zip(*(column[order].tolist() for column in columns), strict=True)))
    accepted = np.flatnonzero(~inputs.refused_cells(model.columns, encoded).any(axis=1))[:n_rows]
    expected = shap_values(model, encoded[accepted])
    largest_leaf = np.abs(model.forest.values).max() * abs(model.output.scale)
    tolerance = _TOLERANCE * (largest_leaf + np.abs(expected).max(initial=0))
    for explain in ways:
        got = np.reshape(explain(order[accepted]), expected.shape)
        wrong = np.flatnonzero(~(np.abs(got - expected) <= tolerance).all(axis=(1, 2)))
        if wrong.size:
            named = named_row(model, columns, order[accepted[wrong[0]]])
            raise CodeFailed(
                f"The SHAP values differ.\n  row:   {named}\n"
                f"  model: {expected[wrong[0]].tolist()}\n  code:  {got[wrong[0]].tolist()}"
            )
