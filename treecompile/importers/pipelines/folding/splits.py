"""Rewrites the splits on one transformed column as splits on its anchor."""

from dataclasses import dataclass

import numpy as np

from treecompile.importers.pipelines.folding.curves import Curves
from treecompile.importers.pipelines.terms.formulas import above
from treecompile.importers.pipelines.terms.term import Term
from treecompile.ir import Forest, Ragged, cuts_from_sides, limits
from treecompile.ir.arrays import Array, Bools, Floats, Ints, distinct_rows
from treecompile.ir.doubles import LARGEST


@dataclass(frozen=True)
class Folded:
    """The fields of a Draft, for the given splits."""

    splits: Ints
    cuts: Ragged
    lowest_right: Bools
    missing_right: Bools

    def equals(self, other: "Folded") -> bool:
        return all(map(np.array_equal, self._arrays, other._arrays))

    @property
    def _arrays(self) -> list[Array]:
        return [self.cuts.lengths, self.cuts.items, self.lowest_right, self.missing_right]


def on_categories(forest: Forest, splits: Ints, values: Floats) -> Folded:
    """Fold splits on a column that has these values: for each category, an unknown and missing."""
    ranks = np.searchsorted(np.unique(values), forest.cuts.take(splits).items, side="right")
    examples, position = _distinct(forest, splits, ranks)
    limits.PAIRINGS.check(len(examples) * len(values))
    sides = np.array([forest.goes_right(np.full(len(values), each), values) for each in examples])
    cuts, lowest_right = cuts_from_sides(sides[:, :-1])
    limits.CUTS.check(cuts.lengths[position].sum())
    return Folded(splits, cuts.take(position), lowest_right[position], sides[position, -1])


def on_numbers(
    forest: Forest, splits: Ints, curves: Curves, term: Term, span: tuple[float, float]
) -> Folded:
    """Find every place in `span` where a split might change sides, and keep those where it does."""
    examples, position = _distinct(forest, splits, forest.cuts.take(splits).items)
    cuts, shared = forest.cuts.take(examples), _within(curves.edges(term), span)
    own = curves.crossings(term, cuts.items, shared, span)
    if (reversals := curves.reversals(term, own.items)).size:
        shared = np.union1d(shared, _within(reversals, span))
        own = curves.crossings(term, cuts.items, shared, span)
    owners = np.append(cuts.owners[own.owners], np.repeat(np.arange(len(examples)), len(shared)))
    places = np.append(own.items, np.tile(shared, len(examples)))
    order = np.lexsort((places, owners))
    candidates = Ragged(np.bincount(owners, minlength=len(examples)), places[order])

    values = curves.at(term, np.append(above(candidates.items), [max(span[0], -LARGEST), np.nan]))
    lowest_right, missing_right = (
        forest.goes_right(examples, np.full(len(examples), value)) for value in values[-2:]
    )
    after = forest.goes_right(examples[candidates.owners], values[:-2])
    before = np.where(candidates.places == 0, lowest_right[candidates.owners], np.roll(after, 1))
    cuts = candidates.filtered(before != after).take(position)
    return Folded(splits, cuts, lowest_right[position], missing_right[position])


def telling_values(folded: Folded, dtype: type) -> tuple[Ints, Floats]:
    """Pair splits with values of this dtype that test them: beside each cut, far, and missing."""
    cuts = folded.cuts.items
    nearest: Array = cuts.astype(dtype)
    under = np.where(nearest > cuts, np.nextafter(nearest, -np.inf), nearest)
    owners = folded.splits[folded.cuts.owners]
    # A step that caps a column gives all values past the cap one result, which no cut may show.
    for_all = np.array([np.nan, -(2.0**60), 2.0**60])
    return (
        np.concatenate([owners, owners, np.tile(folded.splits, len(for_all))]),
        np.concatenate([under, np.nextafter(under, np.inf), for_all.repeat(len(folded.splits))]),
    )


def _within(cuts: Floats, span: tuple[float, float]) -> Floats:
    return cuts[(cuts >= span[0]) & (cuts < span[1])]


def _distinct(forest: Forest, splits: Ints, cut_keys: Array) -> tuple[Ints, Ints]:
    """Find one example of each kind of split, and each split's position among the examples."""
    cuts = Ragged(forest.cuts.lengths[splits], cut_keys)
    table = np.full((len(splits), cuts.lengths.max() + 1), np.inf)
    table[cuts.owners, cuts.places] = cuts.items
    table[:, -1] = forest.missing_right[splits]
    rows, position = distinct_rows(table)
    examples = np.empty(len(rows), np.int64)
    examples[position] = splits
    return examples, position
