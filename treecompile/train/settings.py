"""Hyperparameters, checked and turned into plain counts for one table."""

from __future__ import annotations

import math
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError

_SEED_LIMIT = 2**64


@dataclass(frozen=True)
class Settings:
    criterion: str
    n_trees: int
    bootstrap: bool
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    max_features: int
    seed: int

    @staticmethod
    def of(
        params: Mapping[str, Any], criteria: tuple[str, ...], n_rows: int, n_features: int
    ) -> Settings:
        """Without the parameters of a forest, there is one tree, and it sees every row."""
        return Settings(
            criterion=_criterion(params["criterion"], criteria),
            n_trees=_n_trees(params.get("n_estimators", 1)),
            bootstrap=_bootstrap(params.get("bootstrap", False)),
            max_depth=_max_depth(params["max_depth"], n_rows),
            min_samples_split=_row_count("min_samples_split", params, 2, n_rows),
            min_samples_leaf=_row_count("min_samples_leaf", params, 1, n_rows),
            max_features=_max_features(params["max_features"], n_features),
            seed=_seed(params["random_state"]),
        )


def _criterion(value: Any, criteria: tuple[str, ...]) -> str:
    if isinstance(value, str) and value in criteria:
        return value
    raise _refusal("criterion", value, " or ".join(map(repr, criteria)))


def _n_trees(value: Any) -> int:
    if _is_whole(value, 1):
        return int(value)
    raise _refusal("n_estimators", value, "a whole number of at least 1")


def _bootstrap(value: Any) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise _refusal("bootstrap", value, "True or False")


def _max_depth(value: Any, n_rows: int) -> int:
    if value is None:
        return n_rows
    if _is_whole(value, 1):
        return int(value)
    raise _refusal("max_depth", value, "a whole number of at least 1, or None for no limit")


def _row_count(name: str, params: Mapping[str, Any], least: int, n_rows: int) -> int:
    value = params[name]
    if _is_whole(value, least):
        return int(value)
    # A split may ask for all the rows, but a leaf cannot.
    if _is_fraction(value) and (value < 1 or least > 1):
        return max(least, math.ceil(value * n_rows))
    raise _refusal(name, value, f"a whole number of at least {least}, or a fraction of the rows")


def _max_features(value: Any, n_features: int) -> int:
    named = {"sqrt": math.isqrt(n_features), "log2": max(1, n_features.bit_length() - 1)}
    if value is None:
        return n_features
    if isinstance(value, str) and value in named:
        return named[value]
    if _is_whole(value, 1):
        return min(int(value), n_features)
    if _is_fraction(value):
        return max(1, int(value * n_features))
    raise _refusal(
        "max_features",
        value,
        "a whole number of at least 1, a fraction of the features, 'sqrt', 'log2' or None",
    )


def _seed(value: Any) -> int:
    if value is None:
        return secrets.randbelow(_SEED_LIMIT)
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return int.from_bytes(value.bytes(8), "little")
    if _is_whole(value, 0) and value < _SEED_LIMIT:
        return int(value)
    raise _refusal("random_state", value, "a whole number from 0 to 2**64 - 1, or None")


def _is_whole(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _is_fraction(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= 1


def _refusal(name: str, value: Any, expected: str) -> TreecompileError:
    return TreecompileError(f"{name} must be {expected}, but is {value!r}.")
