"""scikit-learn pipelines. Their steps are folded into the splits, so no preprocessing is left.

`structure` follows each transformed column back to its one raw column, `splits` rewrites the
estimator's splits by pushing raw values through the fitted steps, and `raw_features` works out
what each raw column is and what the pipeline refuses in it.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import require
from treecompile.importers.hints import Hints
from treecompile.importers.objects import source_of
from treecompile.importers.pipelines.estimator import final_source, own_source
from treecompile.importers.pipelines.folding import Folding
from treecompile.importers.pipelines.raw_table import RawTable
from treecompile.importers.pipelines.structure import first_fitted, flattened
from treecompile.importers.pipelines.trials import cells_of, name_of
from treecompile.importers.source import Source
from treecompile.ir import Model
from treecompile.ir.arrays import Bools, Floats


def from_object(pipeline: Any, hints: Hints) -> Source:
    everything = flattened(pipeline)
    require(
        everything and hasattr(everything[-1], "predict"),
        f"This {name_of(pipeline)} does not end in a model, so there is nothing to compile.",
    )
    *steps, estimator = everything
    if not steps:
        return (own_source if hasattr(estimator, "fitted_model") else source_of)(estimator, hints)
    first = first_fitted(everything)
    require(first is not None, "This pipeline is not fitted. Call fit first.")
    table = RawTable.of(steps, first, hints)
    with np.errstate(all="ignore"):  # the search visits numbers that overflow
        roots, block = table.follow(table.float_dtypes)
        inner = final_source(estimator, table, roots, block, hints)
        folding = Folding(inner.model, table, roots, block.columns)
        model = folding.model()
    return replace(
        inner,
        model=model,
        library=f"the pipeline around {inner.library}",
        to_input=partial(_estimator_input, table, folding, inner),
        comparable=inner.comparable and partial(_comparable, model, folding, inner),
    )


def _estimator_input(table: RawTable, folding: Folding, inner: Source, rows: pd.DataFrame) -> Any:
    """Rows go through the real steps, so that a check compares us with the pipeline itself."""
    columns: dict[int, Any] = dict.fromkeys(range(len(table.names)), np.nan)
    for raw, (_, cells) in zip(folding.kept, rows.items(), strict=True):
        if folding.raws[raw].holds_objects or cells.dtype == object:
            columns[raw] = cells.astype(object).where(cells.notna(), folding.raws[raw].null)
        else:
            columns[raw] = cells.astype(table.float_dtypes[raw])
    data = table.transform(pd.DataFrame(columns))
    features = inner.model.features
    if not any(feature.is_category for feature in features):
        return data
    # Each library wants its own categories in a form of its own.
    pairs = zip(features, cells_of(data).T, strict=True)
    named = {f.name: pd.Series(c, dtype=object if f.is_text else float) for f, c in pairs}
    return inner.to_input(pd.DataFrame(named))


def _comparable(model: Model, folding: Folding, inner: Source, encoded: Floats) -> Bools:
    assert inner.comparable is not None
    raw_values = {}
    for raw, feature, values in zip(folding.kept, model.features, encoded.T, strict=True):
        if feature.is_category:
            codes = np.nan_to_num(values, nan=-1).astype(np.int64)
            values = folding.raws[raw].codes_as_values(feature.categories)[codes]
        raw_values[raw] = values
    with np.errstate(all="ignore"):
        return inner.comparable(np.column_stack([u.at(raw_values[u.raw]) for u in folding.uses]))
