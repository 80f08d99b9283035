"""Generated SHAP values against the reference, on as many rows as is quick."""

from collections.abc import Callable, Sequence

import numpy as np

from treecompile.ir import Model, inputs
from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.ir.shapley import shap_values
from treecompile.runtime.answers import CodeFailed

_NODE_VISITS = 300_000
_TOLERANCE = 1e-9


def check_explanations(
    model: Model, columns: Sequence[Array], explain: Callable[[Ints], Floats]
) -> None:
    """`explain` gives the code's values for the rows at some positions."""
    n_rows = np.clip(_NODE_VISITS // (model.n_nodes * model.forest.width), 2, 70)
    order = np.random.default_rng(0).permutation(len(columns[0]))[:1000]
    encoded = model.encode(list(zip(*(column[order].tolist() for column in columns), strict=True)))
    accepted = np.flatnonzero(~inputs.refused_cells(model.features, encoded).any(axis=1))[:n_rows]
    expected = shap_values(model, encoded[accepted])
    got = np.reshape(explain(order[accepted]), expected.shape)
    scale = np.abs(model.forest.values).max() * abs(model.output.scale) + np.abs(expected).max(
        initial=0
    )
    for row in np.flatnonzero(~(np.abs(got - expected) <= _TOLERANCE * scale).all(axis=(1, 2)))[:1]:
        cells = [column[order[accepted[row]]] for column in columns]
        named = dict(zip(model.feature_names, cells, strict=True))
        raise CodeFailed(
            f"The SHAP values differ.\n  row:   {named}\n"
            f"  model: {expected[row].tolist()}\n  code:  {got[row].tolist()}"
        )
