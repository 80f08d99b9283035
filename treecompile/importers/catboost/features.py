"""A feature for each input column, with its categories as text or as numbers."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from treecompile.errors import listing, option, require
from treecompile.importers import assumptions, samples
from treecompile.importers.catboost.columns import CategoryColumn, Columns
from treecompile.importers.catboost.combinations import Combination, Table
from treecompile.importers.catboost.hashing import as_text, category_hash
from treecompile.importers.catboost.names import Names, find_names, hashed
from treecompile.importers.category_codes import how_to_name, number_dtype
from treecompile.importers.hints import Hints
from treecompile.ir import Feature, Label
from treecompile.ir.labels import plain_labels
from treecompile.ir.storage import Json

_PLAIN_INTEGER = re.compile("0|-?[1-9][0-9]{0,14}")


@dataclass(frozen=True)
class NamedColumns:
    features: tuple[Feature, ...]
    positional: bool  # their names had to be made up
    assumptions: tuple[str, ...]
    tables: dict[Combination, Table]


def name_columns(columns: Columns, info: Json, hints: Hints) -> NamedColumns:
    """Make a feature of each input, with names from the user, the sample or the file."""
    own = [column.name or str(place) for place, column in enumerate(columns.inputs)]
    own_names = None if own == [str(place) for place in range(len(own))] else own
    names, positional = hints.names(own_names, len(own))
    saved = hashed(entry["value"] for entry in info.get("cat_features_hash") or [])
    offered = {
        place: _as_categories(_offered(hints, names, own, place), names[place])
        for place, column in enumerate(columns.inputs)
        if isinstance(column, CategoryColumn)
    }
    listed = [place for place in offered if names[place] in hints.categories]
    by_place, tables = find_names(columns, offered, listed, saved)
    found = {names[place]: each for place, each in by_place.items()}
    with_text = _columns_with_stray_text(found, saved) if hints.sample is None else []
    sampled = samples.columns_named(hints.sample, names)
    features = tuple(
        _category_feature(name, found[name], name in with_text, hints)
        if name in found
        else _number_feature(name, sampled.get(place), hints)
        for place, name in enumerate(names)
    )
    assumed = assumptions.about_names(own_names, positional, hints) + _assumed(features)
    return NamedColumns(features, positional, tuple(assumed), tables)


def _number_feature(name: str, sampled: "pd.Series[Any] | None", hints: Hints) -> Feature:
    require(
        name not in hints.categories,
        f"Categories were given for {name!r}, which this model takes as a number.",
    )
    return Feature(name, dtype=number_dtype(sampled, hints), sparse_absent="zero")


def _offered(hints: Hints, names: Sequence[str], own: Sequence[str], place: int) -> Sequence[Any]:
    """Give the user's list for a column, or else its distinct values in the sample."""
    sample = hints.sample
    if sample is None or names[place] in hints.categories:
        return hints.categories.get(names[place], ())
    absent = f"The sample has no column {names[place]!r}."
    if not isinstance(sample, pd.DataFrame) or sample.columns.equals(pd.RangeIndex(len(names))):
        require(sample.shape[1] == len(names), absent)
        sample = pd.DataFrame(sample.toarray() if samples.is_sparse(sample) else sample)
        return samples.distinct_values(sample.iloc[:, place])
    columns = samples.columns_named(sample, [names[place], own[place]])
    require(columns, absent)
    column, file = columns[min(columns)], hints.sample_file
    if file is not None and column.name in file.spellings and column.dtype.kind == "f":
        texts = samples.distinct_values(file.as_text(str(column.name)))
        if not _are_digits([text.removesuffix(".0") for text in texts]):  # such as 1.5 or 1e3
            return texts
    return samples.distinct_values(column)


def _as_categories(values: Sequence[Any], name: str) -> tuple[Label, ...]:
    plain = [int(v) if isinstance(v, float) and v.is_integer() else v for v in plain_labels(values)]
    strays = [value for value in plain if not isinstance(value, str | int)]
    require(
        not strays,
        f"CatBoost's categories are text or whole numbers, but {name!r} has {listing(strays)}.",
    )
    return tuple(plain)


def _are_digits(texts: Collection[str]) -> bool:
    return bool(texts) and all(map(_PLAIN_INTEGER.fullmatch, texts))


def _columns_with_stray_text(found: Mapping[str, Names], saved: Collection[str]) -> list[str]:
    """Name the column that is text, though the model tests it only for digits, as in 0, 1, 2, 3+.

    A file lists the names of all its columns together, so text that no column holds is the sign.
    """
    claimed = {text for names in found.values() for text in names.hash_of}
    strays = [text for text in saved if text not in claimed and not _PLAIN_INTEGER.fullmatch(text)]
    owners = {name: names for name, names in found.items() if not names.column.is_counted}
    if not strays or not all(_are_digits(names.hash_of) for names in owners.values()):
        return []
    unsettled = [name for name, names in owners.items() if not names.is_listed]
    require(
        len(unsettled) < 2,
        f"The file does not say which of {listing(unsettled)} holds text such as "
        f"{strays[0]!r}, and which holds numbers. Give a few rows as {option('sample')}.",
    )
    return unsettled


def _category_feature(name: str, names: Names, is_text: bool, hints: Hints) -> Feature:
    require(
        names.hash_of or not names.is_partial,
        f"CatBoost keeps only hashes of categories, and names are lacking for all of {name!r}. "
        f"Give the training data as {option('sample')}, list them with {how_to_name(name)}, or "
        "save the model with save_model(path, format='json', pool=training_pool).",
    )
    require(
        hints.unknown != "error" or names.offered or names.column.is_counted,
        f"{option('unknown', 'error')} needs every category of {name!r}, and CatBoost keeps "
        f"only some. Give the training data as {option('sample')}.",
    )
    categories = names.offered if names.is_listed else _typed(names, is_text)
    return Feature(
        name,
        "category",
        categories,
        may_be_text=not (names.offered or isinstance(categories[0], str)),
        refuses_missing=True,
        # A category without a name would pass for an unseen one, and go the wrong way.
        refuses_unknown=names.is_partial,
        sparse_absent="zero",
    )


def _typed(names: Names, is_text: bool) -> tuple[Label, ...]:
    """Order the names, and give them the type that the user's rows will have."""
    sampled, texts = names.offered, sorted(names.hash_of)
    are_booleans = bool(sampled) and all(isinstance(value, bool) for value in sampled)
    if are_booleans and set(texts) <= {"0", "1"}:
        return False, True
    # A column that no tree reads still needs one category, to show its type.
    texts = texts or [min(map(as_text, sampled), default="")]
    # Categories that go the same way stand together, so that splits need few cuts.
    passes = names.column.passes([category_hash(text) for text in texts])
    texts = [text for _, text in sorted(zip(map(bytes, passes.T[:-1]), texts, strict=True))]
    is_text = is_text or any(isinstance(value, str) for value in sampled)
    are_numbers = not is_text and _are_digits(texts)
    return tuple(map(int, texts)) if are_numbers else tuple(texts)


def _assumed(features: Sequence[Feature]) -> list[str]:
    """Say which columns were taken for numbers, and which lack some names."""
    sentences = []
    if numbers := [feature.name for feature in features if feature.may_be_text]:
        sentences.append(
            f"The categories of {listing(numbers)} are digits, and are taken for numbers. "
            "They may have been text, so one with a leading zero gets no answer."
        )
    if partial := [feature.name for feature in features if feature.refuses_unknown]:
        sentences.append(
            f"Only some of the categories that CatBoost knows in {listing(partial)} were named, so "
            "a row with any other value there gets no answer."
        )
    return sentences
