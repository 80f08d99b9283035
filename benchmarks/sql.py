"""Our SQL against orbital's at its better setting. Run it as `python -m benchmarks.sql`."""

import gc
import math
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
from treecompile.targets.sql.running.databases import connect

NAMES = [f"f{k}" for k in range(20)]
N_ROWS = {"duckdb": (100_000, 1_000_000), "sqlite": (20_000,), "postgres": (20_000,)}
_ROUNDS, _SLOW_SECONDS = 15, 1.0


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    gc.collect()  # so that nobody is timed clearing up after a rival
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def random_rows(n_rows: int, seed: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, 20)), columns=NAMES)


def fill_table(database: Any, engine: str, n_rows: int) -> None:
    """With rows that the models have not seen, and that do not repeat."""
    database.query(f"CREATE TABLE t ({', '.join(f'{n} DOUBLE PRECISION' for n in NAMES)})")
    if engine == "duckdb":  # which reads literals slowly
        normal = ", ".join(["sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())"] * len(NAMES))
        database.query(f"INSERT INTO t SELECT {normal} FROM range({n_rows})")
        return
    for rows in np.array_split(random_rows(n_rows, seed=1).values, n_rows // 1000):
        database.query(f"INSERT INTO t VALUES {', '.join(map(str, map(tuple, rows.tolist())))}")


def best_seconds(database: Any, queries: list[str]) -> list[float]:
    """Rivals take turns. One that takes seconds is steady enough, and is timed once."""
    best = [math.inf] * len(queries)
    for turn in range(_ROUNDS):
        for k, sql in enumerate(queries):
            if not turn or best[k] < _SLOW_SECONDS:
                seconds, _ = timed(partial(database.query, f"CREATE TABLE scored AS {sql}"))
                best[k] = min(best[k], seconds)
                database.query("DROP TABLE scored")
    return best


def compare(title: str, pipeline: Any, engine: str) -> None:
    def theirs(separate_trees: bool) -> str:
        types = dict.fromkeys(NAMES, orbital.types.DoubleColumnType())
        parsed = orbital.parse_pipeline(pipeline, features=types)
        return orbital.export_sql("t", parsed, dialect=engine, separate_trees=separate_trees)

    def ours() -> str:
        return tc.emit(pipeline, "sql", dialect=engine, table="t", keep=[])["predict.sql"]

    made = [timed(make) for make in (ours, partial(theirs, False), partial(theirs, True))]
    results = {"generate": [seconds for seconds, _ in made]}
    for n_rows in N_ROWS[engine]:
        with started(engine) as url, closing(connect(url, read_only=False)) as database:
            fill_table(database, engine, n_rows)
            results[f"{n_rows:,}"] = best_seconds(database, [sql for _, sql in made])
    for work, (own, *others) in results.items():
        best = min(others)
        print(
            f"{title:8} {engine:9} {work:9} {own:6.3f} s, orbital {best:6.3f} s: {best / own:.2f}x"
        )


def main() -> None:
    frame = random_rows(1000, seed=0)
    amount = frame.sum(axis=1) + frame.f0 * frame.f1
    # With more trees, orbital's SQL has too many columns for SQLite and PostgreSQL.
    forest = RandomForestClassifier(25, max_depth=6, random_state=0)
    boosting = GradientBoostingRegressor(n_estimators=50, max_depth=5, random_state=0)
    pipelines = {
        "forest": make_pipeline(forest).fit(frame, np.digitize(amount, [-2, 2])),
        "boosting": make_pipeline(boosting).fit(frame, amount),
    }
    for title, pipeline in pipelines.items():
        for engine in N_ROWS:
            compare(title, pipeline, engine)


if __name__ == "__main__":
    main()
