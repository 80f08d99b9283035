"""Combinations of columns, and the rows that the keys of their tables stand for.

By default CatBoost counts labels for several category columns together, along with the outcomes
of some tests. Its tables are keyed by one hash of all those parts. Generated code looks rows up by
their codes instead, so each key is traced back to its parts here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from treecompile.errors import TreecompileError, require
from treecompile.importers.boosters import check_known
from treecompile.importers.catboost.hashing import divided, key_factors
from treecompile.ir import Ragged, limits
from treecompile.ir.arrays import Array, Ints
from treecompile.ir.storage import Json

_HASH_RANGE = 2**32


@dataclass(frozen=True)
class Combination:
    """The parts of a key, in order. Each names its column by its place among the inputs."""

    categories: tuple[int, ...]  # each gives its hash
    borders: tuple[tuple[int, float], ...]  # each gives 1 if the number exceeds the border
    values: tuple[tuple[int, int], ...]  # each gives 1 if the category has this hash

    @property
    def n_tests(self) -> int:
        return len(self.borders) + len(self.values)

    @property
    def n_parts(self) -> int:
        return len(self.categories) + self.n_tests


@dataclass(frozen=True)
class Table:
    """Those keys of a combination whose categories all have names."""

    keys: Array  # in ascending order
    parts: Ints  # a row for each key, with its hashes and then its bits
    is_complete: bool  # no key was left out


def read_combination(
    statistic: Json, number_places: Sequence[int], category_places: Sequence[int]
) -> Combination:
    """Read what a statistic is of. CatBoost numbers each kind of column on its own."""
    numbers, categoricals = dict(enumerate(number_places)), dict(enumerate(category_places))
    categories, borders, values = [], [], []
    for part in statistic["elements"]:
        check_known(part, "combination_element cat_feature_index float_feature_index border value")
        match part["combination_element"]:
            case "cat_feature_value":
                categories.append(categoricals[part["cat_feature_index"]])
            case "float_feature":
                borders.append((numbers[part["float_feature_index"]], float(part["border"])))
            case "cat_feature_exact_value":
                values.append((categoricals[part["cat_feature_index"]], int(part["value"])))
            case other:
                raise TreecompileError(f"Statistics that combine a {other!r} are not supported.")
    require(len(set(categories)) == len(categories) > 0, "a statistic lacks or repeats a column")
    return Combination(tuple(categories), tuple(borders), tuple(values))


def trace_keys(
    keys: Mapping[Combination, Array], named: Mapping[int, Ints], counts_every_category: bool
) -> dict[Combination, Table]:
    """Find the parts of each combination's keys. `named` has the hashes with names, by column."""
    tables: dict[Combination, Table] = {}
    # Which categories occurred together, for the sets of columns that have been traced.
    together: dict[tuple[int, ...], Ints] = {}
    for combination in sorted(keys, key=lambda each: len(each.categories)):
        table = _traced(combination, keys[combination], named, together)
        tables[combination] = table
        if counts_every_category and combination.categories not in together:
            hashes = table.parts[:, : len(combination.categories)]
            together[combination.categories] = np.unique(hashes, axis=0)
    return tables


def _traced(
    combination: Combination,
    keys: Array,
    named: Mapping[int, Ints],
    together: Mapping[tuple[int, ...], Ints],
) -> Table:
    """Try every value of all the parts but one column, and solve each key for that column.

    Divided by that column's factor, a key is the sum for the other parts plus a 32-bit hash. So
    the sum lies close to it, where a search finds it.
    """
    columns, factors = combination.categories, key_factors(combination.n_parts)
    solved = min(
        range(len(columns)), key=lambda at: _n_tries(_without(columns, at), named, together)
    )
    others = _without(columns, solved)
    limits.COMBINATIONS.check(_n_tries(others, named, together) * 2**combination.n_tests)
    lists = [together[others]] if others in together else [named[at][:, None] for at in others]
    tries = _product([*lists, *[np.array([[0], [1]])] * combination.n_tests])
    other_factors = np.array(_without(factors, solved), np.uint64)
    sums = divided((tries.astype(np.uint64) * other_factors).sum(axis=1), factors[solved])
    targets = divided(keys, factors[solved])

    key_of, try_of = _close_pairs(targets, sums)
    hashes = (targets[key_of] - sums[try_of]).astype(np.int64)
    is_named = np.isin(hashes, named[columns[solved]])
    key_of, try_of, hashes = key_of[is_named], try_of[is_named], hashes[is_named]
    parts = np.insert(tries[try_of], solved, hashes, axis=1)
    return Table(keys[key_of], parts, is_complete=len(np.unique(key_of)) == len(keys))


def _without(items: Sequence[int], place: int) -> tuple[int, ...]:
    return (*items[:place], *items[place + 1 :])


def _n_tries(
    columns: tuple[int, ...], named: Mapping[int, Ints], together: Mapping[tuple[int, ...], Ints]
) -> int:
    """Count the values to try for some columns: those seen together if known, and else all."""
    return len(together[columns]) if columns in together else prod(len(named[c]) for c in columns)


def _product(lists: Sequence[Ints]) -> Ints:
    """Join each row of each table with each row of every other."""
    picks = np.indices([len(rows) for rows in lists]).reshape(len(lists), -1)
    return np.hstack([rows[pick] for rows, pick in zip(lists, picks, strict=True)])


def _close_pairs(targets: Array, sums: Array) -> tuple[Ints, Ints]:
    """Pair each target with every sum that may be within a signed 32-bit hash of it."""
    # Such a sum shares its high half with one end of that range. This also holds across 2**64.
    high_halves = sums // np.uint64(_HASH_RANGE)
    order = np.argsort(high_halves)
    ordered, reach = high_halves[order], np.uint64(_HASH_RANGE // 2)
    ends = np.column_stack([targets - reach, targets + reach]).ravel() // np.uint64(_HASH_RANGE)
    first = ordered.searchsorted(ends, "left")
    counts = ordered.searchsorted(ends, "right") - first
    limits.COMBINATIONS.check(counts.sum())
    matches = Ragged(counts, np.repeat(first, counts))
    return matches.owners // 2, order[matches.items + matches.places]
