"""What the report's page holds."""

from dataclasses import replace

import numpy as np

from treecompile.formatting import legible
from treecompile.ir import Model, Target
from treecompile.showing.data.observations import Observations
from treecompile.showing.pictures.cards import Deck
from treecompile.showing.pictures.drawing import bare_svg
from treecompile.showing.report.form import form_of
from treecompile.showing.report.payload import payload
from treecompile.showing.report.scores import held_out_score, score_sections
from treecompile.showing.words.sums import steps_in_words
from treecompile.showing.words.tree import Tree, adds_up, with_trees
from treecompile.templating import render, source

MOST_NUMBERS = 5_000_000  # nodes and leaf values: with more, a browser is slow to open the file
_MOST_CLASSES = 30
_DEEPEST_EXPLAINED = 1000  # the page's script recurses
# Each uses only those before it, until the last starts them all.
_SCRIPTS = "forest words cells form answer shap drivers trees picture main"


def report(
    model: Model,
    tree: Tree,
    max_depth: int | None,
    seen: Observations | None,
    data_name: str | None,
) -> str:
    """Write the report on a whole model, with `tree` as its picture."""
    n_carried = _count_trees_that_fit(model)
    has_all_trees = n_carried == model.forest.n_trees
    carried, shown = (
        each if has_all_trees else with_trees(each, np.arange(n_carried))
        for each in (model, replace(model, forest=tree.whole.forest))
    )
    deck, why_unexplained = Deck(tree, max_depth), _why_unexplained(model)
    targets = ", ".join(legible(target.name) for target in model.output.targets)
    return render(
        "show/report/page.html.j2",
        title=f"{targets}: {legible(model.origin)}",
        size=model.size,
        predictions={legible(target.name): _about(target) for target in model.output.targets},
        assumptions=list(map(legible, model.assumptions)),
        held_out=held_out_score(model),
        scores=[] if seen is None else score_sections(model, seen, data_name),
        criterion=legible(model.forest.criterion or "the variance of the leaf values"),
        form=form_of(model, shown.forest, seen),
        why_unexplained=why_unexplained,
        deck=deck,
        picture=bare_svg(deck),
        pictured=tree.number - 1,
        sums_caption=_sums_caption(model) if has_all_trees else None,
        n_carried=n_carried,
        n_trees=model.forest.n_trees,
        payload=payload(
            carried,
            shown.forest,
            tree.crowded_cuts,
            has_all_trees=has_all_trees,
            explains=has_all_trees and not why_unexplained,
        ),
        scripts=[source(f"show/report/{name}.js") for name in _SCRIPTS.split()],
    )


def _about(target: Target) -> str:
    if not target.classes:
        return "a number"
    words = "one of " + ", ".join(legible(str(label)) for label in target.classes[:_MOST_CLASSES])
    if len(target.classes) > _MOST_CLASSES:
        words += f" and {len(target.classes) - _MOST_CLASSES} more"
    if target.decision and target.decision.note:
        words += f" ({legible(target.decision.note)})"
    return words


def _count_trees_that_fit(model: Model) -> int:
    forest = model.forest
    n_trees = forest.n_trees * MOST_NUMBERS // (forest.n_nodes + forest.values.size)
    return min(max(n_trees, 1), forest.n_trees)


def _why_unexplained(model: Model) -> str | None:
    if model.output.has_members:
        return "This model combines several others, so it has no single score to explain."
    if model.forest.linear is not None:
        return "SHAP values, which the chart would show, are not defined for linear leaves."
    if model.forest.depth > _DEEPEST_EXPLAINED:
        return f"The page cannot chart trees that are over {_DEEPEST_EXPLAINED:,} levels deep."
    return None


def _sums_caption(model: Model) -> str | None:
    """Introduce the sums of the leaves. A plain tree needs none, since its leaf is the answer."""
    if model.forest.n_trees == 1 and not adds_up(model):
        return None
    caption = "The row in the form reaches one leaf of each tree. They add up to the"
    if not model.output.has_link:
        return f"{caption} {'probabilities' if model.output.is_classifier else 'prediction'}:"
    scores = "raw score" if model.output.n_raw == 1 else "raw scores"
    return f"{caption} {scores}, from which {steps_in_words(model.output)} gives the prediction:"
