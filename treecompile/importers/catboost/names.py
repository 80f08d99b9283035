"""Finds the names of categories, which the model holds only as hashes.

A name is settled by its hash, whoever proposed it: the user, the sample or the file.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from treecompile.importers.catboost.columns import CategoryColumn, Columns
from treecompile.importers.catboost.combinations import Combination, Table, trace_keys
from treecompile.importers.catboost.hashing import as_text, category_hash
from treecompile.ir import Label
from treecompile.ir.arrays import Array
from treecompile.ir.cell_words import ALWAYS_MISSING, MISSING_WORDS

# What a file's reader takes for gaps and booleans, but a model may have been given as text.
_LOST_SPELLINGS = (
    *(
        f"{space}{word}"
        for word in (*ALWAYS_MISSING, *MISSING_WORDS, "None")
        for space in ("", " ")
    ),
    *("True", "False", "true", "false", "TRUE", "FALSE"),
)


@dataclass(frozen=True)
class Names:
    """What is known of the names in one category column."""

    column: CategoryColumn
    offered: tuple[Label, ...]  # the user's list, or the distinct values of the sample
    is_listed: bool  # the user gave a list, to which nothing is added
    hash_of: dict[str, int]  # by name, as CatBoost spells it
    is_partial: bool = False  # the model tells apart some category that has no name

    @property
    def hashes(self) -> set[int]:
        return set(self.hash_of.values())


def find_names(
    columns: Columns,
    offered: Mapping[int, tuple[Label, ...]],
    listed: Sequence[int],
    saved: Mapping[str, int],
) -> tuple[dict[int, Names], dict[Combination, Table]]:
    """Name the categories of each column that is `offered` values, and trace the combined keys.

    Columns go by their places. `saved` has the file's names, for all columns together.
    """
    proposed = {}
    for place, values in offered.items():
        column = columns.inputs[place]
        assert isinstance(column, CategoryColumn)
        proposed[place] = _proposed(column, values, place in listed, saved)
    hashes = {place: np.array(list(names.hashes), np.int64) for place, names in proposed.items()}
    tables = trace_keys(_keys(columns), hashes, columns.counts_every_category)
    doubtful = _behind_untraced_keys(tables, proposed)
    found = {p: _confirmed(p, names, tables, p in doubtful) for p, names in proposed.items()}
    return found, tables


def hashed(names: Iterable[Label]) -> dict[str, int]:
    return {as_text(name): category_hash(name) for name in names}


def _proposed(
    column: CategoryColumn, offered: tuple[Label, ...], is_listed: bool, saved: Mapping[str, int]
) -> Names:
    """Gather every name that may belong to a column."""
    if is_listed:
        return Names(column, offered, is_listed, hashed(offered))
    hash_of = {**hashed(offered), **saved}
    if not (column.is_counted and column.seen <= set(hash_of.values())):
        hash_of |= hashed([*_LOST_SPELLINGS, *chain.from_iterable(map(_respellings, offered))])
    if column.is_counted:
        hash_of = _among(hash_of, column.seen)
    return Names(column, offered, is_listed, hash_of)


def _respellings(value: Label) -> list[str]:
    """List other spellings in which training may have seen a value that was read from a file."""
    if isinstance(value, bool):
        return [str(value), str(value).lower(), str(value).upper()]
    if isinstance(value, str):
        return [text for text in (value.strip(), f" {value}") if text != value]
    return [f"{value}.0", f" {value}"]


def _among(hash_of: Mapping[str, int], hashes: set[int]) -> dict[str, int]:
    return {name: value for name, value in hash_of.items() if value in hashes}


def _keys(columns: Columns) -> dict[Combination, Array]:
    """Collect the keys of each combination, from all of its statistics."""
    lists: dict[Combination, list[Array]] = {}
    for column in columns.combined:
        lists.setdefault(column.combination, []).append(column.keys)
    return {combination: np.unique(np.concatenate(each)) for combination, each in lists.items()}


def _behind_untraced_keys(
    tables: Mapping[Combination, Table], proposed: Mapping[int, Names]
) -> set[int]:
    """List the columns whose lack of a name may be why some key was not traced."""
    fully_named = {
        place
        for place, names in proposed.items()
        if names.column.is_counted and names.column.seen <= names.hashes
    }
    doubtful: set[int] = set()
    for combination, table in tables.items():
        if not table.is_complete:
            columns = set(combination.categories)
            doubtful |= (columns - fully_named) or columns
    return doubtful


def _confirmed(
    place: int, proposed: Names, tables: Mapping[Combination, Table], is_doubtful: bool
) -> Names:
    """Keep the names that the model holds, and those of the user's that it may have seen."""
    column = proposed.column
    held, needed = set(column.seen), set(column.told_apart)
    for combination, table in tables.items():
        needed.update(value for owner, value in combination.values if owner == place)
        if place in combination.categories:
            held.update(table.parts[:, combination.categories.index(place)].tolist())
    hash_of = _among(proposed.hash_of, held | needed)
    is_partial = is_doubtful or not needed <= set(hash_of.values())
    if proposed.is_listed:
        hash_of = proposed.hash_of
    elif (is_partial and hash_of) or not column.is_counted:
        # These get the answer of an unseen category, unless they only respell a known one.
        unmatched = [v for v in proposed.offered if hash_of.keys().isdisjoint(_respellings(v))]
        hash_of |= hashed(unmatched)
    return replace(proposed, hash_of=hash_of, is_partial=is_partial)
