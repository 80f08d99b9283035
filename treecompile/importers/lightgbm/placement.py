"""Finds the column of each list of category names, which LightGBM does not record.

The lists are in the order of their columns. A list cannot belong to a column in which training saw
a number that is not one of its codes. Beyond that there are only signs, so a list is refused
wherever a wrong column could go unnoticed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import listing, on_command_line, require
from treecompile.importers import samples
from treecompile.importers.boosters import check_consistent
from treecompile.importers.category_codes import Vocabularies, are_same_names, how_to_name
from treecompile.importers.hints import Hints
from treecompile.importers.lightgbm.document import Document
from treecompile.ir import Label, limits
from treecompile.ir.arrays import Bools, Floats


@dataclass(frozen=True)
class _Evidence:
    """What speaks for each column as the owner of one list."""

    vocabulary: tuple[Label, ...]
    highest_code: Floats  # that training saw
    is_coded: Bools  # it is split by sets, as unordered categories are by default
    is_marked: Bools  # the user says that it holds categories, by a list or in the sample
    has_other_values: Bools  # the sample has plain numbers there that are not in the list

    @property
    def is_text(self) -> bool:
        return all(isinstance(name, str) for name in self.vocabulary)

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

    def is_usual(self, owner: int) -> bool:
        """Tell whether the list is where LightGBM's defaults put it, with no harm if it is not.

        In the wrong column, text is refused at the first row, and 0, 1, 2 change no answer.
        """
        are_codes = self.vocabulary == tuple(range(len(self.vocabulary)))
        return bool(self.is_coded[owner]) and (self.is_text or are_codes)

    def alternatives(self, owner: int) -> Bools:
        """Mark the columns that the list could belong to, if `owner` scores best."""
        if self.is_marked[owner]:
            return np.arange(len(self.is_marked)) == owner
        if self.has_other_values[owner]:
            return self.is_possible
        return self.is_possible & ~self.has_other_values

    def rivals(self, owner: int) -> Bools:
        """Mark those of the alternatives that leave too much doubt."""
        if self.is_usual(owner):
            return np.zeros_like(self.is_coded)
        # A flag or a constant would have to be an ordered category with most of its names unused.
        # Numbers would pass in the wrong column unnoticed, so for them the sample must agree.
        is_unlikely = (self.highest_code <= 1) & (self.is_text | self.has_other_values)
        return self.alternatives(owner) & ~is_unlikely


@dataclass(frozen=True)
class Placement:
    vocabularies: Vocabularies
    assumptions: list[str]


def place_vocabularies(document: Document, names: Sequence[str], hints: Hints) -> Placement:
    """Give each of the model's lists to its column, or refuse if that is in doubt."""
    if not document.vocabularies:
        return Placement({}, [])
    check_consistent(len(document.vocabularies) <= len(names), "category names")
    limits.PLACINGS.check(len(document.vocabularies) * len(names))
    evidence = _evidence(document, names, hints)
    totals = _best_totals(np.array([each.scores for each in evidence]))
    check_consistent(totals.max() > -np.inf, "category names")
    is_best = totals == totals.max()
    owners = is_best.argmax(axis=1).tolist()
    # Any other placement lets some list move on its own, between the columns of its neighbours.
    bounds, inferred = [-1, *owners, len(names)], []
    for index, (each, owner) in enumerate(zip(evidence, owners, strict=True)):
        between = slice(bounds[index] + 1, bounds[index + 2])
        candidates = is_best[index].copy()
        candidates[between] |= each.rivals(owner)[between]
        _require_settled(each.vocabulary, list(compress(names, candidates)))
        if each.alternatives(owner)[between].sum() > 1 and not each.is_usual(owner):
            inferred.append(names[owner])
    sentence = (
        "LightGBM does not record which columns its lists of categories belong to, so those of "
        f"{listing(inferred)} were placed by the codes that training saw."
    )
    vocabularies = dict(zip(owners, document.vocabularies, strict=True))
    return Placement(vocabularies, [sentence] if inferred else [])


def _require_settled(vocabulary: tuple[Label, ...], candidates: list[str]) -> None:
    by_sample = (
        "" if on_command_line() else ", or give sample= a few rows with their training dtypes"
    )
    require(
        len(candidates) == 1,
        f"LightGBM does not record which column has the categories {listing(vocabulary)}: it may "
        f"be {listing(candidates)}. Name the column with {how_to_name('COLUMN', vocabulary)}"
        f"{by_sample}.",
    )


def _evidence(document: Document, names: Sequence[str], hints: Hints) -> list[_Evidence]:
    highest_code = np.array([_highest_code(info) for info in document.feature_infos])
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


def _highest_code(info: str) -> float:
    """Find the highest code that training saw in a column, or infinity if it saw other numbers."""
    if info == "none":
        return -1
    values = [float(value) for value in info.strip("[]").split(":")]
    lowest = 0 if info.startswith("[") else -1  # a list of codes has -1 for missing
    return max(values) if all(v.is_integer() and v >= lowest for v in values) else np.inf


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
