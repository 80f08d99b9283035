"""Labels, probabilities and predicted numbers, from the columns that hold the raw scores."""

from collections.abc import Sequence

from treecompile.backends.sql.expressions import INDENT, Expressions, Lines
from treecompile.backends.sql.stages import Stages
from treecompile.ir import Link, Output, Target

_LINKS: dict[Link, str] = {
    "identity": "{z}",
    "logistic": "{one} / (1 + exp(-{z}))",
    "exp": "exp({z})",
    "softplus": "({z} + abs({z})) / 2 + ln(1 + exp(-abs({z})))",
    "signed_square": "{z} * abs({z})",
    "step": "CASE WHEN {z} > 0 THEN {one} ELSE {zero} END",
    "isolation": "1 - power(2, -{z})",
}


def prediction(target: Target, raw: Sequence[str], sql: Expressions) -> Lines:
    if not target.classes:
        return [_linked(target, raw[0], sql)]
    labels = [sql.label(label) for label in target.classes]
    *earlier, last = target.contenders
    arms = []
    if decision := target.decision:
        score = raw[target.deciding_score]
        arms.append(f"WHEN {score} > {sql.double(decision.cut)} THEN {labels[decision.winner]}")
    for place, index in enumerate(earlier):
        rivals = sql.greatest([raw[rival] for rival in target.contenders[place + 1 :]])
        arms.append(f"WHEN {raw[index]} >= {rivals} THEN {labels[index]}")
    if not arms:
        return [labels[last]]
    return ["CASE", *(INDENT + arm for arm in [*arms, f"ELSE {labels[last]}"]), "END"]


def add_probabilities(
    output: Output, raw: Sequence[str], sql: Expressions, stages: Stages
) -> list[list[str]]:
    """The probability of each class of each target. Softmax appends stages of its own."""
    carried = list(raw)
    each = []
    for target, span in zip(output.targets, output.raw_spans, strict=True):
        if target.link == "softmax":
            scores = [_scaled(target, score, sql) for score in raw[span]]
            highest, total = stages.names.claim("highest"), stages.names.claim("total")
            stages.add("peaks", {highest: [sql.greatest(scores)]}, carried)
            powers = [f"exp({score} - {highest})" for score in scores]
            carried.append(highest)
            stages.add("totals", {total: [sql.total(powers)]}, carried)
            carried.append(total)
            each.append([f"{power} / {total}" for power in powers])
        else:
            linked = [_linked(target, score, sql) for score in raw[span]]
            each.append([f"1 - ({linked[0]})", *linked] if target.shares_score else linked)
    return each


def _linked(target: Target, score: str, sql: Expressions) -> str:
    z = _scaled(target, score, sql)
    return _LINKS[target.link].format(z=z, one=sql.double(1.0), zero=sql.double(0.0))


def _scaled(target: Target, score: str, sql: Expressions) -> str:
    return score if target.link_scale == 1 else f"({sql.double(target.link_scale)} * {score})"
