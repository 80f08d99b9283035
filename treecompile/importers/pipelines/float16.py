"""Refuses a pipeline whose cuts show that a function was computed in float16.

numpy does that for booleans and 8-bit integers, which only a sample with dtypes would reveal.
"""

from collections.abc import Sequence

import numpy as np

from treecompile.errors import option, require
from treecompile.importers.pipelines.folding.features import gives_float16
from treecompile.importers.pipelines.terms.term import Term, evaluate, lineage
from treecompile.importers.pipelines.training_dtype import trailing_zeros
from treecompile.ir import Forest
from treecompile.ir.arrays import Array, Floats

_BYTES = np.arange(-128, 256, dtype=np.float64)
# As a double, a float16 ends in 42 zeros, and a point halfway between two in a few less. Numbers
# with many more are round in any dtype.
_TELLING_ZEROS = range(39, 46)


def refuse_float16(forest: Forest, uses: Sequence[Term], names: list[str]) -> None:
    for position, splits in forest.splits_by_feature().items():
        if position >= len(uses) or len((use := uses[position]).inputs) != 1:
            continue
        for term in lineage([use]):
            if not (gives_float16(term) and term.operands[0].is_raw):
                continue
            cuts = forest.cuts.take(splits).items
            if use.origin is term:
                is_shown = _have_few_digits(cuts) and _within_reach_of_bytes(cuts, term)
            else:
                is_shown = _come_from_float16(cuts, use, term)
            require(
                not is_shown,
                f"The pipeline seems to have computed `{term.transform.name}` of "
                f"{names[use.position]!r} in float16, as numpy does for booleans and 8-bit "
                "integers. Give it that column as float64, and fit again. If it already had "
                f"that, say so with {option('input_dtype', 'float64')}.",
            )


def _have_few_digits(cuts: Floats) -> bool:
    singles = cuts.astype(np.float32)
    beside = [singles, np.nextafter(singles, np.float32(np.inf))]
    zeros = np.max([trailing_zeros(each.astype(np.float64)) for each in beside], axis=0)
    return zeros.min(initial=52) in _TELLING_ZEROS


def _within_reach_of_bytes(cuts: Floats, function: Term) -> bool:
    (results,) = evaluate([function], {function.operands[0]: _BYTES})
    return bool(cuts.max(initial=0) <= np.nanmax(results) * (1 + np.finfo(np.float16).eps))


def _come_from_float16(cuts: Floats, use: Term, function: Term) -> bool:
    """Tell whether the cuts lie on or between the column's values only if `function` is rounded."""

    def rounded(term: Term, _: list[Array], values: Array) -> Array:
        return values.astype(np.float16).astype(np.float64) if term is function else values

    raw = function.operands[0].origin  # the column may read it by other ways too
    narrow, wide = (evaluate([use], {raw: _BYTES}, adjust)[0] for adjust in (rounded, None))
    return _lie_halfway(cuts, narrow) and not _lie_halfway(cuts, wide)


def _lie_halfway(cuts: Floats, values: Floats) -> bool:
    """Tell whether each cut is the mean of two values, or of one, as far as float32 can say."""
    values = np.unique(values[np.isfinite(values)])
    if not (cuts.size and values.size):
        return False
    means = np.unique(np.add.outer(values, values) / 2)
    slack = 2 * np.finfo(np.float32).eps * np.abs(values).max()
    return bool((means.searchsorted(cuts - slack) < means.searchsorted(cuts + slack)).all())
