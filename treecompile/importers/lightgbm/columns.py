"""LightGBM's columns. It alters their names, and forgets which of them its category names fit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from treecompile.errors import listing, require
from treecompile.importers.boosters import check_consistent
from treecompile.importers.category_codes import (
    Vocabularies,
    features_of,
    sampled_columns,
    supplied_names,
)
from treecompile.importers.hints import Hints
from treecompile.importers.library_rows import LibraryRows
from treecompile.importers.lightgbm.document import Document
from treecompile.ir import Feature, Label, limits
from treecompile.ir.arrays import Floats


def own_names(document: Document, real_names: Sequence[object]) -> list[str] | None:
    """The names with their spaces back, where `real_names` has them. None if they are made up."""
    names = document.feature_names
    if names == [f"Column_{index}" for index in range(len(names))]:
        return None
    real = list(map(str, real_names))
    spelled = {name.replace(" ", "_"): name for name in real} | {name: name for name in real}
    return [spelled.get(name, name) for name in names]


def named_features(document: Document, names: Sequence[str], hints: Hints) -> tuple[Feature, ...]:
    return features_of(names, document.coded, _owned(document, names, hints), hints)


def library_rows(document: Document, names: Sequence[str], hints: Hints) -> LibraryRows:
    """Describe the rows that this model's user hands to LightGBM."""
    owned = _owned(document, names, hints)
    supplied = supplied_names(names, document.coded - owned.keys(), hints)
    return LibraryRows(
        names,
        headings=document.feature_names if owned or own_names(document, ()) else None,
        categories={index: pd.Index(vocabulary) for index, vocabulary in owned.items()},
        codes={index: own for index, own in supplied.items() if index not in owned},
        sparse=hints.sparse,
        unknown_is_missing=True,
    )


def _owned(document: Document, names: Sequence[str], hints: Hints) -> Vocabularies:
    """The lists are in the order of their columns. Of all ways to place them, one must fit best."""
    vocabularies = document.vocabularies
    if not vocabularies:
        return {}
    check_consistent(len(vocabularies) <= len(names), "category names")
    limits.PLACINGS.check(len(vocabularies) * len(names))
    fits = _fits(document, names, hints)
    best = _best_totals(fits) + _best_totals(fits[::-1, ::-1])[::-1, ::-1] - np.nan_to_num(fits)
    best_total = best.max()
    check_consistent(best_total > -np.inf, "category names")
    owners = {}
    for vocabulary, totals in zip(vocabularies, best, strict=True):
        owner, *rivals = np.flatnonzero(totals == best_total).tolist()
        require(
            not rivals,
            f"LightGBM does not record which column has the categories {listing(vocabulary)}: it "
            f"may be {listing(names[index] for index in [owner, *rivals])}. Give a few rows as "
            "--sample, or name the column with --categories COLUMN=A,B,C.",
        )
        owners[owner] = vocabulary
    return owners


def _fits(document: Document, names: Sequence[str], hints: Hints) -> Floats:
    """How well each list suits each column. Minus infinity where training saw other codes."""
    highest = np.array([_highest_code(info) for info in document.feature_infos])
    is_coded = np.isin(np.arange(len(names)), list(document.coded))
    decisive = 2 * len(names)  # more than all other signs together
    in_sample = np.zeros(len(names))
    for index, column in sampled_columns(hints, names).items():
        is_category = isinstance(column.dtype, pd.CategoricalDtype)
        in_sample[index] = is_category or not pd.api.types.is_numeric_dtype(column)
    given = {i: tuple(hints.categories[n]) for i, n in enumerate(names) if n in hints.categories}
    fits = np.zeros((len(document.vocabularies), len(names)))
    for vocabulary, fit in zip(document.vocabularies, fits, strict=True):
        is_full = highest == len(vocabulary) - 1
        # The signs are a code for every name, and being split by sets. Where a wrong guess could
        # go unnoticed, either is as good as both, so that a doubt ends in a tie.
        fit += 1.0 * is_full + is_coded if _is_harmless(vocabulary) else 2 * (is_full | is_coded)
        fit += decisive * in_sample
        fit[[index for index, categories in given.items() if categories == vocabulary]] += decisive
        fit[highest >= len(vocabulary)] = -np.inf
    return fits


def _is_harmless(vocabulary: tuple[Label, ...]) -> bool:
    """In the wrong column, text is an error at the first row, and 0, 1, 2 change nothing."""
    return all(isinstance(name, str) or name == code for code, name in enumerate(vocabulary))


def _highest_code(info: str) -> float:
    """Infinite for a column whose values are not codes. Ordered categories look like numbers."""
    if info == "none":
        return -1
    values = [float(value) for value in info.strip("[]").split(":")]
    lowest = 0 if info.startswith("[") else -1
    return max(values) if all(v.is_integer() and v >= lowest for v in values) else np.inf


def _best_totals(fits: Floats) -> Floats:
    """The best total for the lists up to each one, when that one goes to each column."""
    totals = fits.copy()
    for row in range(1, len(fits)):
        totals[row] += np.append(-np.inf, np.maximum.accumulate(totals[row - 1])[:-1])
    return totals
