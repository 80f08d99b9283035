"""XGBoost and LightGBM see a category as a number, its code, and test sets of such codes.

Every split is first folded into cuts on that number. Where the names behind the codes are known,
`with_categories` then makes the column a category feature.
"""

import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from treecompile.errors import listing, on_command_line, option, require
from treecompile.importers import samples
from treecompile.importers.hints import Hints
from treecompile.ir import Draft, Feature, Label, Ragged
from treecompile.ir.arrays import Floats, Ints
from treecompile.ir.labels import plain_labels

Vocabularies: TypeAlias = Mapping[int, tuple[Label, ...]]  # by column, in order of code

_MOST_NAMES_SHOWN = 12


def set_cuts(members: Ragged, last_below: Callable[[Ints], Floats]) -> Ragged:
    """Make cuts around each run of codes, given the last number that counts as less than a code."""
    owners = np.tile(members.owners, 2)
    edges = _uncancelled_edges(
        len(members), owners, np.concatenate([members.items, members.items + 1])
    )
    return Ragged(edges.lengths, last_below(edges.items))


def supplied_names(names: Sequence[str], hints: Hints) -> dict[int, tuple[Label, ...]]:
    """Collect the lists in which the user names codes."""
    given = hints.categories
    return {index: plain_labels(given[name]) for index, name in enumerate(names) if name in given}


def are_same_names(given: Sequence[Label], own: Sequence[Label]) -> bool:
    """Compare two lists of names. The command line cannot tell the text "1" from the number."""
    return tuple(given) == tuple(own) or list(map(str, given)) == list(map(str, own))


def how_to_name(column: str, names: Sequence[Label] = ()) -> str:
    """Spell the option that names a column's categories, with the `names` if there are few."""
    shown = list(names) if 0 < len(names) <= _MOST_NAMES_SHOWN else ["A", "B", "C"]
    if on_command_line():
        return option("categories", shlex.quote(f"{column}={','.join(map(str, shown))}"))
    return option("categories", {column: shown})


def features_of(
    names: Sequence[str],
    coded: Collection[int],
    stored: Vocabularies,
    supplied: Vocabularies,
    hints: Hints,
) -> tuple[Feature, ...]:
    """Make a feature of each column. The library splits those that are `coded` by sets.

    Names come from the model, which `stored` them, or else from the user, who `supplied` them.
    """
    sampled = samples.columns_named(hints.sample, names)
    features = []
    for index, name in enumerate(names):
        categories, column = stored.get(index) or supplied.get(index), sampled.get(index)
        if categories:
            require(
                are_same_names(supplied.get(index, categories), categories),
                f"The model already names the categories of {name!r}, as {listing(categories)}.",
            )
            is_ordered = index not in coded
            feature = Feature(name, "category", categories, ordered=is_ordered, takes_codes=True)
        else:
            if column is not None:
                _require_plain_numbers(name, column, index in coded)
            note = "the code of a category" if index in coded else ""
            feature = Feature(
                name, dtype=number_dtype(column, hints), note=note, takes_codes=bool(note)
            )
        features.append(feature)
    return tuple(features)


def _require_plain_numbers(name: str, column: "pd.Series[Any]", is_coded: bool) -> None:
    """Refuse a sample that shows categories where the model has no names for them."""
    remedy = f"Name them all, in the order of their codes in training, with {how_to_name(name)}"
    # Rows tell neither all the categories nor their order.
    require(
        not samples.holds_words(column),
        f"{name!r} is text in the sample, but the model knows it only as numbers. {remedy}.",
    )
    if is_coded and isinstance(column.dtype, pd.CategoricalDtype):
        require(
            column.cat.categories.tolist() == list(range(len(column.cat.categories))),
            f"{name!r} has a category dtype in the sample, and the model does not say whether it "
            f"was trained on those values or on their codes. {remedy}. If it was trained on the "
            "values, give the sample that column as plain numbers.",
        )


def number_dtype(column: "pd.Series[Any] | None", hints: Hints) -> str:
    """Name the dtype of a column of numbers, given its `column` in the sample."""
    if column is not None and column.dtype.kind == "b":
        return "bool"
    if hints.input_dtype is not None:
        return hints.input_dtype
    return "float32" if column is not None and column.dtype == np.float32 else "float64"


def check_named(features: Sequence[Feature], columns: Ints, codes: Ints) -> None:
    """Refuse a list of names that lacks one for a code that a split uses."""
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
    cuts, end = draft.cuts.take(splits), n_categories[draft.feature[splits]]
    lowest_right = draft.lowest_right.copy()
    lowest_right[splits] ^= cuts.filtered(cuts.items < 0).lengths % 2 == 1
    cuts = cuts.filtered((cuts.items >= 0) & (cuts.items < end[cuts.owners]))
    codes = _uncancelled_edges(len(splits), cuts.owners, cuts.items.astype(np.int64))
    on_codes = Ragged(codes.lengths, codes.items.astype(np.float64))
    draft = replace(draft, cuts=draft.cuts.replaced(splits, on_codes), lowest_right=lowest_right)
    return with_unknown_as_missing(draft, n_categories) if unknown_is_missing else draft


def with_unknown_as_missing(draft: Draft, n_categories: Ints) -> Draft:
    """Send unknown categories where missing values go, in each column whose count is not 0."""
    splits = np.flatnonzero(np.isin(draft.feature, np.flatnonzero(n_categories)))
    cuts, last_code = draft.cuts.take(splits), n_categories[draft.feature[splits]] - 1.0
    cuts = cuts.filtered(cuts.items < last_code[cuts.owners])
    last_goes_right = draft.lowest_right[splits] ^ (cuts.lengths % 2 == 1)
    changes_side = last_goes_right != draft.missing_right[splits]
    cuts = Ragged.chain([cuts, Ragged.where(changes_side, last_code)])
    return replace(draft, cuts=draft.cuts.replaced(splits, cuts))


def _uncancelled_edges(n_lists: int, owners: Ints, edges: Ints) -> Ragged:
    """Sort each owner's edges. Two in one place change the side twice, and so cancel."""
    span = edges.max(initial=0) + 1
    keys, counts = np.unique(owners * span + edges, return_counts=True)
    owners, edges = np.divmod(keys[counts % 2 == 1], span)
    return Ragged(np.bincount(owners, minlength=n_lists), edges)
