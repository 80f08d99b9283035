"""The cuts of extra trees: one for each candidate, drawn and not searched for."""

import numpy as np

from treecompile.ir.arrays import Floats, Ints
from treecompile.train.data.ranks import Ranks
from treecompile.train.histograms.histogram import Histogram
from treecompile.train.seeds import Seeds, fractions, keyed


def random_order(histogram: Histogram, seeds: Seeds, features: Ints) -> Floats:
    """A score for each entry, by which to shuffle the categories."""
    candidate_seeds = histogram.candidates.spread(keyed(seeds, features))
    return fractions(keyed(candidate_seeds, histogram.ranks()))


def random_cuts(histogram: Histogram, seeds: Seeds, features: Ints, ranks: Ranks) -> Ints:
    """The last entry before each cut, which falls evenly between the node's extreme values."""
    runs, share = histogram.candidates, fractions(keyed(seeds, features))
    if ranks.splits_by_set[features[0]]:
        return runs.firsts + (share * (runs.lengths - 1)).astype(np.int64)
    line_ranks = histogram.ranks()
    values = ranks.value(runs.spread(features), line_ranks)
    low, high = (
        np.nan_to_num(extreme.reduceat(values, runs.firsts)) for extreme in (np.fmin, np.fmax)
    )
    is_left = (values <= runs.spread(low * (1 - share) + high * share)) | (line_ranks == 0)
    n_left = np.minimum(runs.sums(is_left.astype(np.int64)), runs.lengths - 1)
    return runs.firsts + np.maximum(n_left - 1, 0)
