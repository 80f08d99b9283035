"""The cuts of extra trees: one for each candidate, drawn and not searched for."""

import numpy as np

from treecompile.ir.arrays import Floats, Ints
from treecompile.train.histogram import Histogram
from treecompile.train.ranks import Ranks
from treecompile.train.seeds import Seeds, fractions, keyed


def random_order(histogram: Histogram, seeds: Seeds, features: Ints) -> Floats:
    """A score for each entry, by which to shuffle the categories."""
    candidate_seeds = histogram.candidates.spread(keyed(seeds, features))
    return fractions(keyed(candidate_seeds, histogram.ranks()))


def random_cuts(histogram: Histogram, seeds: Seeds, features: Ints, ranks: Ranks) -> Ints:
    """The last entry before each cut, which falls evenly between the node's extreme values."""
    lines, share = histogram.candidates, fractions(keyed(seeds, features))
    if ranks.splits_by_set[features[0]]:
        return lines.starts + (share * (lines.lengths - 1)).astype(np.int64)
    line_ranks = histogram.ranks()
    values = ranks.value(lines.spread(features), line_ranks)
    low, high = (
        np.nan_to_num(extreme.reduceat(values, lines.starts)) for extreme in (np.fmin, np.fmax)
    )
    is_left = (values <= lines.spread(low * (1 - share) + high * share)) | (line_ranks == 0)
    n_left = np.minimum(lines.sums(is_left.astype(np.int64)), lines.lengths - 1)
    return lines.starts + np.maximum(n_left - 1, 0)
