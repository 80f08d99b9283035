"""Finds the column of each list of category names, which LightGBM does not record.

The lists are in the order of their columns. A list cannot belong to a column in which training saw
a number that is not one of its codes. Beyond that there are only signs. Where they are clear, the
list is placed, and all its possible columns refuse the values that would show the choice wrong.
Where they are not, or a wrong column could go unnoticed even so, the model is refused.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import listing, on_command_line, option, require
from treecompile.importers import samples
from treecompile.importers.boosters import check_consistent
from treecompile.importers.category_codes import Vocabularies, are_same_names, how_to_name
from treecompile.importers.hints import Hints
from treecompile.importers.lightgbm.document import Document
from treecompile.ir import Feature, Label, limits
from treecompile.ir.arrays import Bools, Floats
from treecompile.ir.cell_words import spells_a_number
from treecompile.ir.feature import FINITE


@dataclass(frozen=True)
class _Evidence:
    """What speaks for each column as the owner of one list."""

    vocabulary: tuple[Label, ...]
    highest_code: Floats  # that training saw
    is_coded: Bools  # it is split by sets, as unordered categories are by default
    is_marked: Bools  # the user says that it holds categories, by a list or in the sample
    has_other_values: Bools  # the sample has plain numbers there that are not in the list

    @cached_property
    def is_words(self) -> bool:
        """Whether most names are words, which a column of numbers refuses in every target."""
        return 2 * sum(map(_is_word, self.vocabulary)) > len(self.vocabulary)

    @cached_property
    def is_codes(self) -> bool:
        """Whether each name is its own code, so that only unseen values tell the columns apart."""
        return self.vocabulary == tuple(range(len(self.vocabulary)))

    @property
    def is_possible(self) -> Bools:
        return self.highest_code < len(self.vocabulary)

    @property
    def scores(self) -> Floats:
        """Score each column. What the user says outweighs the signs in the model."""
        weight = 4 * len(self.is_coded)  # more than the signs of all lists together
        has_every_code = self.highest_code == len(self.vocabulary) - 1
        signs = np.sum([has_every_code, self.is_coded], axis=0)
        said = np.select([self.is_marked, self.has_other_values], [weight, -weight])
        return np.where(self.is_possible, signs + said, -np.inf)

    def alternatives(self, owner: int) -> Bools:
        """Mark the columns that the list could belong to, if `owner` scores best."""
        if self.is_marked[owner]:
            return self._only(owner)
        if self.has_other_values[owner]:
            return self.is_possible
        return self.is_possible & ~self.has_other_values

    def rivals(self, owner: int) -> Bools:
        """Mark `owner`, and those of the alternatives that are likely or would pass unnoticed."""
        if self.is_words and self.is_coded[owner]:
            return self._only(owner)
        # A flag or a constant would have to be an ordered category with most of its names unused.
        # Numbers would pass in the wrong column unnoticed, so for them the sample must agree.
        is_unlikely = (self.highest_code <= 1) & (self.is_words | self.has_other_values)
        return self._only(owner) | (self.alternatives(owner) & ~is_unlikely)

    def _only(self, column: int) -> Bools:
        return np.arange(len(self.is_coded)) == column


@dataclass(frozen=True)
class Placement:
    vocabularies: Vocabularies = field(default_factory=dict)
    # The columns that got no list, each with the lists that it may own after all.
    doubts: Mapping[int, list[_Evidence]] = field(default_factory=dict)
    inferred: Sequence[int] = ()  # the columns whose list may belong to another
    assumptions: tuple[str, ...] = ()

    def guarded(self, column: int, feature: Feature, is_used: bool) -> Feature:
        """Make a column refuse the values that would show a list to be in the wrong place."""
        if column in self.inferred and feature.is_text:
            return replace(feature, may_be_numbers=True)
        lists = [] if feature.is_category else self.doubts.get(column, [])
        sizes = [len(each.vocabulary) for each in lists if each.is_codes]
        # A number outside a list would be missing. A split by sets treats it so in any case.
        if sizes and is_used and not feature.takes_codes:
            note = "it may have had a category dtype in training"
            return replace(feature, limits=(0.0, min(sizes) - 1.0), note=note)
        # A limit makes code read even a column that no tree does, and so meet the words.
        if not is_used and any(each.is_words for each in lists):
            return replace(feature, limits=FINITE)
        return feature


def place_vocabularies(document: Document, names: Sequence[str], hints: Hints) -> Placement:
    """Give each of the model's lists to its column, or refuse if that is in doubt."""
    if not document.vocabularies:
        return Placement()
    check_consistent(len(document.vocabularies) <= len(names), "category names")
    limits.PLACINGS.check(len(document.vocabularies) * len(names))
    evidence = _evidence(document, names, hints)
    totals = _best_totals(np.array([each.scores for each in evidence]))
    check_consistent(totals.max() > -np.inf, "category names")
    is_best = totals == totals.max()
    owners = is_best.argmax(axis=1).tolist()
    placed = list(zip(evidence, owners, strict=True))

    rivals = _in_order([each.rivals(owner) for each, owner in placed])
    for (each, owner), best, rival in zip(placed, is_best, rivals, strict=True):
        is_guarded = each.is_codes and each.is_coded[owner]
        candidates = best if is_guarded else best | rival
        _require_settled(each.vocabulary, list(compress(names, candidates)))

    possible = _in_order([each.alternatives(owner) for each, owner in placed])
    inferred = list(compress(owners, possible.sum(axis=1) > 1))
    sentence = (
        "LightGBM does not record which columns its lists of categories belong to, so those of "
        f"{listing(names[at] for at in inferred)} were placed by the codes that training saw."
    )
    possible[:, owners] = False
    doubts = {column: list(compress(evidence, lists)) for column, lists in enumerate(possible.T)}
    vocabularies = dict(zip(owners, document.vocabularies, strict=True))
    return Placement(vocabularies, doubts, inferred, (sentence,) if inferred else ())


def _require_settled(vocabulary: tuple[Label, ...], candidates: list[str]) -> None:
    by_sample = "its training table" if on_command_line() else "rows with their training dtypes"
    require(
        len(candidates) == 1,
        f"LightGBM does not record which column has the categories {listing(vocabulary)}: it may "
        f"be {listing(candidates)}. Name the column with {how_to_name('COLUMN', vocabulary)}, "
        f"or give {option('sample')} {by_sample}.",
    )


def _evidence(document: Document, names: Sequence[str], hints: Hints) -> list[_Evidence]:
    highest_code = _highest_codes(document)
    is_coded = np.isin(np.arange(len(names)), list(document.coded))
    holds_categories, numbers = np.zeros(len(names), bool), {}
    for index, column in samples.columns_named(hints.sample, names).items():
        if _holds_categories(column):
            holds_categories[index] = True
        elif highest_code[index] < np.inf:
            numbers[index] = set(samples.distinct_values(column))
    given = {index: hints.categories[n] for index, n in enumerate(names) if n in hints.categories}
    evidence = []
    for vocabulary in document.vocabularies:
        is_marked, has_other_values = holds_categories.copy(), np.zeros(len(names), bool)
        for index, categories in given.items():
            is_marked[index] = are_same_names(categories, vocabulary)
        # A file's reader makes numbers of names that are digits.
        known = {*vocabulary, *pd.to_numeric(pd.Series(vocabulary, dtype=object), errors="coerce")}
        for index, values in numbers.items():
            has_other_values[index] = not values <= known
        evidence.append(_Evidence(vocabulary, highest_code, is_coded, is_marked, has_other_values))
    return evidence


def _holds_categories(column: "pd.Series[Any]") -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) or samples.holds_words(column)


def _is_word(name: Label) -> bool:
    return isinstance(name, str) and not spells_a_number(name)


def _highest_codes(document: Document) -> Floats:
    """Find the highest code that training saw in each column, or infinity if it saw other numbers.

    A threshold lies halfway between two values, so among codes it is a multiple of a half.
    """
    highest = np.array([_highest_code(info) for info in document.feature_infos], np.float64)
    halves = 2 * document.thresholds.items
    highest[document.split_columns.items[~np.isclose(halves, halves.round())]] = np.inf
    return highest


def _highest_code(info: str) -> float:
    if info == "none":
        return -1
    values = [float(value) for value in info.strip("[]").split(":")]
    lowest = 0 if info.startswith("[") else -1  # a list of codes has -1 for missing
    return max(values) if all(v.is_integer() and v >= lowest for v in values) else np.inf


def _in_order(allowed: Sequence[Bools]) -> Bools:
    """Keep those of each list's columns that leave room for the lists before and after it."""
    return _best_totals(np.where(allowed, 0.0, -np.inf)) == 0


def _best_totals(scores: Floats) -> Floats:
    """Find the best total score of all the lists, when each one goes to each column."""
    before, after = _running_totals(scores), _running_totals(scores[::-1, ::-1])[::-1, ::-1]
    return before + after - np.where(np.isfinite(scores), scores, 0)


def _running_totals(scores: Floats) -> Floats:
    """Find the best total for the lists up to each one, when that one goes to each column."""
    totals = scores.copy()
    for row in range(1, len(scores)):
        totals[row] += np.append(-np.inf, np.maximum.accumulate(totals[row - 1])[:-1])
    return totals
