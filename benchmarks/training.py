"""Fit time and held-out score against scikit-learn, with the same settings, on one core.

    python benchmarks/training.py [--trees N] [--only NAME ...]

The public tables are read from the folder that TREECOMPILE_TEST_DATA names. Without it, only the
made-up table runs. scikit-learn gets text as integer codes, prepared outside the timing.
"""

import argparse
import os
import time
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from datasets import SOURCES, as_codes, table
from sklearn import ensemble, tree

from treecompile import train


def tables(names: list[str]) -> Iterator[tuple[str, str, pd.DataFrame, pd.Series]]:
    folder = os.environ.get("TREECOMPILE_TEST_DATA")
    for name in names:
        if name == "made-up":
            rng = np.random.default_rng(0)
            frame = pd.DataFrame(rng.normal(size=(50_000, 20)))
            signal = frame[0] * frame[1] + np.sin(frame[2]) + frame[3]
            yield name, "Regressor", frame, signal + rng.normal(size=len(frame))
        elif folder:
            frame, labels, task = table(name)
            yield name, task, frame, labels


def measure(estimator: Any, frame: pd.DataFrame, labels: pd.Series) -> tuple[float, float]:
    """The CPU seconds to fit four fifths of the rows, and the score on the rest."""
    is_held_out = np.random.default_rng(0).random(len(frame)) < 0.2
    seen = frame[~is_held_out], labels[~is_held_out]
    seconds: list[float] = []
    while sum(seconds) < 0.2:
        start = time.process_time()
        estimator.fit(*seen)
        seconds.append(time.process_time() - start)
    return min(seconds), estimator.score(frame[is_held_out], labels[is_held_out])


def main() -> None:
    names = [*SOURCES, "made-up"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=20, help="trees in each forest")
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="tables to run")
    options = parser.parse_args()
    models = [
        ("DecisionTree", tree, {}),
        ("RandomForest", ensemble, {"n_estimators": options.trees}),
    ]

    print("table       model         depth   ours s  sklearn s  speed-up   score  sklearn")
    ratios = []
    for name, task, frame, labels in tables(options.only):
        for model, module, size in models:
            for depth in (8, None):
                params = {"max_depth": depth, "random_state": 0, **size}
                ours, theirs = (getattr(home, model + task)(**params) for home in (train, module))
                our_time, our_score = measure(ours, frame, labels)
                their_time, their_score = measure(theirs, as_codes(frame), labels)
                ratios.append(their_time / our_time)
                print(
                    f"{name:<11} {model:<13} {depth or 'any':>5} {our_time:8.3f} "
                    f"{their_time:10.3f} {ratios[-1]:8.2f}x {our_score:7.3f} {their_score:8.3f}"
                )
    if ratios:
        print(f"speed-up: geometric mean {geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
