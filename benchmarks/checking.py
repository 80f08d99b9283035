"""How often `check` raises a false alarm, and how often it puts a changed column first.

Each model is trained on half of a real table, or on 6,000 rows, and checked on the other rows.
"""

import argparse
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from datasets import table

import treecompile as tc
from treecompile.showing.data.measures import importances

TABLES = [
    "adult",
    "ames",
    "bank",
    "california",
    "higgs",
    "wine",
    "air",
    "bikes",
    "covtype",
    "letter",
]
UNITS = [60, 1000, 0.01, 1 / 12]
MATTERS = 0.05  # of a model's gain


def models(task: str) -> Iterator[Any]:
    yield getattr(tc, f"DecisionTree{task}")()
    yield getattr(tc, f"RandomForest{task}")(n_estimators=10, random_state=0)
    yield getattr(lightgbm, f"LGBM{task}")(n_estimators=20, verbose=-1)
    yield getattr(xgboost, f"XGB{task}")(n_estimators=15, enable_categorical=True)


def changes(
    rows: pd.DataFrame, name: str, random: np.random.Generator
) -> Iterator[tuple[str, pd.DataFrame, set[str]]]:
    """Change one column in each way that suits it, and name the columns that may come first."""
    column, is_text = rows[name], rows[name].dtype == "category"
    yield "gone empty", rows.assign(**{name: column.where(np.zeros(len(rows), bool))}), {name}
    if is_text:
        recoded = column.cat.rename_categories(lambda category: f"code {category}")
        yield "recoded", rows.assign(**{name: recoded}), {name}
    else:
        yield "other unit", rows.assign(**{name: column * random.choice(UNITS)}), {name}
    alike = [
        other for other in rows if other != name and (rows[other].dtype == "category") == is_text
    ]
    if alike:
        other = str(random.choice(alike))
        yield "swapped", rows.assign(**{name: rows[other], other: column}), {name, other}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES)
    random, results = np.random.default_rng(0), defaultdict(list)
    warnings.simplefilter("ignore")
    for name in parser.parse_args().tables:
        frame, labels, task = table(name)
        order = random.permutation(len(frame))
        frame = frame.iloc[order].set_axis([f"c{k}" for k in range(frame.shape[1])], axis=1)
        frame = frame.reset_index(drop=True)
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
        labels = labels.iloc[order]
        labels = pd.factorize(labels)[0] if task == "Classifier" else labels.to_numpy()
        n_seen = min(len(frame) // 2, 6000)
        unseen = frame[n_seen:]
        for estimator in models(task):
            model = tc.load(estimator.fit(frame[:n_seen], labels[:n_seen]))
            for n_rows in (200, 200, 200, 2000, 20_000):
                rows = unseen.sample(min(n_rows, len(unseen)), random_state=random)
                results["false alarms", n_rows].append(not tc.check(model, rows).ok)
            for index in np.flatnonzero(importances(model) >= MATTERS):
                for n_rows in (200, 2000):
                    rows = unseen.sample(min(n_rows, len(unseen)), random_state=random)
                    for kind, changed, right in changes(rows, model.feature_names[index], random):
                        first = tc.check(model, changed).columns[:1]
                        results[kind, n_rows].append(bool(right & {*first}))
        million = unseen.sample(1_000_000, replace=True, random_state=random)
        start = time.perf_counter()
        results["false alarms", 1_000_000].append(not tc.check(model, million).ok)
        print(f"{name}: a million rows in {time.perf_counter() - start:.1f} s", flush=True)
    for (kind, n_rows), outcomes in sorted(results.items()):
        print(f"{kind:>12} in {n_rows:>9,} rows: {np.mean(outcomes):6.1%} of {len(outcomes)}")


if __name__ == "__main__":
    main()
