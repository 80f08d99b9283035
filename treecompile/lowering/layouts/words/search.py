"""The tables by which a value is ranked: a plain binary search among its column's cuts."""

from dataclasses import dataclass

import numpy as np

from treecompile.ir import Ragged
from treecompile.ir.arrays import Floats, Ints
from treecompile.lowering.layouts.ranked.ranks import Ranking


@dataclass(frozen=True)
class WordSearch:
    """Ranked feature i reads `columns[i]`, and its last rank is that of missing.

    Otherwise the rank is the count of its cuts below the value. Where a model tests categories,
    the search instead ends at a place among all the cuts, and `remap[place + i]` is the rank.
    """

    columns: Ints
    first_ranks: Ints  # and then the count of all ranks
    first_cuts: Ints  # and then the count of all cuts
    cuts: Floats  # finite, and never -0.0, so that the sign of `cut - x` compares the two
    remap: Ints | None


def lower_word_search(ranking: Ranking) -> WordSearch:
    features = ranking.features
    cuts = Ragged.of([each.search.cuts[np.isfinite(each.search.cuts)] for each in features])
    remap = None
    if any(each.remap.size for each in features):
        pairs = zip(features, cuts.lengths + 1, strict=True)
        remap = np.concatenate([f.remap[:n] if f.remap.size else np.arange(n) for f, n in pairs])
    return WordSearch(
        columns=np.array([each.feature for each in features]),
        first_ranks=np.append(0, np.cumsum(ranking.n_ranks)),
        first_cuts=cuts.starts,
        cuts=np.append(cuts.items + 0.0, 0),  # some languages dislike an empty array
        remap=remap,
    )
