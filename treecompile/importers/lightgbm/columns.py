"""LightGBM's columns: their names, which it alters, and the rows that it takes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from treecompile.importers import samples
from treecompile.importers.category_codes import Vocabularies, supplied_names
from treecompile.importers.hints import Hints
from treecompile.importers.library_rows import LibraryRows
from treecompile.importers.lightgbm.document import Document


def own_names(document: Document, real_names: Sequence[object]) -> list[str] | None:
    """Give the names their spaces back, where `real_names` has them. None if they are made up."""
    names = document.feature_names
    if names == [f"Column_{index}" for index in range(len(names))]:
        return None
    real = list(map(str, real_names))
    spelled = {name.replace(" ", "_"): name for name in real} | {name: name for name in real}
    return [spelled.get(name, name) for name in names]


def library_rows(
    document: Document, names: Sequence[str], stored: Vocabularies, hints: Hints
) -> LibraryRows:
    """Describe the rows that this model's user hands to LightGBM."""
    supplied = supplied_names(names, hints)
    return LibraryRows(
        names,
        headings=document.feature_names if stored or own_names(document, ()) else None,
        categories={index: pd.Index(vocabulary) for index, vocabulary in stored.items()},
        codes={index: own for index, own in supplied.items() if index not in stored},
        sparse=hints.sparse,
        unknown_is_missing=True,
    )


def sample_input(rows: LibraryRows, sample: Any) -> Any:
    """Hand LightGBM a sample with its own category columns, which need not be those we chose."""
    categories = {
        index: column.cat.categories
        for index, column in samples.columns_named(sample, rows.names).items()
        if isinstance(column.dtype, pd.CategoricalDtype) and index not in rows.codes
    }
    if len(categories) == len(rows.categories):
        rows = replace(rows, categories=categories)
    return rows.from_sample(sample)
