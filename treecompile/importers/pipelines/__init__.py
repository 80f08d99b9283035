"""scikit-learn pipelines, as models of their raw columns.

1. `raw_table` finds the raw columns, and `steps/` follows them through the fitted steps. Each
   column on the way is one of the `terms/`. A step that we do not know is run by `tracing/`.
2. `estimator` imports the final model, whose features are the last terms.
3. `folding/` moves its cuts back onto the raw inputs, or onto derived columns where it must.
4. `training_dtype` tells whether all that should be done in float32, and `checking` prepares the
   comparison with the pipeline itself.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError, listing, on_command_line, require
from treecompile.importers import assumptions
from treecompile.importers.hints import Hints
from treecompile.importers.pipelines.checking import Checking
from treecompile.importers.pipelines.estimator import Ending, import_ending
from treecompile.importers.pipelines.folding.dtypes import UsesIn, sensitive_inputs
from treecompile.importers.pipelines.folding.model import Folding
from treecompile.importers.pipelines.raw_table import RawTable
from treecompile.importers.pipelines.running import name_of
from treecompile.importers.pipelines.steps.obstacles import Obstacle, refusal
from treecompile.importers.pipelines.steps.walk import acting_steps, flattened
from treecompile.importers.pipelines.terms.sums import WeightedSum
from treecompile.importers.pipelines.terms.term import FLOAT32, FLOAT64, Dtype, Term
from treecompile.importers.pipelines.training_dtype import Finding, findings
from treecompile.importers.source import Importer, Source
from treecompile.importers.subclasses import check_predicts_as_its_base, comes_from
from treecompile.ir import Feature, Model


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
    table = RawTable.of(steps, estimator, hints)
    if obstacles := table.followed.obstacles:
        raise refusal(
            [*obstacles, *_against_estimator(pipeline, estimator, import_inner)], pipeline
        )
    table.check_integers()
    ending = import_ending(estimator, table, hints, import_inner)
    uses_in = _uses_in_other_dtypes(table, ending)
    evidence = _evidence(estimator, table, ending, hints, uses_in)
    table = _in_training_dtypes(table, evidence or [])
    if obstacles := table.followed.obstacles:
        raise refusal(obstacles, pipeline)
    folding = Folding(ending.source.model, table, table.followed.roots, ending.uses(table))
    model = _described(folding, table, ending, uses_in)
    assumed = (*model.assumptions, *_about_dtypes(model, table, evidence))
    checking = Checking(table, folding, ending)
    return replace(
        ending.source,
        model=replace(model, assumptions=assumed),
        library=f"the pipeline around {ending.source.library}",
        to_input=checking.to_input,
        from_sample=table.from_sample,
        category_columns={},
        integer_columns=(),
        comparable=ending.source.comparable and checking.is_comparable,
        is_steady=checking.is_steady,
    )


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
        other = replace(table, dtypes=tuple(d if d.kind == "b" else dtype for d in table.dtypes))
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
    # A file's numbers are read as float64, whatever they were in training.
    is_settled = hints.sample is not None and not (
        on_command_line() and FLOAT32 not in table.dtypes
    )
    if hints.input_dtype is not None or is_settled:
        return None
    uses = uses_in(FLOAT32)
    return [] if uses is None else findings(estimator, ending.source.model.forest, uses)


def _in_training_dtypes(table: RawTable, evidence: Sequence[Finding]) -> RawTable:
    """Give each column the dtype of the best finding on it, or else the one that all agree on."""
    verdicts: dict[int, bool] = {}
    for finding in reversed(evidence):
        verdicts |= dict.fromkeys(finding.inputs, finding.is_float32)
    if not any(verdicts.values()):
        return table
    dtypes = [
        FLOAT32 if verdicts.get(at, all(verdicts.values())) and dtype.kind != "b" else dtype
        for at, dtype in enumerate(table.dtypes)
    ]
    return replace(table, dtypes=tuple(dtypes))


def _described(folding: Folding, table: RawTable, ending: Ending, uses_in: UsesIn) -> Model:
    """Give the folded model, with all that its callers must know about each feature."""
    model, inner = folding.model(), folding.inner
    features = {
        raw.root.position: feature
        for raw, feature in zip(folding.kept, model.features, strict=True)
    }
    sensitive = sensitive_inputs(folding, features, table.dtypes, uses_in)
    untouched = {
        use.position: feature
        for use, feature in zip(folding.uses, inner.features, strict=True)
        if use.operands[0].is_raw
    }

    absent: Any = "folded" if any(f.sparse_absent == "folded" for f in inner.features) else "zero"

    def described(position: int, feature: Feature) -> Feature:
        if not (feature.is_text or feature.is_date):
            dtype = table.dtypes[position].name
            feature = replace(feature, dtype=dtype, dtype_matters=position in sensitive)
        if (raw := folding.inputs[position]).tells_nulls_apart():
            feature = replace(feature, null="None" if raw.null is None else "NaN")
        if feature.dtype_matters:
            feature = replace(feature, widens_integers=folding.inputs[position].is_widened)
        if own := untouched.get(position):
            takes_codes = own.takes_codes and ending.takes_frames
            feature = replace(feature, note=feature.note or own.note, takes_codes=takes_codes)
        return replace(feature, sparse_absent=absent) if table.is_sparse else feature

    described_features = tuple(described(*pair) for pair in features.items())
    settled = assumptions.about_codes(inner.features)  # since the steps make those codes
    if table.headings is not None:
        settled.append(assumptions.DENSE_ROWS)
    return replace(
        model,
        features=described_features,
        origin=f"pipeline with {inner.origin}",
        assumptions=(
            *(each for each in inner.assumptions if each not in settled),
            *assumptions.about_codes(described_features),
            *_about_nulls(folding),
            *_about_sums(folding),
        ),
    )


def _about_nulls(folding: Folding) -> list[str]:
    sentences = []
    torn = [raw for raw in folding.kept if raw.tells_nulls_apart()]
    for chosen, is_none in (("NaN", False), ("None", True)):
        if names := [raw.name for raw in torn if (raw.null is None) == is_none]:
            sentences.append(
                f"The pipeline treats None and NaN differently in {listing(names)}, so a missing "
                f"value there gets its answer for {chosen}."
            )
    return sentences


def _about_sums(folding: Folding) -> list[str]:
    sums = [term for term in folding.writer.written if isinstance(term.transform, WeightedSum)]
    return [
        f"The order in which {name} adds is left to the library, so its last bit can differ. A row "
        "within that much of a threshold may then fall on its other side."
        for name in sorted({term.transform.name for term in sums})
    ]


def _about_dtypes(model: Model, table: RawTable, evidence: Sequence[Finding] | None) -> list[str]:
    """Say which dtype was taken where it matters, and nothing proves it."""
    if evidence is None:
        return []
    proven = {table.names[at] for each in evidence if each.is_certain for at in each.inputs}
    doubtful = [f for f in model.features if f.dtype_matters and f.name not in proven]
    sentences = []
    for dtype, cause in (
        (FLOAT64, "The pipeline does not show the dtype that it was trained on"),
        (FLOAT32, "The pipeline seems to have been trained on float32"),
    ):
        if names := [feature.name for feature in doubtful if feature.dtype == dtype.name]:
            sentences.append(f"{cause}, so its answers are those for {dtype} in {listing(names)}.")
    return sentences
