"""The nodes at one depth of several trees, with the rows that reached them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from treecompile.ir.arrays import Array, Bools, Ints
from treecompile.ir.runs import Runs, gather, where_true
from treecompile.train.data.ranks import Ranks
from treecompile.train.seeds import Seeds, offspring


@dataclass(frozen=True, eq=False)
class Level:
    """The nodes at one depth. Each owns a run of samples: rows of the table within one tree."""

    depth: int
    nodes: Runs
    trees: Ints  # of each node
    rows: Ints
    weights: Ints
    seeds: Seeds

    @staticmethod
    def of_roots(weights: Ints, seeds: Seeds) -> Level:
        """Start a tree for each row of `weights`, without the table's rows of weight zero."""
        is_used = weights > 0
        used = np.flatnonzero(is_used)
        return Level(
            depth=0,
            nodes=Runs.of_lengths(is_used.sum(axis=1)),
            trees=np.arange(len(seeds)),
            rows=used % weights.shape[1],
            weights=weights.take(used),
            seeds=seeds,
        )

    def read(self, ranks: Ranks, nodes: Ints, columns: Ints) -> RankedSamples:
        """The samples of each node, as ranked by the column that goes with it."""
        runs, samples = self.nodes.select(nodes)
        cells = gather(self.rows, samples)
        cells += runs.spread(columns * ranks.n_rows)
        return RankedSamples(nodes, runs, samples, gather(ranks.columns, cells))

    def below(self, parents: RankedSamples, goes_right: Bools) -> Level:
        """The next level: every left child in the order of `parents`, then every right child."""
        lefts, rights = where_true(~goes_right), where_true(goes_right)
        ends = [side.searchsorted(parents.runs.ends) for side in (lefts, rights)]
        samples = gather(parents.samples, np.concatenate([lefts, rights]))
        trees = self.trees[parents.nodes]
        return Level(
            depth=self.depth + 1,
            nodes=Runs(np.concatenate([ends[0], len(lefts) + ends[1]])),
            trees=np.concatenate([trees, trees]),
            rows=gather(self.rows, samples),
            weights=gather(self.weights, samples),
            seeds=offspring(self.seeds[parents.nodes], 2),
        )


@dataclass(frozen=True, eq=False)
class RankedSamples:
    """One run of samples, and of their ranks, for each of `nodes`."""

    nodes: Ints
    runs: Runs
    samples: Ints
    ranks: Array
