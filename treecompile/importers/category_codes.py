"""XGBoost and LightGBM see a category as a number, its code, and test sets of such codes.

Every split is first folded into cuts on that number. Where the names behind the codes are known,
`with_categories` then makes the column a category feature.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from treecompile.errors import listing, require
from treecompile.importers.hints import Hints, plain_values
from treecompile.ir import Draft, Feature, Label, Ragged
from treecompile.ir.arrays import Floats, Ints

Vocabularies: TypeAlias = Mapping[int, tuple[Label, ...]]  # by column, in order of code


def set_cuts(members: Ragged, last_below: Callable[[Ints], Floats]) -> Ragged:
    """Cuts around each run of codes, given the last number that counts as less than a code."""
    owners = np.tile(members.owners, 2)
    edges = _odd_ones(len(members), owners, np.concatenate([members.items, members.items + 1]))
    return Ragged(edges.lengths, last_below(edges.items))


def sampled_columns(hints: Hints, names: Sequence[str]) -> dict[int, "pd.Series[Any]"]:
    """Those of the features that the sample has, if it is a frame."""
    if not isinstance(hints.sample, pd.DataFrame):
        return {}
    by_name = {str(name): column for name, column in hints.sample.items()}
    return {index: by_name[name] for index, name in enumerate(names) if name in by_name}


def supplied_names(names: Sequence[str], coded: Collection[int], hints: Hints) -> Vocabularies:
    """Collect the names that the user gave to codes, as lists or as the dtypes of a sample."""
    supplied = {
        index: tuple(column.cat.categories.tolist())
        for index, column in sampled_columns(hints, names).items()
        if index in coded and isinstance(column.dtype, pd.CategoricalDtype)
    }
    for index, name in enumerate(names):
        if name in hints.categories:
            supplied[index] = plain_values(hints.categories[name])
    return supplied


def features_of(
    names: Sequence[str], coded: Collection[int], stored: Vocabularies, hints: Hints
) -> tuple[Feature, ...]:
    """`coded` are the columns that the library takes for categories; it names those `stored`."""
    sampled = sampled_columns(hints, names)
    features = []
    for index, name in enumerate(names):
        own, column = stored.get(index, ()), sampled.get(index)
        categories = plain_values(hints.categories.get(name, own))
        require(
            categories == own or not own,
            f"The model already names the categories of {name!r}, as {listing(own)}.",
        )
        if not categories and column is not None:
            categories = _sampled_categories(name, column, index in coded)
        if categories:
            features.append(Feature(name, "category", categories, ordered=index not in coded))
        else:
            note = "the code of a category" if index in coded else ""
            features.append(Feature(name, dtype=_dtype(column, hints), note=note))
    return tuple(features)


def _sampled_categories(name: str, column: "pd.Series[Any]", is_coded: bool) -> tuple[Label, ...]:
    if is_coded and isinstance(column.dtype, pd.CategoricalDtype):
        return tuple(column.cat.categories.tolist())
    # A few rows of text tell neither all the categories nor their order.
    require(
        not any(isinstance(value, str) for value in column),
        f"{name!r} is text in the sample, but the model knows it only as numbers. "
        f"Name them in order of code, with --categories {name}=A,B,C.",
    )
    return ()


def _dtype(column: "pd.Series[Any] | None", hints: Hints) -> str:
    if hints.input_dtype is not None:
        return hints.input_dtype
    return "float32" if column is not None and column.dtype == np.float32 else "float64"


def check_named(features: Sequence[Feature], columns: Ints, codes: Ints) -> None:
    """Every code that a split lists needs a name, if its column has names."""
    highest = np.full(len(features), -1)
    np.maximum.at(highest, columns, codes)
    for feature, code in zip(features, highest, strict=True):
        require(
            not feature.is_category or code < len(feature.categories),
            f"{feature.name!r} has at least {code + 1} categories in the model, but only "
            f"{len(feature.categories)} are named. Name them all, in order of code.",
        )


def with_categories(
    draft: Draft, features: Sequence[Feature], *, unknown_is_missing: bool
) -> Draft:
    """Move the cuts of category features onto codes.

    An unknown category goes with missing values, or else where the first spare code would.
    """
    n_categories = np.array([len(feature.categories) for feature in features])
    splits = np.flatnonzero(np.isin(draft.feature, np.flatnonzero(n_categories)))
    cuts, last = draft.cuts.take(splits), n_categories[draft.feature[splits]] - 1
    lowest_right = draft.lowest_right.copy()
    lowest_right[splits] ^= cuts.filtered(cuts.items < 0).lengths % 2 == 1
    end = last if unknown_is_missing else last + 1
    cuts = cuts.filtered((cuts.items >= 0) & (cuts.items < end[cuts.owners]))
    codes = _odd_ones(len(splits), cuts.owners, cuts.items.astype(np.int64))
    if unknown_is_missing:
        last_right = lowest_right[splits] ^ (codes.lengths % 2 == 1)
        codes = Ragged.chain([codes, Ragged.where(last_right != draft.missing_right[splits], last)])
    on_codes = Ragged(codes.lengths, codes.items.astype(np.float64))
    return replace(draft, cuts=draft.cuts.replaced(splits, on_codes), lowest_right=lowest_right)


def _odd_ones(n_lists: int, owners: Ints, edges: Ints) -> Ragged:
    """Each owner's edges in order. Two in one place change the side twice, and so cancel."""
    span = edges.max(initial=0) + 1
    keys, counts = np.unique(owners * span + edges, return_counts=True)
    owners, edges = np.divmod(keys[counts % 2 == 1], span)
    return Ragged(np.bincount(owners, minlength=n_lists), edges)
