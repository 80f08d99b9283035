"""The tables and the clock that the training benchmarks share."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from datasets import SOURCES, as_codes, table

_SMALL_TABLES = {
    "cars": ("messy/auto_imports_question_marks.csv", None, "Regressor"),
    "drugs": ("tutorial/drug200.csv", 0, "Classifier"),
}
NAMES = [*_SMALL_TABLES, *SOURCES]

_STEADY_SECONDS = 0.5  # a quicker fit is repeated, and its best time kept


@dataclass(frozen=True)
class Problem:
    """The rows are in random order, and those after the first `n_seen` are held out."""

    name: str
    task: str  # "Classifier" or "Regressor"
    frame: pd.DataFrame
    labels: pd.Series
    n_seen: int

    @property
    def seen(self) -> tuple[pd.DataFrame, pd.Series]:
        return self.frame[: self.n_seen], self.labels[: self.n_seen]

    @property
    def unseen(self) -> tuple[pd.DataFrame, pd.Series]:
        return self.frame[self.n_seen :], self.labels[self.n_seen :]

    def coded(self) -> "Problem":
        """The same rows as scikit-learn takes them."""
        return replace(self, frame=as_codes(self.frame))

    def categorical(self) -> "Problem":
        """The same rows as LightGBM takes them."""
        text = self.frame.select_dtypes(exclude="number").columns
        return replace(self, frame=self.frame.astype(dict.fromkeys(text, "category")))


def public(names: list[str], most_seen: int | None = None) -> Iterator[Problem]:
    """Four fifths of each table are seen, or `most_seen` rows if that is less."""
    for name in names:
        frame, labels, task = _small_table(name) if name in _SMALL_TABLES else table(name)
        # LightGBM takes only plain names, and `treecompile.fit` takes the spaces off text.
        frame = frame.set_axis([f"x{place}" for place in range(frame.shape[1])], axis=1)
        if labels.dtype.kind not in "biuf":
            labels = labels.str.strip()
        rows = np.random.default_rng(0).permutation(len(frame))
        n_seen = min(len(frame) * 4 // 5, most_seen or len(frame))
        yield Problem(name, task, frame.iloc[rows], labels.iloc[rows], n_seen)


def _small_table(name: str) -> tuple[pd.DataFrame, pd.Series, str]:
    if "TREECOMPILE_TEST_DATA" not in os.environ:
        raise SystemExit("Set TREECOMPILE_TEST_DATA to the folder that holds the public tables.")
    file, header, task = _SMALL_TABLES[name]
    frame = pd.read_csv(
        Path(os.environ["TREECOMPILE_TEST_DATA"], file), header=header, na_values="?"
    )
    return frame, frame.pop(frame.columns[-1]), task


def made_up(n_seen: int, n_columns: int, n_classes: int = 0) -> Problem:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_seen * 5 // 4, n_columns))).rename(columns=str)
    labels = frame["0"] * frame["1"] + np.sin(frame["2"]) + frame["3"] + rng.normal(size=len(frame))
    if n_classes:
        labels = pd.qcut(labels, n_classes, labels=False)
    return Problem("made-up", "Classifier" if n_classes else "Regressor", frame, labels, n_seen)


def fit_seconds(estimator: Any, problem: Problem) -> float:
    return best_seconds(estimator.fit, *problem.seen)


def best_seconds(function: Callable[..., object], *arguments: Any) -> float:
    """The processor time of the quickest call."""
    seconds: list[float] = []
    while sum(seconds) < _STEADY_SECONDS:
        start = time.process_time()
        function(*arguments)
        seconds.append(time.process_time() - start)
    return min(seconds)
