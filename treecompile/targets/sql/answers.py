"""Labels, probabilities and predicted numbers, from the raw scores."""

import math
import sys
from collections.abc import Sequence

from treecompile.ir import Output, Target
from treecompile.targets.sql.expressions import Expressions
from treecompile.targets.sql.lines import Lines, between, indented
from treecompile.targets.sql.stages import Stages

_SAFE_EXPONENT = 700.0  # past it, a probability is within 1e-304 of 0 or 1
_LARGEST_EXPONENT = math.log(sys.float_info.max)


def prediction(target: Target, raw: Sequence[str], sql: Expressions) -> Lines:
    if not target.classes:
        return [_linked(target, raw[0], sql)]
    labels = [sql.label(label) for label in target.classes]
    *earlier, last = target.contenders
    best = [labels[last]]
    if earlier:
        arms = [f"WHEN {raw[index]} THEN {labels[index]}" for index in earlier]
        highest = sql.greatest([raw[index] for index in target.contenders])
        best = [f"CASE {highest}", *indented([*arms, f"ELSE {labels[last]}"]), "END"]
    if (decision := target.decision) is None:
        return best
    is_from_zero = decision.cut == -math.ulp(0)
    test = f">= {sql.double(0.0)}" if is_from_zero else f"> {sql.double(decision.cut)}"
    wins = f"WHEN {raw[target.deciding_score]} {test} THEN {labels[decision.winner]}"
    return ["CASE", *indented([wins, *between("ELSE ", best, "")]), "END"]


def probability(target: Target, raw: Sequence[str], index: int, sql: Expressions) -> str:
    """That of one class, with no stage of its own."""
    if target.link == "softmax":
        scores, one = [_scaled(target, score, sql) for score in raw], sql.double(1.0)
        own = scores.pop(index)
        odds = [f"exp({_clamped(f'{score} - {own}', sql)})" for score in scores]
        return f"{one} / {sql.total([one, *odds])}"
    if target.shares_score:
        second = _linked(target, raw[0], sql)
        return second if index else f"1 - ({second})"
    return _linked(target, raw[index], sql)


def add_probabilities(
    output: Output, raw: Sequence[str], sql: Expressions, stages: Stages
) -> list[str]:
    """The probability of each class of each target. Softmax appends stages of its own."""
    carried = list(raw)
    each = []
    for target, span in zip(output.targets, output.raw_spans, strict=True):
        if target.link == "softmax":
            scores = [_scaled(target, score, sql) for score in raw[span]]
            highest, total = stages.names.claim("highest"), stages.names.claim("total")
            stages.add("peaks", {highest: [sql.greatest(scores)]}, carried)
            powers = [_exp_of_negative(f"{score} - {highest}", sql) for score in scores]
            carried.append(highest)
            stages.add("totals", {total: [sql.total(powers)]}, carried)
            carried.append(total)
            each += [f"{power} / {total}" for power in powers]
        else:
            each += [probability(target, raw[span], k, sql) for k in range(len(target.classes))]
    return each


def _linked(target: Target, score: str, sql: Expressions) -> str:
    z, dialect = _scaled(target, score, sql), sql.dialect
    zero, one, two = map(sql.double, (0.0, 1.0, 2.0))
    negated = _clamped(f"-{z}", sql) if dialect.exp_can_fail else f"-{z}"
    tail = f"{dialect.log}(1 + {_exp_of_negative(f'-abs({z})', sql)})"
    return {
        "identity": z,
        "logistic": f"{one} / (1 + exp({negated}))",
        "exp": _exp(z, sql),
        "softplus": f"{sql.greatest([z, zero])} + {tail}",
        "signed_square": f"{z} * abs({z})",
        "step": f"CASE WHEN {z} > 0 THEN {one} ELSE {zero} END",
        "isolation": f"1 - power({two}, {negated})",
    }[target.link]


def _exp(z: str, sql: Expressions) -> str:
    """An engine that has no infinity is left to raise its error."""
    power, infinity = _exp_of_negative(z, sql), sql.dialect.infinity
    if not sql.dialect.exp_can_fail or infinity is None:
        return power
    return f"CASE WHEN {z} > {sql.double(_LARGEST_EXPONENT)} THEN {infinity} ELSE {power} END"


def _exp_of_negative(z: str, sql: Expressions) -> str:
    """Safe from underflow, though not from overflow."""
    return f"exp({_floored(z, sql) if sql.dialect.exp_can_fail else z})"


def _floored(z: str, sql: Expressions) -> str:
    return sql.greatest([z, sql.double(-_SAFE_EXPONENT)])


def _clamped(z: str, sql: Expressions) -> str:
    return f"{sql.dialect.least}({_floored(z, sql)}, {sql.double(_SAFE_EXPONENT)})"


def _scaled(target: Target, score: str, sql: Expressions) -> str:
    return score if target.link_scale == 1 else f"({sql.double(target.link_scale)} * {score})"
