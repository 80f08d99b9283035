"""CatBoost with default settings, from a frame with text columns to probabilities, on one thread.

benchmarks/run text_frames [--rounds N] [--rows N]
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import catboost
import lignum
import numpy as np
import pandas as pd
from datasets import table
from timing import seconds_per_call

import treecompile as tc

TABLES = ["adult", "bank"]
N_BATCHES = 4  # that take turns, so that no branch predictor learns one


def rivals(frame: pd.DataFrame, labels: pd.Series, rounds: int) -> dict[str, Callable[[Any], Any]]:
    """Train a model, and give each way to run it. All must agree with CatBoost."""
    text_columns = list(frame.select_dtypes(exclude="number"))
    estimator = catboost.CatBoostClassifier(
        iterations=rounds, cat_features=text_columns, verbose=False, allow_writing_files=False
    ).fit(frame, labels)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "model.cbm"))
        estimator.save_model(path)
        peer = lignum.load(path)
    functions = {
        "treecompile": partial(
            tc.compile(tc.load(estimator, sample=frame)).predict_proba, n_jobs=1
        ),
        "lignum": partial(peer.predict, n_jobs=1),
        "CatBoost": partial(estimator.predict_proba, thread_count=1),
    }
    expected = estimator.predict_proba(frame)[:, 1]
    for name, predict in functions.items():
        second_class = np.reshape(predict(frame), (len(frame), -1))[:, -1]
        np.testing.assert_allclose(second_class, expected, atol=1e-9, err_msg=name)
    return functions


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=1000, help="CatBoost's default is 1000")
    parser.add_argument("--rows", type=int, default=100_000, help="in the largest frame")
    arguments = parser.parse_args()
    print("| Table | Rows | treecompile, ns a row | lignum | CatBoost | Times the faster |")
    print("|---|---|---|---|---|---|")
    for name in TABLES:
        frame, labels, _ = table(name)
        # CatBoost takes no gaps among categories.
        frame = frame.rename(columns=str)
        frame = frame.fillna(dict.fromkeys(frame.select_dtypes(exclude="number"), "unknown"))
        functions = rivals(frame, labels, arguments.rounds)
        for n_rows in 1, 1000, arguments.rows:
            batches = [frame.sample(n_rows, replace=True, random_state=n) for n in range(N_BATCHES)]
            seconds = seconds_per_call({who: (call, batches) for who, call in functions.items()})
            ours, *others = (each / n_rows * 1e9 for each in seconds.values())
            figures = " | ".join(f"{nanoseconds:,.0f}" for nanoseconds in (ours, *others))
            print(f"| {name} | {n_rows:,} | {figures} | {min(others) / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
