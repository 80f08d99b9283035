"""XGBoost's columns, and the category names that it has stored since 3.1."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import require
from treecompile.importers.boosters import check_consistent, check_known
from treecompile.importers.category_codes import features_of, supplied_names
from treecompile.importers.hints import Hints
from treecompile.importers.library_rows import LibraryRows
from treecompile.importers.xgboost.document import Document
from treecompile.ir import Feature, Label

# By XGBoost's number for the type. UBJSON holds unsigned values as signed ones with the same bits.
_INTEGER_TYPES = {9: "i1", 10: "u1", 11: "i2", 12: "u2", 13: "i4", 14: "u4", 15: "i8", 16: "u8"}


def named_features(document: Document, names: Sequence[str], hints: Hints) -> tuple[Feature, ...]:
    stored = {index: _names(each, document) for index, each in enumerate(document.encodings)}
    intact = {index: categories for index, categories in stored.items() if categories}
    features = features_of(names, document.coded, intact, hints)
    for index, categories in stored.items():
        name = names[index]
        require(
            categories is not None or features[index].is_category,
            f"Before 3.4, XGBoost garbles category names that are not ASCII, as in {name!r}. "
            f"Name them in order of code, with --categories {name}=A,B,C.",
        )
    return features


def library_rows(document: Document, names: Sequence[str], hints: Hints) -> LibraryRows:
    """Describe the rows that this model's user hands to XGBoost."""
    stored = {index: _names(each, document) for index, each in enumerate(document.encodings)}
    intact = {index: categories for index, categories in stored.items() if categories}
    supplied = supplied_names(names, document.coded - intact.keys(), hints)
    if None in stored.values():  # XGBoost misreads a frame once it has garbled a name
        return LibraryRows(names, None, {}, {**intact, **supplied}, hints.sparse)
    categories = {
        index: pd.Index(own, dtype=_INTEGER_TYPES.get(document.encodings[index].get("type", 0)))
        for index, own in intact.items()
    }
    codes = {index: own for index, own in supplied.items() if index not in intact}
    return LibraryRows(names, document.feature_names, categories, codes, hints.sparse)


def _names(encoding: dict[str, Any], document: Document) -> tuple[Label, ...] | None:
    """None where they were stored wrongly."""
    check_known(encoding, "offsets type values")
    values = np.asarray(encoding["values"], np.int64)
    if "type" in encoding:
        dtype = _INTEGER_TYPES.get(encoding["type"])
        require(dtype, f"The model has categories of the unknown type {encoding['type']!r}.")
        return tuple(values.astype(dtype).tolist())
    text, offsets = values.astype(np.uint8).tobytes(), list(encoding["offsets"]) or [0]
    if not text.isascii() and document.version < (3, 4):
        return None
    check_consistent(
        offsets[0] == 0 and offsets[-1] == len(text) and offsets == sorted(offsets),
        "category names",
    )
    try:
        return tuple(text[start:end].decode() for start, end in pairwise(offsets))
    except UnicodeDecodeError:  # a newer version saved again what an older one had garbled
        return None
