"""A whole model as one HTML file that works offline."""

import numpy as np

from treecompile.formatting import number, plain
from treecompile.ir import Model
from treecompile.showing.measures import importances, scores
from treecompile.showing.observations import Observations
from treecompile.showing.payload import payload
from treecompile.showing.pictures import svg
from treecompile.showing.rounding import short_cuts
from treecompile.showing.tree import Tree, amount, with_trees
from treecompile.templating import render

MOST_NUMBERS = 5_000_000  # nodes and leaf values: with more, a browser is slow to open the file


def report(tree: Tree, max_depth: int | None, seen: Observations | None) -> str:
    """Of the whole model, with `tree` as its picture."""
    model = tree.whole
    carried = _trees_that_fit(model)
    description, arrays = payload(carried)
    shares = importances(model)
    return render(
        "show/report.html.j2",
        model=model,
        seen=seen,
        scores=[] if seen is None else scores(model, seen),
        importances=[(i, shares[i]) for i in np.argsort(-shares, kind="stable").tolist()],
        used=set(model.forest.used_features),
        first_row=list(map(number, _typical_row(carried))),
        picture=svg(tree, max_depth),
        pictured=tree.number - 1,
        n_carried=carried.forest.n_trees,
        description=description,
        arrays=arrays,
        amount=amount,
        plain=lambda label: plain(str(label)),
    )


def _trees_that_fit(model: Model) -> Model:
    forest = model.forest
    n_trees = forest.n_trees * MOST_NUMBERS // (forest.n_nodes + forest.values.size)
    return model if n_trees >= forest.n_trees else with_trees(model, np.arange(max(n_trees, 1)))


def _typical_row(model: Model) -> list[float]:
    """Each feature's first category, or a middling cut. A real row might be private."""
    forest, row = model.forest, []
    tested = forest.feature[forest.cuts.owners[:10_000]]  # the tops of the trees are enough
    for index, feature in enumerate(model.features):
        cuts = np.sort(forest.cuts.items[: len(tested)][tested == index])
        has_cuts = cuts.size and not feature.is_category
        middle = short_cuts(cuts[[len(cuts) // 2]]).item() if has_cuts else 0.0
        row.append(float(np.clip(middle, *feature.limits)))
    return row
