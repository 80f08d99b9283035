"""The best model whose C fits in a number of bytes, as a compiler measures them."""

from collections.abc import Callable, Collection

import numpy as np

from treecompile.errors import option, require
from treecompile.ir import Model
from treecompile.targets.c.emit import emit_c
from treecompile.targets.c.footprint import Footprint, device_compiler, is_avr, measure
from treecompile.targets.c.options import COptions
from treecompile.targets.c.plan import lower
from treecompile.train import Estimator
from treecompile.train.progress import Progress
from treecompile.train.scoring.held_out import Validation
from treecompile.train.selection.by_size import try_sizes
from treecompile.train.selection.search import Search
from treecompile.train.settings import Params, count

_FEWEST_BYTES_PER_NODE = 2  # so that the largest shapes start too large, and shrink to fit
_MARGIN = 0.99  # each try aims a little low, because bytes do not follow size evenly


class ByteSearch(Search):
    """A search that shrinks each estimator until its model of all rows fits, and scores that.

    `finish` turns a trained estimator into the model that the user would get.
    """

    def __init__(
        self,
        validation: Validation | None,
        deciding: Callable[[Model], Model],
        finish: Callable[[Estimator], Model],
        max_bytes: int,
        precision: str,
    ) -> None:
        super().__init__(validation, deciding)
        self._finished = finish
        self._max_bytes = count("max_bytes", {"max_bytes": max_bytes}, 1)
        self._options = COptions(optimize="size", precision=precision)
        self._is_avr = is_avr(device_compiler())
        self._smallest: Model | None = None  # of those that were too large

    def run(
        self,
        max_nodes: int | None,
        models: Collection[str],
        params: Params,
        on_progress: Progress | None,
    ) -> None:
        most = max(self._max_bytes // _FEWEST_BYTES_PER_NODE, 1000)
        if max_nodes is not None:
            most = min(most, count("max_nodes", {"max_nodes": max_nodes}, 3))
        try_sizes(self, most, models, params, on_progress)
        if not self.trials:
            assert self._smallest is not None
            self.footprint(self._smallest)

    def footprint(self, model: Model) -> Footprint:
        """Measure a model, which must fit."""
        footprint = self._measure(model)
        require(
            footprint.flash <= self._max_bytes,
            f"No model fits in {self._max_bytes:,} bytes. One of {model.n_nodes:,} nodes takes "
            f"{footprint.flash:,} on {footprint.machine}, so raise {option('max_bytes')}.",
        )
        return footprint

    def attempt(self, estimator: Estimator, on_progress: Progress | None) -> int:
        """Score the estimator, shrunk if need be. One that shrank counts as unable to grow."""
        fitting = self._shrunk(estimator)
        if fitting is None or any(repr(each.estimator) == repr(fitting) for each in self.trials):
            return 0
        most_leaves = super().attempt(fitting, on_progress)
        return most_leaves if fitting is estimator else 0

    def _shrunk(self, estimator: Estimator) -> Estimator | None:
        """Take rounds from boosting, or leaves from other kinds, until the code fits."""
        is_boosting = "learning_rate" in estimator.get_params()
        name, least = ("n_estimators", 1) if is_boosting else ("max_leaf_nodes", 2)
        earlier_size = earlier_bytes = 0
        while True:
            trained = estimator.untrained_copy()
            trained.fit_table(self.validation.table, self.validation.labels, None)
            model = self._finished(trained)
            n_bytes = self._bytes(model)
            if n_bytes <= self._max_bytes:
                return estimator
            if self._smallest is None or model.n_nodes < self._smallest.n_nodes:
                self._smallest = model
            size, forest = estimator.get_params()[name], model.forest
            if not is_boosting:
                size = min(size, int(np.bincount(forest.tree[forest.leaves]).max()))
            if size <= least:
                return None
            # The line through the last two tries allows for the code that every size shares.
            slope = (n_bytes - earlier_bytes) / (size - earlier_size)
            aim = size - (n_bytes - _MARGIN * self._max_bytes) / slope if slope > 0 else size / 2
            earlier_size, earlier_bytes = size, n_bytes
            smaller = max(int(aim), size // 4, least)
            estimator = estimator.untrained_copy().set_params(**{name: smaller})

    def _bytes(self, model: Model) -> int:
        """Give the bytes of flash, or some number over the limit where that needs no compiler."""
        plan = lower(model, self._options)
        in_tables = sum(constant.items.nbytes for constant in plan.constants)
        if in_tables > self._max_bytes:
            return in_tables
        if self._is_avr and not plan.fits_an_avr:
            return self._max_bytes * 5 // 4 + 1
        return self._measure(model).flash

    def _measure(self, model: Model) -> Footprint:
        return measure(emit_c(model, self._options), self._options)
