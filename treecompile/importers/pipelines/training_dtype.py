"""Tells from a fitted pipeline whether it was trained on float32 or on float64.

A scaler computes in the dtype of its input, so the two can send the same row to different leaves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from treecompile.importers.pipelines.folding.curves import Curves
from treecompile.importers.pipelines.raw_table import RawTable
from treecompile.importers.pipelines.terms.formulas import above
from treecompile.importers.pipelines.terms.term import FLOAT32, FLOAT64, Dtype, Term, lineage
from treecompile.importers.subclasses import comes_from
from treecompile.ir import Forest
from treecompile.ir.arrays import Floats

# Steps keep these arrays in the dtype that they were fitted on.
_TELLING_ARRAYS = ("data_min_", "max_abs_", "center_", "lambdas_", "components_")
_EXACT_FUNCTIONS = ("minimum", "maximum", "sqrt")  # which round alike on every machine
_MOST_CUTS = 100  # of one column, which is ample
_ROUND_BITS = 16  # a number with no more significant bits is round
_FEWEST_CUTS = 8
# A finding needs evidence that chance would give only once in 2 to the power of this.
_BITS_OF_PROOF = 12


@dataclass(frozen=True)
class Finding:
    """The dtype that some raw columns had together in training."""

    inputs: frozenset[int]
    is_float32: bool
    is_certain: bool = True


class _Hits(NamedTuple):
    """How many cuts of a column are a value that some raw float32 gives."""

    hits: int
    misses: int
    by_chance: int  # of as many other values nearby
    has_fractions: bool  # among those raw numbers, other than round ones


def findings(
    estimator: Any, forest: Forest, uses: Sequence[Term], wide_uses: Sequence[Term]
) -> list[Finding]:
    """Gather all the evidence, the best first.

    The `uses` were followed as if in float32, and the `wide_uses` as if in float64.
    """
    blocks = {
        (id(term.transform.step), term.peers): term
        for term in lineage(uses)
        if term.transform.step is not None and term.dtype == FLOAT32
    }.values()
    found: list[Finding | None] = [_from_arrays(t.transform.step, t.peers) for t in blocks]
    found += _from_cuts(estimator, forest, uses)
    found += [_from_means(term.transform.step, term.peers) for term in blocks]
    evidence = [finding for finding in found if finding is not None]
    if not _cuts_on_values(estimator):
        return evidence
    narrow = {at for at, best in best_findings(evidence).items() if best.is_float32}
    return [*_widened(forest, uses, wide_uses, narrow), *evidence]


def best_findings(evidence: Sequence[Finding]) -> dict[int, Finding]:
    """Give the first finding on each raw column that has one."""
    return {at: finding for finding in reversed(evidence) for at in finding.inputs}


def in_training_dtypes(table: RawTable, evidence: Sequence[Finding]) -> RawTable:
    """Give each column the dtype of the best finding on it, or else the one that all agree on."""
    verdicts = {at: best.is_float32 for at, best in best_findings(evidence).items()}
    if not any(verdicts.values()):
        return table
    dtypes = [
        FLOAT32 if verdicts.get(at, all(verdicts.values())) and dtype.kind != "b" else dtype
        for at, dtype in enumerate(table.dtypes)
    ]
    return replace(table, dtypes=tuple(dtypes))


def _from_arrays(step: Any, inputs: frozenset[int]) -> Finding | None:
    dtypes = [getattr(getattr(step, name, None), "dtype", None) for name in _TELLING_ARRAYS]
    for dtype in [*dtypes, getattr(step, "_fit_dtype", None)]:
        if dtype is not None and dtype.kind == "f":
            return Finding(inputs, dtype == np.float32)
    return None


def _from_cuts(estimator: Any, forest: Forest, uses: Sequence[Term]) -> Iterator[Finding | None]:
    if _cuts_on_values(estimator):
        judge = _from_cuts_on_values
    elif comes_from("lightgbm", estimator) or hasattr(estimator, "_bin_mapper"):
        judge = _from_cuts_between_values
    else:
        return  # the other libraries round to float32 before they choose a cut
    for inputs, columns in _scaled_blocks(forest, uses, FLOAT32).items():
        is_float32 = judge(columns)
        yield None if is_float32 is None else Finding(inputs, is_float32)


def _widened(
    forest: Forest, uses: Sequence[Term], wide_uses: Sequence[Term], settled: set[int]
) -> Iterator[Finding]:
    """Find the float32 columns of blocks that a neighbour, such as an int64, made float64.

    This is not certain, since the user may have widened them before the pipeline.
    """
    always_wide = {use.peers for use in uses if use.dtype == FLOAT64}
    for inputs, columns in _scaled_blocks(forest, wide_uses, FLOAT64).items():
        if inputs & settled:
            continue
        counts = {use.position: _hits(use, cuts) for use, cuts in columns}
        narrow = {
            position: count
            for position, count in counts.items()
            if count.has_fractions and count.misses <= count.hits // 20
        }
        stays_wide = len(narrow) < len(inputs) or inputs in always_wide
        if stays_wide and _from_hits(list(narrow.values())):
            yield Finding(frozenset(narrow), is_float32=True, is_certain=False)
            yield Finding(inputs.difference(narrow), is_float32=False)


def _scaled_blocks(
    forest: Forest, uses: Sequence[Term], dtype: Dtype
) -> dict[frozenset[int], list[tuple[Term, Floats]]]:
    """Group the columns that scalers computed in `dtype`, each with some of its cuts."""
    blocks: dict[frozenset[int], list[tuple[Term, Floats]]] = {}
    for position, splits in forest.splits_by_feature().items():
        if position < len(uses) and (use := uses[position]).dtype == dtype and _is_scaled(use):
            cuts = np.unique(forest.cuts.take(splits).items)
            chosen = cuts[:: len(cuts) // _MOST_CUTS + 1]
            blocks.setdefault(use.peers, []).append((use, chosen))
    return blocks


def _cuts_on_values(estimator: Any) -> bool:
    """Tell whether it is XGBoost, and not with the exact method, the default before 2.0."""
    if not comes_from("xgboost", estimator) or estimator.tree_method == "exact":
        return False
    return "grow_colmaker" not in estimator.get_booster().save_config()


def _is_scaled(use: Term) -> bool:
    """Tell whether a column is one raw number that was scaled, and has no inexact step besides."""
    parts = [term.transform for term in lineage([use])]
    computing = [each for each in parts if each.role not in ("copies", "reads", "fills")]
    others = [each for each in computing if each.step is None]
    is_scaled = len(others) < len(computing) and all(
        each.name in _EXACT_FUNCTIONS for each in others
    )
    return is_scaled and len(use.inputs) == 1


def _from_cuts_on_values(columns: Sequence[tuple[Term, Floats]]) -> bool | None:
    """XGBoost cuts at training values, so after float32 training some float32 gives each one."""
    return _from_hits([_hits(column, cuts) for column, cuts in columns])


def _hits(column: Term, cuts: Floats) -> _Hits:
    values = above(cuts).astype(np.float32)
    # The values nearby show how often chance alone would hit.
    tried = np.concatenate([values, values + 5 * np.spacing(values)]).astype(np.float64)
    curves = Curves(lineage([column]), {})
    found = curves.crossings(column, np.nextafter(tried, -np.inf), curves.edges(column)).items
    if not found.size:
        return _Hits(0, len(values), 0, has_fractions=False)
    singles = np.append(found, above(found)).astype(np.float32).astype(np.float64)
    reached = curves.at(column, singles).astype(np.float32)
    own, nearby = np.split(np.isin(tried, reached), 2)
    # Whole numbers, halves and the like are the same in any dtype.
    significands, exponents = np.frexp(singles)
    coarse = np.ldexp(np.rint(significands * 2**_ROUND_BITS), exponents - _ROUND_BITS)
    from_round = curves.at(column, np.append(np.rint(singles), coarse)).astype(np.float32)
    n_fractions = (own & ~np.isin(values, from_round)).sum()  # one may be what an imputer fills in
    return _Hits(own.sum(), (~own).sum(), nearby.sum(), bool(n_fractions > 1))


def _from_hits(counts: Sequence[_Hits]) -> bool | None:
    hits, misses = sum(each.hits for each in counts), sum(each.misses for each in counts)
    if misses > max(0.05 * hits, 1):
        return False
    chance = (sum(each.by_chance for each in counts) + 1) / (hits + misses + 1)
    return True if -hits * np.log2(chance) > _BITS_OF_PROOF + 4 * misses else None


def _from_cuts_between_values(columns: Sequence[tuple[Term, Floats]]) -> bool | None:
    """A cut halfway between two float32 values has few digits. LightGBM takes the next double."""
    cuts = np.concatenate([cuts for _, cuts in columns])
    cuts = cuts[np.abs(cuts) > 1e-30]  # LightGBM's cuts around zero tell nothing
    zeros = np.maximum(trailing_zeros(cuts), trailing_zeros(np.nextafter(cuts, -np.inf)))
    zeros = zeros[zeros < 40]  # nor do those between codes or round numbers
    return None if len(zeros) < _FEWEST_CUTS else bool(np.mean(zeros >= 20) > 0.9)


def _from_means(step: Any, inputs: frozenset[int]) -> Finding | None:
    """A sum of float32 values has few digits, and a StandardScaler keeps each sum as a mean.

    This is not certain, since a single int64 column beside them makes it compute in float64.
    """
    if getattr(step, "mean_", None) is None or not hasattr(step, "var_"):
        return None
    sums = step.mean_ * step.n_samples_seen_
    nearby = np.stack([np.nextafter(sums, -np.inf), sums, above(sums)])
    zeros = np.where(nearby / step.n_samples_seen_ == step.mean_, trailing_zeros(nearby), 0)
    # Whole numbers and decimals can add up to a round number in any dtype.
    is_round = np.abs(sums * 8 - np.rint(sums * 8)) <= 4 * np.abs(np.spacing(sums * 8))
    zeros = zeros.max(axis=0)[~is_round]
    if np.sum(zeros - 2) < _BITS_OF_PROOF or np.mean(zeros >= 6) < 0.6:
        return None
    return Finding(inputs, is_float32=True, is_certain=False)


def trailing_zeros(numbers: Floats) -> Floats:
    """Count the zero bits that end the significand of each double."""
    bits = np.ascontiguousarray(numbers, np.float64).view(np.int64) | (1 << 52)
    return np.log2(bits & -bits)
