"""What `explain`, `reasons` and `rule` need."""

from dataclasses import dataclass

from treecompile.formatting import quoted, shown
from treecompile.ir import Model
from treecompile.lowering.layouts.linked import Explaining, linked_arrays
from treecompile.lowering.reasons import NEGLIGIBLE, outcomes_of, pushes_of
from treecompile.lowering.rules import branch_clauses
from treecompile.targets.python.packed import Packed, has_sparse_leaves, pack, with_leaf_cells
from treecompile.targets.python.source import Imports, bracketed


@dataclass(frozen=True)
class Explanations:
    names: str  # the constant that names what each value is for
    date_places: list[int]
    shap: Explaining | None  # unless other code computes the SHAP values
    arrays: list[Packed]  # the linked trees, if Python has to follow them
    n_trees: int
    n_splits: int
    width: int
    is_sparse: bool  # the leaves hold only their values that are not zero
    pushes: str  # the statement that gives each outcome's raw score, and its sign
    negligible: float
    clauses: list[str] | None  # of a single tree's rules, for each node


def lower_explanations(model: Model, imports: Imports, computes_shap: bool) -> Explanations:
    """Plan the explanations of a model that no pass has simplified.

    The passes would change the weights that SHAP values and rules rest on.
    """
    forest = model.forest
    shap, clauses, arrays = None, None, {}
    if computes_shap:
        shap = Explaining.of(model)
        arrays = with_leaf_cells({**linked_arrays(model), "left_shares": shap.left_shares}, forest)
    elif forest.n_trees == 1:  # a rule needs only the way to the leaf
        arrays = linked_arrays(model)
        del arrays["values"], arrays["first_scores"]
    if arrays:
        imports.add("bisect.bisect_left")
    if forest.n_trees == 1:
        by_node = branch_clauses(model)
        clauses = [quoted(by_node.get(node, "")) for node in range(forest.n_nodes)]
    return Explanations(
        names="COLUMNS" if model.derived else "FEATURES",
        date_places=[place for place, feature in enumerate(model.features) if feature.is_date],
        shap=shap,
        arrays=pack(arrays, "shap_"),
        n_trees=forest.n_trees,
        n_splits=len(forest.splits),
        width=forest.width,
        is_sparse=has_sparse_leaves(forest),
        pushes=_pushes(model),
        negligible=NEGLIGIBLE,
        clauses=clauses,
    )


def _pushes(model: Model) -> str:
    """Write the statement that maps each outcome to its raw score and sign, for each target."""
    by_target = [
        [
            f"{shown(outcome)}: ({score}, {sign})"
            for outcome, (score, sign) in zip(outcomes_of(target), pushes, strict=True)
        ]
        for target, pushes in zip(model.output.targets, pushes_of(model), strict=True)
    ]
    if len(by_target) == 1:
        return bracketed("_PUSHES: Any = {", by_target[0], "}")
    return bracketed("_PUSHES: Any = (", ["{" + ", ".join(each) + "}" for each in by_target], ")")
