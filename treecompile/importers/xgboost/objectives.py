"""What XGBoost's objectives make of the sum of the trees."""

from collections.abc import Sequence

import numpy as np

from treecompile.errors import require
from treecompile.importers.boosters import check_consistent, repeated
from treecompile.importers.hints import Hints
from treecompile.importers.xgboost.document import Document
from treecompile.ir import Decision, Label, Link, Output, Target
from treecompile.ir.arrays import Array
from treecompile.ir.doubles import last_rounding_to

_LINKS: dict[str, Link] = {
    "binary:hinge": "step",
    "binary:logistic": "logistic",
    "binary:logitraw": "identity",
    "count:poisson": "exp",
    "multi:softmax": "softmax",
    "multi:softprob": "softmax",
    "rank:map": "identity",
    "rank:ndcg": "identity",
    "rank:pairwise": "identity",
    "reg:absoluteerror": "identity",
    "reg:expectileerror": "identity",
    "reg:gamma": "exp",
    "reg:linear": "identity",
    "reg:logistic": "logistic",
    "reg:pseudohubererror": "identity",
    "reg:quantileerror": "identity",
    "reg:squarederror": "identity",
    "reg:squaredlogerror": "identity",
    "reg:tweedie": "exp",
    "survival:aft": "exp",
    "survival:cox": "exp",
}
# From these versions on, each output of these objectives depends on the scores of the others.
_ORDERED_SINCE = {"reg:expectileerror": (3, 3), "reg:quantileerror": (3, 4)}

# The second class wins when the float32 output exceeds a half. These are the last float32 margins
# at which it does not.
_LAST_LOSING_MARGIN = {"identity": 0.5, "logistic": 1.5 * 2.0**-24, "step": 0.0}
_LEAST_PROBABILITY = np.float32(1e-6)


def output_of(
    document: Document, is_classifier: bool | None, classes: Sequence[Label] | None, hints: Hints
) -> Output:
    """Read what the sums mean. Without a wrapper, the objective says if this is a classifier."""
    objective, n_raw = document.objective, len(document.base_score)
    require(objective in _LINKS, f"XGBoost's objective {objective!r} is not supported.")
    require(
        n_raw == 1 or document.version < _ORDERED_SINCE.get(objective, (np.inf,)),
        f"With several alphas, XGBoost's objective {objective!r} puts its outputs in order, which "
        "is not supported. Train one model for each alpha.",
    )
    link = _LINKS[objective]
    if is_classifier is None:
        is_classifier = objective in ("binary:logistic", "binary:hinge")
    if link == "softmax":
        check_consistent(n_raw > 1, "classes")
        targets: tuple[Target, ...] = (
            Target.linked("target", hints.labels(classes or range(n_raw)), n_raw, link),
        )
    elif is_classifier:
        require(link in _LAST_LOSING_MARGIN, f"The objective {objective!r} gives no classes.")
        cut = last_rounding_to(np.array([_LAST_LOSING_MARGIN[link]], np.float32)).item()
        labels = hints.labels(classes if classes and len(classes) == 2 else (0, 1))
        targets = repeated(
            Target.linked("target", labels, link=link, decision=Decision(1, cut)), n_raw
        )
    else:
        targets = repeated(Target.linked("target", link=link), n_raw)
    return Output(targets, start=tuple(_base_margin(document, link).tolist()))


def _base_margin(document: Document, link: Link) -> Array:
    """Take the base score back through the link, in float32."""
    score = document.base_score
    is_old_logit = document.objective == "binary:logitraw" and document.version < (1, 3, 1)
    if link == "logistic" or is_old_logit:
        if document.version >= (3, 2):
            score = score.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return -_float32_log(1 / score - 1)
    return _float32_log(score) if link == "exp" else score


def _float32_log(singles: Array) -> Array:
    """Take a logarithm as C does, which is more exact than numpy's own for float32."""
    return np.log(singles.astype(np.float64)).astype(np.float32)
