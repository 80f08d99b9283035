"""Predicting through numpy at first, and through compiled C once that repays its build."""

from typing import TYPE_CHECKING, Any

from treecompile.ir import Model
from treecompile.ir.arrays import Floats

if TYPE_CHECKING:
    from treecompile.compiled.chunks import ChunkScorer

# A step is one row passing one split. numpy takes about this many in the time of a build.
_STEPS_PER_BUILD = 30_000_000
_STEPS_PER_NODE_BUILT = 100
_MANY_ROWS = 100_000  # whoever scores so many twice is likely to go on


class Predictor:
    """Both ways give the same bits. With no compiler, numpy carries on."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._n_rows = 0
        self._compiled: ChunkScorer | None = None

    def raw_scores(self, data: Any) -> Floats:
        n_rows = _count_rows(data)
        if self._compiled is None and self._repays_a_build(n_rows):
            from treecompile.compiled.chunks import ChunkScorer  # slow to import, and seldom needed

            self._compiled = ChunkScorer(self.model)
            self._compiled.build()
        raw = (self._compiled or self.model).raw_scores(data, 0)
        self._n_rows += len(raw)
        return raw

    def _repays_a_build(self, n_rows: int) -> bool:
        if min(self._n_rows, n_rows) >= _MANY_ROWS:
            return True
        forest = self.model.forest
        cost = _STEPS_PER_BUILD + _STEPS_PER_NODE_BUILT * forest.n_nodes
        n_walks = (self._n_rows + n_rows) * forest.n_trees
        if n_walks * forest.depth < cost:
            return False
        mean_depth = forest.weight[forest.splits].sum() / forest.weight[: forest.n_trees].sum()
        return bool(n_walks * mean_depth >= cost)


def _count_rows(data: Any) -> int:
    """Count the rows of a container that can tell without being read, and give 0 for any other."""
    if isinstance(data, list | tuple):
        return len(data)
    shape = getattr(data, "shape", None)
    return int(shape[0]) if isinstance(shape, tuple) and shape and isinstance(shape[0], int) else 0
