"""The engines that run inside this process, each on a table of rows in a database in memory."""

import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing

import pandas as pd

from treecompile.extras import optional_module
from treecompile.ir.arrays import Array
from treecompile.targets.sql.dialects import DIALECTS
from treecompile.targets.sql.running.databases import Database, duckdb_database, sqlite_database

TABLE = "probe_rows"


def _sqlite_holding(columns: Mapping[str, Array]) -> Database:
    connection, name = sqlite3.connect(":memory:"), DIALECTS["sqlite"].name
    declared = [f"{name(column)} {_sql_type(cells)}" for column, cells in columns.items()]
    with closing(connection.cursor()) as cursor:
        cursor.execute(f"CREATE TABLE {TABLE} ({', '.join(declared)})")
        rows = zip(*(cells.tolist() for cells in columns.values()), strict=True)
        cursor.executemany(f"INSERT INTO {TABLE} VALUES ({', '.join('?' * len(columns))})", rows)
    return sqlite_database(connection)


def _duckdb_holding(columns: Mapping[str, Array]) -> Database:
    connection, name = optional_module("duckdb", "duckdb").connect(), DIALECTS["duckdb"].name
    source = {f"c{i}": pd.Series(c, dtype=c.dtype) for i, c in enumerate(columns.values())}
    frame = pd.DataFrame(source).assign(stores_nan=lambda rows: rows.index % 2 == 1)
    selected = []
    for place, (column, cells) in zip(source, columns.items(), strict=True):
        value = f"CAST(given.{place} AS {_sql_type(cells)})"
        if cells.dtype != object:  # a missing number may be stored either way
            value = f"COALESCE({value}, CASE WHEN given.stores_nan THEN 'NaN'::DOUBLE END)"
        selected.append(f"{value} AS {name(column)}")
    connection.from_df(frame).set_alias("given").project(", ".join(selected)).create(TABLE)
    return duckdb_database(connection)


# Float columns have NaN for missing, and text columns have None.
ENGINES: dict[str, Callable[[Mapping[str, Array]], Database]] = {
    "sqlite": _sqlite_holding,
    "duckdb": _duckdb_holding,
}


def _sql_type(cells: Array) -> str:
    return "TEXT" if cells.dtype == object else "DOUBLE"
