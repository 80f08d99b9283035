"""What the sum of the trees means: its scale and bias, its link and its classes."""

import json
import math
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from treecompile.errors import require
from treecompile.importers.boosters import check_known
from treecompile.importers.hints import Hints
from treecompile.ir import Decision, Forest, Label, Link, Model, Output, Target, limits
from treecompile.ir.doubles import LARGEST
from treecompile.ir.storage import Json

# The class that predicts: CatBoostClassifier, CatBoostRegressor, or one that gives raw scores.
Role: TypeAlias = Literal["classifier", "regressor", "scorer"]
CLASS_NAMES: dict[Role, str] = {
    "classifier": "CatBoostClassifier",
    "regressor": "CatBoostRegressor",
    "scorer": "CatBoost",
}

_MULTILABEL = "MultiLogloss MultiCrossEntropy"
_LOSSES: dict[Role, str] = {
    "classifier": f"Logloss CrossEntropy Focal MultiClass MultiClassOneVsAll {_MULTILABEL}",
    "regressor": "Poisson Tweedie RMSEWithUncertainty",
    "scorer": "RMSE RMSPE MAE MAPE Quantile MultiQuantile Expectile Huber LogCosh Lq Cox "
    "LogLinQuantile SurvivalAft MultiRMSE MultiRMSEWithMissingValues PairLogit PairLogitPairwise "
    "YetiRank YetiRankPairwise QueryRMSE QuerySoftMax QueryCrossEntropy GroupQuantile LambdaMart "
    "StochasticFilter StochasticRank",
}
_MOST_ABSENT_CLASSES = 1000
_VANISHING_SCORE = -800  # exp gives exactly 0


def role_in_file(document: Json, hints: Hints) -> Role:
    """Choose the class that predicts by the loss, since a file does not say which saved it."""
    if hints.saved_class is not None:
        return next((r for r, name in CLASS_NAMES.items() if name == hints.saved_class), "scorer")
    loss = _loss(document["model_info"])
    roles = [role for role, losses in _LOSSES.items() if loss in losses.split()]
    require(
        roles,
        f"its loss function is {loss or 'not recorded'}, so what its scores mean is not known. "
        "Open it with CatBoostClassifier or CatBoostRegressor, and load that object",
    )
    return roles[0]


def with_role_assumed(model: Model, document: Json, hints: Hints) -> Model:
    """Say what was assumed of the class that saved a file, where that changes the numbers."""
    info = document["model_info"]
    if hints.saved_class is not None:
        return model
    if model.output.is_classifier and not _trained_loss(info):
        assumed = "This sum of models is taken for a classifier, by the loss of its parts."
    elif _trained_loss(info) in _LOSSES["regressor"].split():
        assumed = (
            f"The file is taken for a CatBoostRegressor's, which applies the link of {_loss(info)} "
            "to the raw scores."
        )
    else:
        return model
    return replace(model, assumptions=(*model.assumptions, assumed))


def read_output(document: Json, forest: Forest, role: Role, hints: Hints) -> tuple[Forest, Output]:
    """Read what the sums mean. The forest changes only if some class has no score of its own."""
    info, width = document["model_info"], forest.width
    loss = _loss(info)
    scale, bias = document.get("scale_and_bias", (1, ()))
    bias = tuple(np.ravel(bias or ()))
    if role != "classifier":
        targets = _numbers(_trained_loss(info) if role == "regressor" else "", width)
    elif loss in _MULTILABEL.split():
        names = _classes(info, width)[0]
        require(len(names) == width, "the labels do not match the leaf values")
        targets = tuple(_binary(str(name), hints.labels((0, 1)), info) for name in names)
    elif width == 1:
        targets = (_binary("target", hints.labels(_classes(info, 2)[0]), info),)
    else:
        classes, scored = _classes(info, width)
        link: Link = "logistic" if loss == "MultiClassOneVsAll" else "softmax"
        targets = (Target.linked("target", hints.labels(classes), len(classes), link),)
        forest, bias = _for_all_classes(forest, scale, bias or (0.0,) * width, scored, len(classes))
    return forest, Output(targets, scale=scale, bias=bias)


def _loss(info: Json) -> str:
    if "loss_function" in info:  # where sum_models leaves it
        return json.loads(info["loss_function"])["type"]
    return _trained_loss(info)


def _trained_loss(info: Json) -> str:
    """Name the loss that a regressor takes its link from. A sum of models has none."""
    return info.get("params", {}).get("loss_function", {}).get("type", "")


def _numbers(loss: str, width: int) -> tuple[Target, ...]:
    if loss == "RMSEWithUncertainty":
        require(width == 2, "the leaf values are not a mean and a variance")
        return Target("mean"), Target.linked("variance", link="exp", link_scale=2.0)
    link: Link = "exp" if loss in ("Poisson", "Tweedie") else "identity"
    names = ["target"] if width == 1 else map(str, range(width))
    return tuple(Target.linked(name, link=link) for name in names)


def _binary(name: str, classes: tuple[Label, ...], info: Json) -> Target:
    require(len(classes) == 2, "the classes do not match the leaf values")
    threshold = float(info.get("binclass_probability_threshold", 0.5))
    require(0 <= threshold <= 1, "the probability threshold is no probability")
    note = "" if threshold == 0.5 else f"{classes[1]} wins above a probability of {threshold}"
    return Target.linked(
        name, classes, link="logistic", decision=Decision(1, _logit(threshold), note)
    )


def _logit(probability: float) -> float:
    """Find the raw score of a probability as CatBoost does, but keep it finite."""
    if probability == 0:
        return -LARGEST
    odds_against = 1 / probability - 1
    if odds_against == 0:
        return LARGEST
    return max(-math.log(odds_against), -LARGEST) + 0.0  # adding zero turns -0.0 into 0.0


def _classes(info: Json, n_scored: int) -> tuple[list[Label], list[int]]:
    """List all the classes, and the positions of those that occurred in training."""
    described = info.get("class_params") or info.get("multiclass_params")
    if not described:  # as with a custom loss
        names = info.get("params", {}).get("data_processing_options", {}).get("class_names")
        return names or list(range(n_scored)), list(range(n_scored))
    check_known(described, "class_label_type class_names class_to_label classes_count")
    names, scored = described["class_names"], [int(n) for n in described["class_to_label"]]
    n_classes = len(names) or described["classes_count"] or n_scored
    require(
        n_classes <= n_scored + _MOST_ABSENT_CLASSES,
        f"Of this model's {n_classes:,} classes, only {n_scored:,} occurred in training. "
        "Train it without classes_count and class_names.",
    )
    if described.get("class_label_type") == "Float":
        names = [float(name) for name in names]
    return names or list(range(n_classes)), scored


def _for_all_classes(
    forest: Forest, scale: float, bias: tuple[float, ...], scored: list[int], n_classes: int
) -> tuple[Forest, tuple[float, ...]]:
    """Add a score for each class that training never saw, which CatBoost gives minus infinity.

    Ours is a constant so far under every other score that its probability is 0 just the same.
    """
    require(
        len(set(scored) & set(range(n_classes))) == len(scored) == len(bias) == forest.width,
        "the classes do not match the leaf values",
    )
    limits.LEAF_VALUES.check(len(forest.values) * n_classes)
    reach = forest.n_trees * float(np.abs(forest.values).max()) * abs(scale) + max(map(abs, bias))
    biases = np.full(n_classes, _VANISHING_SCORE - reach)
    values = np.zeros((len(forest.values), n_classes))
    biases[scored], values[:, scored] = bias, forest.values
    return replace(forest, values=values), tuple(biases)
