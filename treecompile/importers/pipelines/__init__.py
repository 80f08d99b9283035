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
from treecompile.importers.library_rows import as_categorical
from treecompile.importers.pipelines.estimator import final_source, own_source
from treecompile.importers.pipelines.folding import Folding
from treecompile.importers.pipelines.raw_table import RawTable
from treecompile.importers.pipelines.structure import first_fitted, flattened
from treecompile.importers.pipelines.trials import name_of
from treecompile.importers.source import Importer, Source
from treecompile.ir import Model
from treecompile.ir.arrays import Bools, Floats


def from_object(pipeline: Any, hints: Hints, import_inner: Importer) -> Source:
    everything = flattened(pipeline)
    require(
        everything and hasattr(everything[-1], "predict"),
        f"This {name_of(pipeline)} does not end in a model, so there is nothing to compile.",
    )
    *steps, estimator = everything
    if not steps:
        return (own_source if hasattr(estimator, "fitted_model") else import_inner)(
            estimator, hints
        )
    first = first_fitted(everything)
    require(first is not None, "This pipeline is not fitted. Call fit first.")
    table = RawTable.of(steps, first, hints)
    with np.errstate(all="ignore"):  # the search visits numbers that overflow
        roots, block = table.follow(table.float_dtypes)
        inner = final_source(estimator, table, roots, block, hints, import_inner)
        folding = Folding(inner.model, table, roots, block.columns)
        model = folding.model()
    arriving = ((block.columns[index], known) for index, known in inner.category_columns.items())
    categories = {column.raw: known for column, known in arriving if not column.changes}
    return replace(
        inner,
        model=model,
        library=f"the pipeline around {inner.library}",
        to_input=partial(_raw_input, table, folding, categories),
        category_columns={},
        from_sample=None,
        comparable=inner.comparable and partial(_comparable, model, folding, inner),
    )


def _raw_input(
    table: RawTable, folding: Folding, categories: dict[int, Any], rows: pd.DataFrame
) -> Any:
    """Give raw feature columns the form in which the pipeline takes them."""
    columns: dict[int, Any] = dict.fromkeys(range(len(table.names)), np.nan)
    for raw, (_, cells) in zip(folding.kept, rows.items(), strict=True):
        if folding.raws[raw].holds_objects or cells.dtype == object:
            columns[raw] = cells.astype(object).where(cells.notna(), folding.raws[raw].null)
        else:
            columns[raw] = cells.astype(table.float_dtypes[raw])
        if raw in categories:
            columns[raw] = as_categorical(cells, categories[raw])
    return table.as_input(pd.DataFrame(columns))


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
