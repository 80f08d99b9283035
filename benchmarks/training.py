"""The trainer against scikit-learn and LightGBM, at default settings, on one core.

    python benchmarks/training.py [boosting trees predict search size scaling] [--only NAME ...]

The public tables are read from the folder that TREECOMPILE_TEST_DATA names. We are given text as
text. scikit-learn gets it as integer codes and LightGBM as categories, prepared outside the timing.
Scores are accuracy or R squared on held-out rows, and times are processor time.

The default run takes about three minutes. --full adds extra trees, a table of 120,000 rows, and
the parts `size` and `scaling`. benchmarks/doors.py times the reading of CSV files.
"""

import argparse
import math
import resource
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import lightgbm
import numpy as np
from sklearn import ensemble, tree
from threadpoolctl import threadpool_limits
from training_tables import NAMES, Problem, best_seconds, fit_seconds, made_up, public

import treecompile as tc
from treecompile import train

_SMALL = 1000  # rows; below this, a fit is mostly numpy's cost per call
_HEADING = "table          rows  model          ours s    peer s    ratio   score    peer   noise"


def boosting(names: list[str], full: bool) -> None:
    """Boosting against LightGBM. The ratio is our time over theirs."""
    print(_HEADING)
    results = []
    for problem in public(names):
        ours = getattr(train, "GradientBoosting" + problem.task)(random_state=0)
        theirs = getattr(lightgbm, "LGBM" + problem.task)(n_jobs=1, verbose=-1)
        speed_up, lead = _race(
            "boosting", ours, problem, theirs, problem.categorical(), slower=True
        )
        results.append((problem, 1 / speed_up, lead))
    _summarise("times as slow", results, worst=max)


def trees(names: list[str], full: bool) -> None:
    """Trees and forests against scikit-learn. The ratio is their time over ours."""
    print(_HEADING)
    for models in [("DecisionTree", "RandomForest"), ("ExtraTrees",)][: 2 if full else 1]:
        results = []
        for problem in public(names):
            for model in models:
                ours, theirs = _rivals(model + problem.task)
                results.append((problem, *_race(model, ours, problem, theirs, problem.coded())))
        _summarise("times as fast", results, worst=min)


def predict(names: list[str], full: bool) -> None:
    """Our estimators' own predict on 300,000 rows, as times the speed of scikit-learn's."""
    print("table       model             first call  later calls")
    chosen = names if full else [name for name in names if name in ("adult", "california")]
    for problem in public(chosen):
        rows = np.random.default_rng(0).integers(len(problem.frame), size=300_000)
        raw, coded = problem.frame.iloc[rows], problem.coded().frame.iloc[rows]
        forest = {} if full else {"n_estimators": 20}
        for model, params in [
            ("DecisionTree", {}),
            ("RandomForest", forest),
            ("GradientBoosting", {}),
        ]:
            ours, theirs = _rivals(model + problem.task, **params)
            ours.fit(*problem.seen)
            theirs.fit(*problem.coded().seen)
            start = _processor_seconds()
            ours.predict(raw)
            first = _processor_seconds() - start
            ours.predict(raw)
            later, peer = best_seconds(ours.predict, raw), best_seconds(theirs.predict, coded)
            print(f"{problem.name:<11} {model:<17} {peer / first:9.2f}x {peer / later:11.2f}x")


def search(names: list[str], full: bool) -> None:
    """--model auto over one boosting fit, and the whole command with --max-nodes on 200 rows."""
    print("table          rows  auto over boosting   score  boosting  max-nodes s  auto chose")
    for problem in public(names if full else [name for name in names if name != "letter"]):
        frame, labels = problem.seen
        table = frame.assign(label=labels)
        task = "classification" if problem.task == "Classifier" else "regression"
        boosted = getattr(train, "GradientBoosting" + problem.task)(random_state=0)
        seconds = fit_seconds(boosted, problem)
        start = _processor_seconds()
        model = tc.fit(table, model="auto", task=task).model
        ratio = (_processor_seconds() - start) / seconds
        scores = [1 - _losses(each, problem).mean() for each in (model, boosted)]
        command = f"{_max_nodes_seconds(problem):12.2f}" if problem.n_seen < _SMALL else " " * 12
        print(
            f"{problem.name:<11} {problem.n_seen:>7,} {ratio:18.1f}x {scores[0]:7.3f} "
            f"{scores[1]:9.3f} {command}  {model.origin}"
        )


def size(names: list[str], full: bool) -> None:
    """The best model within a size. scikit-learn's is picked on the held-out rows themselves."""
    print("table        nodes    ours  sklearn  ours is")
    wins = []
    for problem in public(names, most_seen=2400):
        task = "classification" if problem.task == "Classifier" else "regression"
        coded = problem.coded()
        for n_nodes in (100, 1000, 10_000):
            best = train.best_within(n_nodes, *problem.seen, task).best
            ours = best.score(*problem.unseen)
            rivals = (rival.fit(*coded.seen) for rival in _within(n_nodes, problem.task))
            theirs = max(rival.score(*coded.unseen) for rival in rivals)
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


def _race(
    model: str, ours: Any, problem: Problem, theirs: Any, prepared: Problem, *, slower: bool = False
) -> tuple[float, float]:
    """Fit both and print a line. Give our speed-up, and our score's lead in standard errors."""
    our_time, their_time = fit_seconds(ours, problem), fit_seconds(theirs, prepared)
    our_losses, their_losses = _losses(ours, problem), _losses(theirs, prepared)
    noise = max(their_losses.std(), our_losses.std()) / math.sqrt(len(their_losses))
    ratio = our_time / their_time if slower else their_time / our_time
    print(
        f"{problem.name:<11} {problem.n_seen:>7,}  {model:<12} {our_time:8.3f} {their_time:9.3f}"
        f" {ratio:7.2f}x {1 - our_losses.mean():7.3f} {1 - their_losses.mean():7.3f} {noise:7.3f}",
        flush=True,
    )
    lead = their_losses.mean() - our_losses.mean()
    return their_time / our_time, lead / noise if noise else 0.0


def _summarise(unit: str, results: list[tuple[Problem, float, float]], worst: Any) -> None:
    large = [each for each in results if each[0].n_seen >= _SMALL]
    for title, some in (("all tables", results), (f"{_SMALL:,} rows or more", large)):
        if some:
            ratios = [ratio for _, ratio, _ in some]
            print(
                f"{title}: {geometric_mean(ratios):.2f} {unit} in the geometric mean, and "
                f"{worst(ratios):.2f} at worst"
            )
    behind = [problem.name for problem, _, lead in results if lead < -1]
    print(f"scores more than one standard error behind: {', '.join(behind) or 'none'}")


def _losses(model: Any, problem: Problem) -> np.ndarray:
    """Each held-out row's loss, scaled so that one minus their mean is the score."""
    frame, labels = problem.unseen
    predicted, actual = model.predict(frame), labels.to_numpy()
    if problem.task == "Classifier":
        return (predicted != actual).astype(float)
    return (predicted - actual) ** 2 / actual.var()


def _processor_seconds() -> float:
    """The time of this process and of its children, such as a compiler."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def _max_nodes_seconds(problem: Problem) -> float:
    with tempfile.TemporaryDirectory() as folder:
        problem.frame.assign(label=problem.labels)[:200].to_csv(Path(folder, "t.csv"), index=False)
        command = [sys.executable, "-m", "treecompile", "train", "t.csv", "--max-nodes", "1000"]
        start = _processor_seconds()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return _processor_seconds() - start


def _rivals(name: str, **params: Any) -> tuple[Any, Any]:
    home = tree if name.startswith("Decision") else ensemble
    theirs = getattr(home, name.replace("Gradient", "HistGradient"))
    return getattr(train, name)(random_state=0, **params), theirs(random_state=0, **params)


def _within(n_nodes: int, task: str) -> Iterator[Any]:
    for n_leaves in (n_nodes // 2, n_nodes // 6, n_nodes // 20):
        yield _rivals("DecisionTree" + task, max_leaf_nodes=n_leaves)[1]
    for n_trees in (3, 10, 30):
        if (n_leaves := (n_nodes // n_trees + 1) // 2) >= 4:
            yield _rivals("RandomForest" + task, n_estimators=n_trees, max_leaf_nodes=n_leaves)[1]


def main() -> None:
    parts = {part.__name__: part for part in (boosting, trees, predict, search, size, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    parser.add_argument("--only", nargs="+", choices=[*NAMES, "flights"])
    parser.add_argument("--full", action="store_true")
    options = parser.parse_args()
    if strays := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(strays)}")
    names = options.only or ([*NAMES, "flights"] if options.full else NAMES)
    with threadpool_limits(1):
        for name in options.parts or (list(parts) if options.full else list(parts)[:4]):
            print(f"\n{parts[name].__doc__}")
            parts[name](names, options.full)


if __name__ == "__main__":
    main()
