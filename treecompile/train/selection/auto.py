"""The kind and size of model that scores best, found in the time of a few boosting fits.

The candidates depend on the table's shape and never on a clock, so that a seed gives one model.
"""

from collections.abc import Iterator, Sequence

from treecompile.train.boosting.booster import MOST_ROWS_WITHOUT_STOPPING
from treecompile.train.estimators.families import estimator_with
from treecompile.train.progress import Progress, part_of
from treecompile.train.selection.search import Search
from treecompile.train.settings import Params

_TREE_LEAVES = (8, 32, 128)
_ROWS_PER_LEAF = 4  # a tree with more leaves than this allows is not tried


def try_kinds(search: Search, params: Params, on_progress: Progress | None) -> None:
    """Try trees, a forest and boosting. Each of `params` is fixed for those that have it."""
    validation = search.validation
    task = "classification" if validation.labels.are_classes else "regression"
    n_classes, tried = len(validation.labels.targets[0].classes), set()
    plan = list(_plan(len(validation.table), n_classes, is_folded=len(validation.folds) > 1))
    for part, (model, shape, sizes) in enumerate(plan):
        estimator = estimator_with(model, task, shape, params)
        progress = part_of(on_progress, part, len(plan))
        if repr(estimator) in tried:
            continue
        tried.add(repr(estimator))
        if sizes and "n_estimators" not in params:
            search.attempt_in_stages(estimator, sizes, progress)
        else:
            search.attempt(estimator, progress)


def _plan(
    n_rows: int, n_classes: int, *, is_folded: bool
) -> Iterator[tuple[str, Params, Sequence[int]]]:
    """List each kind of model to try, its settings, and the numbers of trees or rounds to score."""
    for n_leaves in _TREE_LEAVES:
        if n_leaves == _TREE_LEAVES[0] or n_leaves * _ROWS_PER_LEAF <= n_rows:
            yield "tree", {"max_leaf_nodes": n_leaves}, ()
    forest = {"max_features": "sqrt" if n_classes else 0.33}
    if is_folded:  # every candidate is trained five times
        yield "forest", forest, (20,)
        yield (
            "boosting",
            {"max_leaf_nodes": 8, "learning_rate": 0.15, "min_samples_leaf": min(20, n_rows // 10)},
            (20, 40, 60),
        )
        return
    # Boosting grows a tree for each of many classes, which leaves time for a larger forest.
    yield "forest", forest, (30, 100) if n_classes > 2 else (30,)
    stopping = {"early_stopping": n_rows > MOST_ROWS_WITHOUT_STOPPING}
    yield "boosting", {"max_leaf_nodes": 8, **stopping}, (50, 100, 200)
    yield "boosting", {"max_leaf_nodes": 31, **stopping}, (50, 100, 200)
