"""Moves what the steps refuse back onto the anchors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from treecompile.errors import require
from treecompile.importers.pipelines.folding.curves import Curves, pieces
from treecompile.importers.pipelines.terms.term import Term, evaluate
from treecompile.ir.arrays import Array, Bools, Floats


@dataclass(frozen=True)
class Accepted:
    """The numbers of one anchor that the pipeline takes."""

    limits: tuple[float, float]
    refuses_missing: bool
    # Limits cannot leave a hole, as they would for the zero that a logarithm makes infinite.
    # A number is in one when an odd count of these cuts lie below it.
    holes: Floats
    # Narrower limits that need no hole, and leave out only numbers that some step turns into NaN.
    narrower: tuple[float, float] | None = None


def refused(terms: Sequence[Term], anchor: Term, values: Array) -> Bools:
    """Mark the values of an anchor that any of these terms of it refuses."""
    known, verdicts = {anchor: values}, np.zeros(len(values), bool)
    for term in terms:
        transform = term.transform
        may_meet_text = transform.takes_numbers and values.dtype == object
        if len(term.operands) == 1 and (transform.refuses_any or may_meet_text):
            verdicts |= transform.refuses(evaluate(term.operands, known)[0])
    return verdicts


def accepted_numbers(curves: Curves, anchor: Term, checks: Sequence[Term], name: str) -> Accepted:
    """Find the numbers that pass all `checks`, which are terms whose operands have this anchor."""
    cuts = np.unique(np.concatenate([[], *(_edges_of_check(curves, check) for check in checks)]))
    # No cut can set minus infinity apart, so it is tried alone.
    starts, stops = (np.append(-np.inf, ends) for ends in pieces(cuts))
    verdicts = refused(checks, anchor, curves.usable(anchor, np.append(starts, np.nan)))
    is_taken, refuses_missing = ~verdicts[:-1], bool(verdicts[-1])
    require(is_taken.any(), f"The pipeline refuses every number of {name!r}.")

    def limits(chosen: Bools) -> tuple[float, float]:
        return float(starts[chosen][0]), float(stops[chosen][-1])

    inside = slice(is_taken.argmax(), len(is_taken) - is_taken[::-1].argmax())
    holes = stops[inside][:-1][np.diff(is_taken[inside])]
    if not holes.size:
        return Accepted(limits(is_taken), refuses_missing, holes)
    operands = evaluate([check.operands[0] for check in checks], {anchor: starts})
    is_real = is_taken & ~np.any([pd.isna(values) for values in operands], axis=0)
    is_one_span = is_real.any() and (np.diff(np.flatnonzero(is_real)) == 1).all()
    narrower = limits(is_real) if is_one_span else None
    return Accepted(limits(is_taken), refuses_missing, holes, narrower)


def _edges_of_check(curves: Curves, check: Term) -> Floats:
    (operand,) = check.operands
    if curves.anchors.get(check) is curves.anchors[operand]:
        return curves.edges(check)
    own = curves.edges(operand)
    return np.append(own, curves.crossings(operand, check.transform.all_breaks(), own).items)
