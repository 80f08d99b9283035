"""scikit-learn pipelines, as models of their raw columns.

1. `raw_table` finds the raw columns, and `steps/` follows them through the fitted steps. Each
   column on the way is one of the `terms/`. A step that we do not know is run by `tracing/`.
2. `estimator` imports the final model, whose features are the last terms.
3. `folding/` moves its cuts back onto the raw inputs, or onto derived columns where it must.
4. `training_dtype` tells whether all that should be done in float32. `float16` refuses a
   pipeline that computed in half precision.
5. `description` adds what callers must know, and `checking` prepares the comparison with the
   pipeline itself.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError, require
from treecompile.importers.hints import Hints
from treecompile.importers.pipelines.checking import Checking
from treecompile.importers.pipelines.description import described
from treecompile.importers.pipelines.estimator import Ending, import_ending
from treecompile.importers.pipelines.float16 import refuse_float16
from treecompile.importers.pipelines.folding.dtypes import UsesIn
from treecompile.importers.pipelines.folding.features import RawInput
from treecompile.importers.pipelines.folding.model import Folding
from treecompile.importers.pipelines.raw_table import RawTable
from treecompile.importers.pipelines.running import StepFailed, name_of
from treecompile.importers.pipelines.steps.obstacles import Obstacle, refusal
from treecompile.importers.pipelines.steps.walk import acting_steps, flattened
from treecompile.importers.pipelines.terms.term import FLOAT32, Dtype, Term
from treecompile.importers.pipelines.training_dtype import (
    Finding,
    best_findings,
    findings,
    in_training_dtypes,
)
from treecompile.importers.source import Importer, Source
from treecompile.importers.subclasses import check_predicts_as_its_base, comes_from


@np.errstate(all="ignore")  # the searches visit numbers that overflow
def from_object(pipeline: Any, hints: Hints, import_inner: Importer) -> Source:
    check_predicts_as_its_base(pipeline)
    placed = [(at, inner) for at, outer in acting_steps(pipeline) for inner in flattened(outer)]
    require(
        placed and hasattr(placed[-1][1], "predict"),
        f"This {name_of(pipeline)} does not end in a model, so there is nothing to compile.",
    )
    *steps, (_, estimator) = placed
    if not steps:
        return import_inner(estimator, hints)
    table = _as_the_steps_take_it(RawTable.of(steps, estimator, hints), hints)
    if obstacles := table.followed.obstacles:
        last = _against_estimator(pipeline, estimator, import_inner)
        raise refusal([*obstacles, *last], pipeline)
    table.check_integers()
    ending = import_ending(estimator, table, hints, import_inner)
    uses_in = _uses_in_other_dtypes(table, ending)
    evidence = _evidence(estimator, table, ending, hints, uses_in)
    table = in_training_dtypes(table, evidence or [])
    if obstacles := table.followed.obstacles:
        raise refusal(obstacles, pipeline)
    folding = Folding(ending.source.model, table, table.followed.roots, ending.uses(table))
    checking = Checking(table, folding, ending)
    return replace(
        ending.source,
        model=described(folding, table, ending, uses_in, evidence),
        library=f"the pipeline around {ending.source.library}",
        to_input=checking.to_input,
        from_sample=table.from_sample,
        category_columns={},
        integer_columns=(),
        whole_features=(),
        read_columns={raw.root.position for raw in folding.kept},
        comparable=ending.source.comparable and checking.is_comparable,
        is_steady=checking.is_steady,
    )


def _as_the_steps_take_it(table: RawTable, hints: Hints) -> RawTable:
    """Read a file's columns again where the steps show that they hold dates, or digits as text."""
    if (file := hints.sample_file) is None:
        return table
    try:
        _ = table.followed
    except StepFailed:
        table = table.with_dates_parsed()
    headings = table.names if table.headings is None else list(map(str, table.headings))
    texts = {}
    for root, name in zip(table.followed.roots, table.names, strict=True):
        heading = name if name in file.frame else headings[root.position]
        if heading in file.spellings and RawInput(root, name, None, ()).seeks_digits_as_text:
            texts[root.position] = file.as_text(heading)
    return table.with_texts(texts) if texts else table


def _against_estimator(pipeline: Any, estimator: Any, import_inner: Importer) -> list[Obstacle]:
    """Say so if the final model is of no kind that compiles, since then no cut would help."""
    if comes_from("catboost", estimator):
        return []  # it compiles, though it may need a sample
    try:
        import_inner(estimator, Hints())
    except TreecompileError as error:
        return [Obstacle(len(pipeline.steps) - 1, estimator, str(error).rstrip("."))]
    return []


def _uses_in_other_dtypes(table: RawTable, ending: Ending) -> UsesIn:
    @cache
    def uses_in(dtype: Dtype) -> Sequence[Term] | None:
        dtypes = tuple(own if own.kind == "b" else dtype for own in table.dtypes)
        other = replace(table, dtypes=dtypes, is_sketch=True)
        try:
            followed = other.followed
        except TreecompileError:
            return None
        is_alike = len(followed.block.columns) == len(table.followed.block.columns)
        return ending.uses(other) if is_alike and not followed.obstacles else None

    return uses_in


def _evidence(
    estimator: Any, table: RawTable, ending: Ending, hints: Hints, uses_in: UsesIn
) -> list[Finding] | None:
    """Look for the dtype of training, unless the user's own rows or words settle the dtype."""
    if hints.input_dtype is not None or hints.sample_kind == "rows" or FLOAT32 in table.dtypes:
        return None
    forest, uses = ending.source.model.forest, ending.uses(table)
    is_typed = hints.sample_kind == "typed file"
    if not is_typed:
        refuse_float16(forest, uses, table.names)
    singles = uses_in(FLOAT32)
    found = [] if singles is None else findings(estimator, forest, singles, uses)
    if not is_typed:
        return found
    # A file shows how its rows were stored, and they may have been cast to float32 after that.
    certain = [finding for finding in found if finding.is_certain]
    return certain if any(best.is_float32 for best in best_findings(certain).values()) else None
