"""What the callers of a folded model must know: how each feature is read, and what was assumed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treecompile.errors import listing
from treecompile.importers import assumptions
from treecompile.importers.pipelines.estimator import Ending
from treecompile.importers.pipelines.folding.dtypes import UsesIn, sensitive_inputs
from treecompile.importers.pipelines.folding.features import RawInput
from treecompile.importers.pipelines.folding.model import Folding
from treecompile.importers.pipelines.raw_table import RawTable
from treecompile.importers.pipelines.terms.sums import WeightedSum
from treecompile.importers.pipelines.terms.term import BOOL
from treecompile.importers.pipelines.training_dtype import Finding, best_findings
from treecompile.ir import Feature, Model

_ABOUT_BLANKS = (
    "skrub takes any run of white space for missing, so unknown text has no sure answer. To have "
    "one, fill this column's gaps before the TableVectorizer, and fit again"
)


def described(
    folding: Folding,
    table: RawTable,
    ending: Ending,
    uses_in: UsesIn,
    evidence: Sequence[Finding] | None,
) -> Model:
    """Give the folded model with its notes. `evidence` is None if the user settled the dtype."""
    model, inner = folding.model(), folding.inner
    sensitive = sensitive_inputs(folding, table.dtypes, uses_in)
    untouched = {
        use.position: feature
        for use, feature in zip(folding.uses, inner.features, strict=True)
        if use.operands[0].is_raw
    }
    skips_zeros = any(feature.sparse_absent == "folded" for feature in inner.features)
    features = []
    for index, (raw, feature) in enumerate(zip(folding.kept, model.features, strict=True)):
        if raw.drops_blanks and _tells_blanks_from_unknown(model, index):
            feature = replace(feature, refuses_unknown=True, note=_ABOUT_BLANKS)
        feature = _with_dtype(feature, raw, table, raw.root.position in sensitive)
        if raw.tells_nulls_apart:
            feature = replace(feature, null="None" if raw.null is None else "NaN")
        if own := untouched.get(raw.root.position):
            takes_codes = own.takes_codes and ending.takes_frames
            null = own.null if feature.null == "any" and feature.is_text else feature.null
            note = feature.note or own.note
            feature = replace(feature, note=note, takes_codes=takes_codes, null=null)
        if table.is_sparse:
            feature = replace(feature, sparse_absent="folded" if skips_zeros else "zero")
        features.append(feature)
    settled = assumptions.about_codes(inner.features)  # since the steps make those codes
    if table.headings is not None:
        settled.append(assumptions.DENSE_ROWS)
    assumed = (
        *(each for each in inner.assumptions if each not in settled),
        *assumptions.about_codes(features),
        *_about_nulls(folding),
        *_about_last_bits(folding),
        *_about_dtypes(features, table, evidence),
    )
    origin = f"pipeline with {inner.origin}"
    return replace(model, features=tuple(features), origin=origin, assumptions=assumed)


def _tells_blanks_from_unknown(model: Model, index: int) -> bool:
    """Tell whether white space, which a step takes for missing, fares unlike unknown text."""
    feature, forest, derived = model.features[index], model.forest, model.derived
    if not feature.is_text or feature.refuses_unknown:
        return False
    if feature.refuses_missing or index in derived.features_behind(range(len(derived.columns))):
        return True
    splits = np.flatnonzero(forest.feature == index)
    blank, unknown = (
        forest.goes_right(splits, np.full(len(splits), code, np.float64))
        for code in (feature.code_of.get(" ", np.nan), feature.unknown_code)
    )
    return not np.array_equal(blank, unknown)


def _with_dtype(feature: Feature, raw: RawInput, table: RawTable, matters: bool) -> Feature:
    if feature.is_text or feature.is_date:
        return feature
    dtype = table.dtypes[raw.root.position]
    is_guessed = table.sample_kind in ("none", "text file") and dtype != BOOL
    may_overflow = is_guessed and raw.computes_in_own_dtype
    return replace(
        feature,
        dtype=dtype.name,
        dtype_matters=matters or may_overflow,
        may_overflow=may_overflow,
        widens_integers=matters and raw.is_widened,
    )


def _about_nulls(folding: Folding) -> list[str]:
    sentences = []
    # pandas turns None into NaN in every column but one of objects.
    torn = [
        raw
        for raw in folding.kept
        if raw.tells_nulls_apart and (raw.sampled is None or raw.sampled.dtype == object)
    ]
    for chosen, is_none in (("NaN", False), ("None", True)):
        if names := [raw.name for raw in torn if (raw.null is None) == is_none]:
            sentences.append(
                f"The pipeline treats None and NaN differently in {listing(names)}, so a missing "
                f"value there gets its answer for {chosen}."
            )
    return sentences


def _about_last_bits(folding: Folding) -> list[str]:
    """Name the formulas that need not round as the library does."""
    inexact = (term for term in folding.writer.written if term.transform.error)
    causes = {
        f"The order in which {term.transform.name} adds is left to the library"
        if isinstance(term.transform, WeightedSum)
        else f"The library has its own way to compute {term.transform.name}"
        for term in inexact
        if term.dtype.kind == "f" and not folding.curves.is_of_category(term)
    }
    return [
        f"{cause}, so its last bit can differ. A row within that much of a threshold may then fall "
        "on its other side."
        for cause in sorted(causes)
    ]


def _about_dtypes(
    features: Sequence[Feature], table: RawTable, evidence: Sequence[Finding] | None
) -> list[str]:
    """Say which dtype was taken where it matters, and nothing proves it."""
    if evidence is None:
        return []
    is_proven = {table.names[at]: best.is_certain for at, best in best_findings(evidence).items()}
    doubtful = [
        feature
        for feature in features
        if (feature.dtype_matters or feature.dtype == "float32") and not is_proven.get(feature.name)
    ]
    sentences = []
    unknown = "The pipeline does not show the dtype that it was trained on"
    for dtype, cause in (
        ("float64", unknown),
        ("int64", unknown),
        ("float32", "The pipeline seems to have been trained on float32"),
    ):
        if names := [feature.name for feature in doubtful if feature.dtype == dtype]:
            sentences.append(f"{cause}, so its answers are those for {dtype} in {listing(names)}.")
    return sentences
