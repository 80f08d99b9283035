"""One tree as indented text."""

from collections.abc import Iterator

from treecompile.backends.spelling import plain
from treecompile.errors import require
from treecompile.ir import LEAF, Model
from treecompile.showing.questions import question


def text_lines(model: Model, tree: int = 1, max_depth: int | None = None) -> Iterator[str]:
    """`tree` counts from 1."""
    forest = model.forest
    require(1 <= tree <= forest.n_trees, f"There is no tree {tree}: the model has {model.size}.")
    targets = ", ".join(plain(target.name) for target in model.output.targets)
    yield f"{targets}: {plain(model.origin)} ({model.size})"
    if forest.n_trees > 1:
        yield f"Tree {tree:,} of {forest.n_trees:,}"
    yield ""
    pending = [(tree - 1, 0, "", "")]
    while pending:
        node, depth, lead, indent = pending.pop()
        if forest.feature[node] == LEAF:
            yield f"{lead}{_leaf(model, node)}  {_statistics(model, node)}"
            continue
        asked, is_cut = question(model, node), depth == max_depth
        yield f"{lead}{asked.text}?  {_statistics(model, node)}{' ...' * is_cut}"
        if is_cut:
            continue
        takes_missing = not model.features[forest.feature[node]].refuses_missing
        for answer, right, twig, trunk in (
            ("no", not asked.yes_is_right, "└─", "   "),
            ("yes", asked.yes_is_right, "├─", "│  "),
        ):
            gaps = " or missing" * bool(takes_missing and forest.missing_right[node] == right)
            child = forest.left[node] + right
            pending.append((child, depth + 1, f"{indent}{twig} {answer}{gaps}: ", indent + trunk))


def _statistics(model: Model, node: int) -> str:
    forest = model.forest
    weight = float(forest.weight[node])
    rows = (
        f"{weight:,.0f} row{'s' * (weight != 1)}" if weight.is_integer() else f"weight {weight:.4g}"
    )
    if forest.impurity is None or forest.criterion is None:
        return f"({rows})"
    return f"({rows}, {plain(forest.criterion)} {forest.impurity[node]:.3g})"


def _leaf(model: Model, node: int) -> str:
    forest, output = model.forest, model.output
    values = forest.values[forest.value_row[node]]
    if not output.is_classifier or output.has_link or forest.width < output.n_raw:
        return ", ".join(f"{value:.6g}" for value in values)
    winners = []
    for target, span in zip(output.targets, output.raw_spans, strict=True):
        index = target.class_indices(values[None, span])[0]
        share = values[span][index]
        winners.append(plain(str(target.classes[index])) + f" {share:.1%}" * bool(share < 1))
    return ", ".join(winners)
