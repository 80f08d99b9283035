"""One tree as indented text, or as a rule for each leaf."""

from collections.abc import Iterator

from treecompile.errors import option
from treecompile.lowering.rules import node_rules
from treecompile.showing.words.questions import MOST_MEMBERS, members
from treecompile.showing.words.tree import Tree


def tree_lines(tree: Tree, max_depth: int | None) -> Iterator[str]:
    """Write a line for each node, indented under its parent."""
    trunks: list[str] = []
    has_others = False
    for node, depth, branch, is_cut in tree.walk(max_depth):
        lead = ""
        if branch:
            twig, trunk = ("├─", "│  ") if branch.is_yes else ("└─", "   ")
            lead = f"{''.join(trunks[: depth - 1])}{twig} {branch.answer}: "
            trunks[depth - 1 :] = [trunk]
        words = tree.question(node) if tree.is_split(node) else tree.outcome(node)
        yield f"{lead}{words}  ({', '.join(tree.statistics(node))}){' ...' if is_cut else ''}"
        has_others |= tree.is_split(node) and len(members(tree.model, node)) > MOST_MEMBERS
    if has_others:
        yield from ["", f"To read every category of a split, add {option('rules', True)}."]


def rule_lines(tree: Tree, max_depth: int | None) -> Iterator[str]:
    """Write a line for each leaf: its rule, and what it concludes."""
    last_depth = None if max_depth is None else tree.start_depth + max_depth
    rules = dict(node_rules(tree.model, 0, last_depth, tree.readable))
    for visit in tree.walk(max_depth):
        if visit.node in rules:
            yield f"{rules[visit.node]} -> {_conclusion(tree, visit.node)}"


def _conclusion(tree: Tree, node: int) -> str:
    weight = tree.forest.weight
    rows, *impurity = tree.statistics(node)
    support = [rows, f"support {weight[node] / weight[0]:.1%}"] if weight[0] > 0 else [rows]
    if not tree.has_shares:
        return f"{tree.outcome(node)}  ({', '.join(support + impurity)})"
    labels, shares = zip(*tree.winners(node), strict=True)
    purity = " and ".join(f"{share:.1%}" for share in shares)
    return f"{', '.join(labels)}  ({', '.join(support)}, purity {purity})"
