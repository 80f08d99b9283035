"""Names for the columns, and for the categories that the model holds only as hashes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from treecompile.errors import listing, option, require
from treecompile.importers import assumptions, samples
from treecompile.importers.catboost.columns import CategoryColumn, Column
from treecompile.importers.catboost.hashing import category_hash
from treecompile.importers.category_codes import how_to_name
from treecompile.importers.hints import Hints
from treecompile.ir import Feature, Label
from treecompile.ir.labels import plain_labels
from treecompile.ir.storage import Json

_PLAIN_INTEGER = re.compile("0|-?[1-9][0-9]{0,14}")
# What pandas makes of gaps and booleans in `astype(str)`, and a file's reader undoes.
_LOST_SPELLINGS = ("", "nan", "None", "<NA>", "NA", "True", "False", "true", "false")


@dataclass(frozen=True)
class NamedColumns:
    features: tuple[Feature, ...]
    positional: bool  # their names had to be made up
    assumptions: tuple[str, ...]


@dataclass(frozen=True)
class _Findings:
    """The names that were found for one category column."""

    name: str
    column: CategoryColumn
    sampled: tuple[Label, ...]  # the distinct values of the sample
    texts: dict[int, str]  # by hash: those that belong to the column, as CatBoost spells them

    @property
    def is_digits(self) -> bool:
        return all(map(_PLAIN_INTEGER.fullmatch, self.texts.values()))

    @property
    def may_have_others(self) -> bool:
        """Tell whether training may have seen categories of which the model holds no hash."""
        return not self.column.is_counted


def name_columns(columns: Sequence[Column], info: Json, hints: Hints) -> NamedColumns:
    """Make a feature of each column, with names from the user, the sample or the file."""
    own = [column.name or str(place) for place, column in enumerate(columns)]
    own_names = None if own == [str(place) for place in range(len(own))] else own
    names, positional = hints.names(own_names, len(own))
    saved = {category_hash(e["value"]): e["value"] for e in info.get("cat_features_hash") or []}
    found = {
        place: _findings(name, column, _sampled(hints, names, own, place), saved)
        for place, (name, column) in enumerate(zip(names, columns, strict=True))
        if isinstance(column, CategoryColumn)
    }
    texts = _columns_with_stray_text(list(found.values()), saved, hints)
    features = tuple(
        _category_feature(found[place], name in texts, hints)
        if place in found
        else _number_feature(name, hints)
        for place, name in enumerate(names)
    )
    assumed = assumptions.about_names(own_names, positional, hints)
    assumed += _about_categories([(features[place], each) for place, each in found.items()], hints)
    features = tuple(replace(feature, sparse_absent="zero") for feature in features)
    return NamedColumns(features, positional, tuple(assumed))


def _number_feature(name: str, hints: Hints) -> Feature:
    require(
        name not in hints.categories,
        f"Categories were given for {name!r}, which this model takes as a number.",
    )
    return Feature(name, dtype=hints.input_dtype or "float64")


def _sampled(hints: Hints, names: Sequence[str], own: Sequence[str], place: int) -> list[Any]:
    """List the distinct values of one column of the sample, which is found by either name."""
    sample = hints.sample
    if sample is None or names[place] in hints.categories:
        return []
    if not isinstance(sample, pd.DataFrame) or sample.columns.equals(pd.RangeIndex(len(names))):
        require(sample.shape[1] == len(names), f"The sample has no column {names[place]!r}.")
        sample = pd.DataFrame(sample.toarray() if samples.is_sparse(sample) else sample)
        return sample.iloc[:, place].dropna().unique().tolist()
    columns = samples.columns_named(sample, [names[place], own[place]])
    require(columns, f"The sample has no column {names[place]!r}.")
    return columns[min(columns)].dropna().unique().tolist()


def _as_categories(values: Sequence[Any], name: str) -> tuple[Label, ...]:
    plain = [int(v) if isinstance(v, float) and v.is_integer() else v for v in plain_labels(values)]
    strays = [value for value in plain if not isinstance(value, str | int)]
    require(
        not strays,
        f"CatBoost's categories are text or whole numbers, but {name!r} has {listing(strays)}.",
    )
    return tuple(plain)


def _findings(
    name: str, column: CategoryColumn, values: Sequence[Any], saved: dict[int, str]
) -> _Findings:
    """Match names with the column's hashes. A name is settled by its hash, whoever proposed it."""
    sampled = _as_categories(values, name)
    spelled = [str(int(value) if isinstance(value, bool) else value) for value in sampled]
    texts = {category_hash(text): text for text in spelled}
    if column.is_counted:
        texts = {key: text for key, text in texts.items() if key in column.seen}
    if not column.seen <= texts.keys():
        respelled = [f"{value}.0" for value in sampled if not isinstance(value, str)]
        others = {category_hash(text): text for text in (*_LOST_SPELLINGS, *respelled)} | saved
        texts |= {key: others[key] for key in column.seen if key in others}
    return _Findings(name, column, sampled, texts)


def _columns_with_stray_text(
    found: Sequence[_Findings], saved: dict[int, str], hints: Hints
) -> set[str]:
    """Name the column that is text, though the model tests it only for digits, as in 0, 1, 2, 3+.

    A file lists the names of all its columns together, so text that no column tests is the sign.
    """
    claimed = {key for each in found for key in each.texts}
    strays = [
        t for key, t in saved.items() if key not in claimed and not _PLAIN_INTEGER.fullmatch(t)
    ]
    owners = [each for each in found if each.may_have_others]
    if not strays or hints.sample is not None or not all(e.texts and e.is_digits for e in owners):
        return set()
    unsettled = [each.name for each in owners if each.name not in hints.categories]
    require(
        len(owners) == 1 or not unsettled,
        f"The file does not say which of {listing(unsettled)} holds text such as "
        f"{strays[0]!r}, and which holds numbers. Give a few rows as {option('sample')}.",
    )
    return set(unsettled)


def _category_feature(found: _Findings, is_text: bool, hints: Hints) -> Feature:
    name, column = found.name, found.column
    if name in hints.categories:
        categories = _as_categories(hints.categories[name], name)
    else:
        categories = _typed(found, is_text)
        require(
            hints.unknown != "error" or found.sampled or not found.may_have_others,
            f"{option('unknown', 'error')} needs every category of {name!r}, and CatBoost keeps "
            f"only some. Give the training data as {option('sample')}.",
        )
    named = set(map(category_hash, categories))
    require(
        not column.told_apart or named & column.seen or found.sampled,
        f"CatBoost keeps only hashes of categories, and names are lacking for all "
        f"{len(column.told_apart):,} that it tells apart in {name!r}. Give the training data as "
        f"{option('sample')}, list them with {how_to_name(name)}, or save the model with "
        "save_model(path, format='json', pool=training_pool).",
    )
    # A category without a name would pass for an unseen one, and go the wrong way.
    is_partial = not column.told_apart <= named
    return Feature(name, "category", categories, refuses_missing=True, refuses_unknown=is_partial)


def _typed(found: _Findings, is_text: bool) -> tuple[Label, ...]:
    """Order the names, and give them the type that the user's rows will have."""
    sampled = found.sampled
    texts = set(found.texts.values())
    if not found.column.told_apart <= found.texts.keys():  # no other text will get an answer
        texts |= {str(int(value) if isinstance(value, bool) else value) for value in sampled}
    if sampled and all(isinstance(value, bool) for value in sampled) and texts <= {"0", "1"}:
        return False, True
    # A column that no tree reads still needs one category, to show its type.
    ordered = sorted(texts) or [min(map(str, sampled), default="")]
    # Categories that go the same way stand together, so that splits need few cuts.
    passes = found.column.passes([category_hash(text) for text in ordered])
    ordered = [text for _, text in sorted(zip(map(bytes, passes.T[:-1]), ordered, strict=True))]
    is_text = is_text or any(isinstance(value, str) for value in sampled)
    are_numbers = not is_text and all(map(_PLAIN_INTEGER.fullmatch, ordered))
    return tuple(map(int, ordered)) if are_numbers else tuple(ordered)


def _about_categories(pairs: Sequence[tuple[Feature, _Findings]], hints: Hints) -> list[str]:
    """Say which columns were taken for numbers, and which lack some names."""
    sentences = []
    if numbers := [
        feature.name
        for feature, found in pairs
        if not (feature.is_text or found.sampled or feature.name in hints.categories)
    ]:
        sentences.append(
            f"The categories of {listing(numbers)} are digits, and are taken for numbers, not text."
        )
    if partial := [feature.name for feature, _ in pairs if feature.refuses_unknown]:
        sentences.append(
            f"Only some of the categories that CatBoost knows in {listing(partial)} were named, so "
            "a row with any other value there gets no answer."
        )
    return sentences
