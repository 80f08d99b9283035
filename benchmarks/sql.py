"""Our SQL against orbital's at its better setting. Run it as `python -m benchmarks.sql`."""

import gc
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import orbital
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.pipeline import make_pipeline

import treecompile as tc
from tests.sql.servers import started
from treecompile.runtime.databases import connect

NAMES = [f"f{k}" for k in range(20)]
DOUBLINGS = {"duckdb": 7, "sqlite": 4, "postgres": 4}  # of 1,000 rows


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    gc.collect()  # so that nobody is timed clearing up after a rival
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_of_three(database: Any, table: str, sql: str) -> float:
    """A run of over a second is steady enough, and is timed once."""
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 1:
        create = f"CREATE TABLE {table}_{len(seconds)} AS {sql}"
        seconds.append(timed(partial(database.query, create))[0])
    return min(seconds)


def compare(title: str, pipeline: Any, engine: str, frame: pd.DataFrame) -> None:
    def theirs(separate_trees: bool) -> str:
        types = dict.fromkeys(NAMES, orbital.types.DoubleColumnType())
        parsed = orbital.parse_pipeline(pipeline, features=types)
        return orbital.export_sql("t", parsed, dialect=engine, separate_trees=separate_trees)

    def ours() -> str:
        return tc.emit(pipeline, "sql", dialect=engine, table="t", keep=[])["predict.sql"]

    made = [timed(make) for make in (ours, partial(theirs, False), partial(theirs, True))]
    with started(engine) as url, closing(connect(url, read_only=False)) as database:
        database.query(f"CREATE TABLE t ({', '.join(f'{n} DOUBLE PRECISION' for n in NAMES)})")
        database.query(
            f"INSERT INTO t VALUES {', '.join(map(str, map(tuple, frame.values.tolist())))}"
        )
        for _ in range(DOUBLINGS[engine]):
            database.query("INSERT INTO t SELECT * FROM t")
        runs = [best_of_three(database, f"scored_{k}", sql) for k, (_, sql) in enumerate(made)]
    for work, (own, *others) in {"run": runs, "generate": [s for s, _ in made]}.items():
        best = min(others)
        print(
            f"{title:8} {engine:9} {work:9} {own:6.2f} s, orbital {best:6.2f} s: {best / own:.1f}x"
        )


def main() -> None:
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 20)), columns=NAMES)
    amount = frame.sum(axis=1) + frame.f0 * frame.f1
    # With more trees, orbital's SQL has too many columns for SQLite and PostgreSQL.
    forest = RandomForestClassifier(25, max_depth=6, random_state=0)
    boosting = GradientBoostingRegressor(n_estimators=50, max_depth=5, random_state=0)
    pipelines = {
        "forest": make_pipeline(forest).fit(frame, np.digitize(amount, [-2, 2])),
        "boosting": make_pipeline(boosting).fit(frame, amount),
    }
    for title, pipeline in pipelines.items():
        for engine in DOUBLINGS:
            compare(title, pipeline, engine, frame)


if __name__ == "__main__":
    main()
