"""The trainer against scikit-learn and LightGBM, with the same settings, on one core.

    python benchmarks/training.py [fit boosting scores size scaling] [--only NAME ...] [--full]

The public tables are read from the folder that TREECOMPILE_TEST_DATA names. Peers get text as
integer codes, prepared outside the timing. Scores are accuracy or R squared on held-out rows.
A default run takes a few minutes; --full uses every row, and 100 trees or rounds.
"""

import argparse
import math
import tracemalloc
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

import lightgbm
import numpy as np
from datasets import SOURCES
from sklearn import ensemble, tree
from threadpoolctl import threadpool_limits
from training_tables import Problem, fit_seconds, made_up, public

from treecompile import train


def fit(names: list[str], full: bool) -> None:
    """Fit time of trees and forests."""

    def forest(problem: Problem) -> dict[str, int]:
        return {"n_estimators": 100 if full else 20 if problem.n_seen < 100_000 else 3}

    cases = [
        (problem, model, {"max_depth": depth, **size})
        for problem in [*public([*names, "flights"]), made_up(2000, 20, 26), made_up(20_000, 10)]
        for model, size in [("DecisionTree", {}), ("RandomForest", forest(problem))]
        for depth in (8, None)
    ]
    million = made_up(1_000_000, 20 if full else 4, 2)
    cases += [(million, "DecisionTree", {"max_depth": depth}) for depth in (8, None)[: 1 + full]]
    cases += [(million, "RandomForest", {"max_depth": 8, "n_estimators": 10 if full else 2})]
    print("table            rows  model         depth   ours s  sklearn s  speed-up")
    ratios = []
    for problem, model, params in cases:
        ours, theirs = _rivals(model + problem.task, **params)
        our_time, their_time = fit_seconds(ours, problem), fit_seconds(theirs, problem.coded())
        ratios.append(their_time / our_time)
        depth = params["max_depth"] or "any"
        print(
            f"{problem.name:<11} {problem.n_seen:>9,}  {model:<13} {depth:>5}"
            f" {our_time:8.3f} {their_time:10.3f} {ratios[-1]:8.2f}x"
        )
    print(f"speed-up: geometric mean {geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x")


def boosting(names: list[str], full: bool) -> None:
    """Fit time of boosting on 100,000 rows of 20 columns, with trees of depth 3."""
    problem, n_rounds = made_up(100_000, 20), 100 if full else 12
    shared = {"max_depth": 3, "random_state": 0}
    binned = {"early_stopping": False, **shared}
    rivals = {
        "treecompile": train.GradientBoostingRegressor(n_estimators=n_rounds, **binned),
        "GradientBoosting": ensemble.GradientBoostingRegressor(
            n_estimators=n_rounds, min_samples_leaf=20, **shared
        ),
        "HistGradientBoosting": ensemble.HistGradientBoostingRegressor(max_iter=n_rounds, **binned),
        "LightGBM": lightgbm.LGBMRegressor(n_estimators=n_rounds, n_jobs=1, verbose=-1, **shared),
    }
    seconds = {name: fit_seconds(estimator, problem) for name, estimator in rivals.items()}
    print(f"{n_rounds:>3} rounds            seconds  over ours   score")
    for name, estimator in rivals.items():
        ratio, score = seconds[name] / seconds["treecompile"], estimator.score(*problem.unseen)
        print(f"{name:<21} {seconds[name]:7.2f} {ratio:9.2f}x {score:7.3f}")


def scores(names: list[str], full: bool) -> None:
    """Held-out scores of forests, and of boosting against histogram boosting."""
    n_trees, rate = (100, 0.1) if full else (25, 0.2)
    print("table        forest  sklearn  boosting  sklearn   noise")
    for problem in public(names, None if full else 4000):
        histogram = getattr(ensemble, "HistGradientBoosting" + problem.task)
        boosted = getattr(train, "GradientBoosting" + problem.task)
        ours, theirs = _rivals("RandomForest" + problem.task, n_estimators=n_trees)
        figures = [
            _score(ours, problem),
            _score(theirs, problem.coded()),
            _score(boosted(n_estimators=n_trees, learning_rate=rate, random_state=0), problem),
            _score(
                histogram(max_iter=n_trees, learning_rate=rate, random_state=0), problem.coded()
            ),
            _standard_error(theirs, problem.coded()),
        ]
        print(f"{problem.name:<10}", *(f"{figure:8.3f}" for figure in figures))


def size(names: list[str], full: bool) -> None:
    """The best model within a size. scikit-learn's is picked on the held-out rows themselves."""
    print("table        nodes    ours  sklearn  ours is")
    wins = []
    for problem in public(names, None if full else 2400):
        task = "classification" if problem.task == "Classifier" else "regression"
        coded = problem.coded()
        for n_nodes in (100, 1000, 10_000):
            best = train.best_within(n_nodes, *problem.seen, task).best
            ours = best.score(*problem.unseen)
            theirs = max(_score(rival, coded) for rival in _within(n_nodes, problem.task))
            wins.append(ours > theirs)
            print(f"{problem.name:<10} {n_nodes:>7,} {ours:7.3f} {theirs:8.3f}  {best.origin}")
    print(f"ours is better in {sum(wins)} of {len(wins)}")


def scaling(names: list[str], full: bool) -> None:
    """Time and peak memory of one unlimited tree, as the rows grow tenfold."""
    print("     rows  seconds  ns per n log n  peak over table")
    for n_rows in (10_000, 100_000, 1_000_000) if full else (2000, 20_000, 200_000):
        problem, estimator = made_up(n_rows, 10), train.DecisionTreeRegressor(random_state=0)
        seconds = fit_seconds(estimator, problem)
        tracemalloc.start()
        estimator.fit(*problem.seen)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        per_step = seconds * 1e9 / (n_rows * math.log2(n_rows))
        multiple = peak / problem.seen[0].to_numpy().nbytes
        print(f"{n_rows:>9,} {seconds:8.2f} {per_step:15.0f} {multiple:15.1f}x")


def _rivals(name: str, **params: Any) -> list[Any]:
    homes = (train, tree if name.startswith("Decision") else ensemble)
    return [getattr(home, name)(random_state=0, **params) for home in homes]


def _score(estimator: Any, problem: Problem) -> float:
    return estimator.fit(*problem.seen).score(*problem.unseen)


def _standard_error(estimator: Any, problem: Problem) -> float:
    """Of a fitted estimator's score, from the choice of held-out rows."""
    frame, labels = problem.unseen
    predicted = estimator.predict(frame)
    if problem.task == "Classifier":
        losses = predicted != labels
    else:
        losses = (predicted - labels) ** 2 / labels.var()
    return float(np.std(losses) / math.sqrt(len(losses)))


def _within(n_nodes: int, task: str) -> Iterator[Any]:
    for n_leaves in (n_nodes // 2, n_nodes // 6, n_nodes // 20):
        yield _rivals("DecisionTree" + task, max_leaf_nodes=n_leaves)[1]
    for n_trees in (3, 10, 30):
        if (n_leaves := (n_nodes // n_trees + 1) // 2) >= 4:
            yield _rivals("RandomForest" + task, n_estimators=n_trees, max_leaf_nodes=n_leaves)[1]


def main() -> None:
    parts = {part.__name__: part for part in (fit, boosting, scores, size, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument("--only", nargs="+", choices=list(SOURCES), default=list(SOURCES))
    parser.add_argument("--full", action="store_true")
    options = parser.parse_args()
    if strays := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(strays)}")
    with threadpool_limits(1):
        for name in options.parts or parts:
            print(f"\n{parts[name].__doc__}")
            parts[name](options.only, options.full)


if __name__ == "__main__":
    main()
