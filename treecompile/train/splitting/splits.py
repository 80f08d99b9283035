"""Splits while trees grow, in terms of ranks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from treecompile.ir import Ragged
from treecompile.ir.arrays import Bools, Floats, Ints
from treecompile.ir.runs import where_true
from treecompile.train.data.ranks import Ranks
from treecompile.train.histograms.level import RankedSamples
from treecompile.train.histograms.tally import is_among


@dataclass(frozen=True, eq=False)
class Splits:
    """Splits of several nodes. Each puts the ranks of its node in an order, and cuts that once."""

    node: Ints
    column: Ints
    score: Floats
    n_left: Ints  # ranks before the cut
    last_left: Ints  # the rank just before the cut
    first_right: Ints  # and just after it
    ends_with_missing: Bools
    n_categories: Ints  # that a split by set has ordered; 0 where ranks simply ascend
    category_order: Ints  # those categories, split after split

    def __len__(self) -> int:
        return len(self.node)

    @cached_property
    def categories(self) -> Ragged:
        return Ragged(self.n_categories, self.category_order)

    @staticmethod
    def none() -> Splits:
        ints = np.empty(0, np.int64)
        return Splits(ints, ints, np.empty(0), ints, ints, ints, np.empty(0, bool), ints, ints)

    @staticmethod
    def of_orders(node: Ints, column: Ints, orders: Ragged, n_left: Ints, ranks: Ranks) -> Splits:
        """Describe splits by the ranks of each node in order, of which `n_left` go left."""
        cuts, by_set = orders.runs.firsts + n_left, ranks.splits_by_set[column]
        categories = orders.filtered(by_set[orders.owners])
        return Splits(
            node=node,
            column=column,
            score=np.zeros(len(node)),
            n_left=n_left,
            last_left=orders.items[cuts - 1],
            first_right=orders.items[cuts],
            ends_with_missing=orders.items[orders.runs.lasts] == ranks.missing_rank[column],
            n_categories=categories.lengths,
            category_order=categories.items,
        )

    @staticmethod
    def join(parts: Sequence[Splits]) -> Splits:
        parts = [part for part in parts if len(part)]
        if len(parts) <= 1:
            return parts[0] if parts else Splits.none()
        return Splits(*(np.concatenate([getattr(p, name) for p in parts]) for name in _FIELDS))

    def take(self, chosen: Ints) -> Splits:
        arrays = {name: getattr(self, name)[chosen] for name in _FIELDS if name != "category_order"}
        categories = (
            self.categories.take(chosen).items if self.category_order.size else self.category_order
        )
        return Splits(**arrays, category_order=categories)

    def category_goes_right(self) -> Bools:
        """Mark the items of `categories` that go right."""
        return self.categories.places >= self.n_left[self.categories.owners]

    def goes_right(self, ranks: Ranks, ranked: RankedSamples) -> Bools:
        """Mark the samples that go right, given their ranks in the column of their node's split."""
        right = ranked.ranks > ranked.runs.spread(self.last_left.astype(ranked.ranks.dtype))
        by_set = ranks.splits_by_set[self.column]
        if by_set.any():
            n_keys = np.where(by_set, ranks.missing_rank[self.column] + 1, 0)
            first_key = n_keys.cumsum() - n_keys
            members = first_key[self.categories.owners] + self.categories.items
            runs, samples = ranked.runs.select(where_true(by_set))
            keys = runs.spread(first_key[by_set]) + ranked.ranks.take(samples)
            right[samples] = is_among(keys, members[self.category_goes_right()], n_keys.sum())
        return right


_FIELDS = [field.name for field in fields(Splits)]
