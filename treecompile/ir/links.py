"""The functions that turn raw scores into predictions and probabilities."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from treecompile.ir.arrays import Floats

Link: TypeAlias = Literal[
    "identity", "logistic", "softmax", "exp", "softplus", "signed_square", "step", "isolation"
]


def _softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


LINKS: dict[Link, Callable[[Floats], Floats]] = {
    "identity": lambda z: z,
    "logistic": lambda z: 1 / (1 + np.exp(-z)),
    "softmax": _softmax,
    "exp": np.exp,
    "softplus": lambda z: np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))),
    "signed_square": lambda z: z * np.abs(z),
    "step": lambda z: (z > 0).astype(np.float64),
    # One minus an isolation forest's anomaly score, from the normalised path length.
    "isolation": lambda z: 1 - np.exp2(-z),
}
