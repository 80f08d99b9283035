"""What LightGBM's objectives make of the sum of the trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treecompile.errors import require
from treecompile.importers.boosters import check_consistent, check_known, repeated
from treecompile.importers.hints import Hints
from treecompile.importers.lightgbm.document import Document
from treecompile.ir import Decision, Link, Output, Target
from treecompile.ir.doubles import LARGEST, last_failing

_LINKS: dict[str, Link] = {
    "binary": "logistic",
    "cross_entropy": "logistic",
    "cross_entropy_lambda": "softplus",
    "custom": "identity",
    "fair": "identity",
    "gamma": "exp",
    "huber": "identity",
    "lambdarank": "identity",
    "mape": "identity",
    "multiclass": "softmax",
    "multiclassova": "logistic",
    "poisson": "exp",
    "quantile": "identity",
    "rank_xendcg": "identity",
    "regression": "identity",
    "regression_l1": "identity",
    "tweedie": "exp",
    "xentlambda": "softplus",
    "xentropy": "logistic",
}
_SQUARABLE = ("fair", "mape", "quantile", "regression", "regression_l1")
_MULTICLASS = ("multiclass", "multiclassova")
# The second class wins when its probability, as C rounds it, exceeds a half. These are the last
# inputs of each link at which it does not.
_LAST_LOSING_SCORE = {"identity": 0.5, "logistic": 1.5 * 2.0**-53}


def output_of(document: Document, classes: Sequence[Any] | None, hints: Hints) -> Output:
    """Read what the sums mean.

    `classes` are a wrapper's, and empty for a regressor. With None, the objective decides.
    """
    n_raw = document.n_raw
    name, link, slope = _objective(document)
    if name in _MULTICLASS:
        own = classes or range(n_raw)
        require(
            len(own) == n_raw,
            f"The model has num_class={n_raw}, but its wrapper saw {len(own)} classes. "
            "Load its booster_ instead.",
        )
        targets: tuple[Target, ...] = (
            Target.linked("target", hints.labels(own), n_raw, link, slope),
        )
    elif name == "custom" or not (name == "binary" if classes is None else classes):
        targets = repeated(Target.linked("target", link=link, link_scale=slope), n_raw)
    elif classes and len(classes) == 1:
        targets = (Target.linked("target", hints.labels(classes), link="softmax"),)
    else:
        require(link in _LAST_LOSING_SCORE, f"The objective {name!r} gives no classes.")
        labels = hints.labels(classes or (0, 1))
        targets = (Target.linked("target", labels, 1, link, slope, _decision(link, slope)),)
    return Output(targets, divisor=len(document.trees) // n_raw if document.is_averaged else 1)


def _objective(document: Document) -> tuple[str, Link, float]:
    name, *words = document.objective.split()
    require(name in _LINKS, f"LightGBM's objective {name!r} is not supported.")
    options = dict(word.partition(":")[::2] for word in words)
    has_slope = name in ("binary", "multiclassova")
    known = {"sqrt": name in _SQUARABLE, "sigmoid": has_slope, "num_class": name in _MULTICLASS}
    check_known(options, " ".join(option for option, applies in known.items() if applies))
    check_consistent(
        name == "custom" or int(options.get("num_class", 1)) == document.n_raw, "classes"
    )
    slope = float(options["sigmoid"]) if has_slope else 1.0
    check_consistent(slope > 0, "objective's options")
    return name, "signed_square" if "sqrt" in options else _LINKS[name], slope


def _decision(link: Link, slope: float) -> Decision:
    last = _LAST_LOSING_SCORE[link]
    cut = last_failing(lambda scores: scores * slope > last, np.zeros(1), np.array([LARGEST]))
    return Decision(1, cut.item())
