"""Database engines that run inside this process, each on a fresh database in memory."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import pandas as pd

from treecompile.backends.sql.dialects import Dialect
from treecompile.ir.arrays import Array
from treecompile.runtime.answers import Unavailable


class Engine(Protocol):
    title: str
    error: type[Exception]

    def create_table(self, name: str, columns: Mapping[str, Array]) -> None:
        """Float columns have NaN for missing, and text columns have None."""

    def query(self, sql: str) -> Sequence[Sequence[object]]: ...

    def close(self) -> None: ...


class Sqlite:
    def __init__(self, dialect: Dialect) -> None:
        self.title = f"SQLite {sqlite3.sqlite_version}"
        self.error: type[Exception] = sqlite3.Error
        self._dialect = dialect
        self._connection = sqlite3.connect(":memory:")

    def create_table(self, name: str, columns: Mapping[str, Array]) -> None:
        schema, _, _ = name.rpartition(".")
        if schema.lower() not in ("", "main", "temp"):
            self._connection.execute(f"ATTACH ':memory:' AS {self._dialect.name(schema)}")
        table = self._dialect.table(name)
        declared = [f"{self._dialect.name(n)} {_sql_type(cells)}" for n, cells in columns.items()]
        self._connection.execute(f"CREATE TABLE {table} ({', '.join(declared)})")
        rows = zip(*(cells.tolist() for cells in columns.values()), strict=True)
        marks = ", ".join("?" * len(columns))
        self._connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def query(self, sql: str) -> Sequence[Sequence[object]]:
        try:
            return self._connection.execute(sql).fetchall()
        except sqlite3.OperationalError as error:
            if str(error) in (f"no such function: {name}" for name in ("exp", "ln", "power")):
                raise Unavailable(f"This {self.title} was built without math functions.") from None
            raise

    def close(self) -> None:
        self._connection.close()


class DuckDb:
    def __init__(self, dialect: Dialect) -> None:
        try:
            import duckdb
        except ImportError:
            raise Unavailable("DuckDB is not installed: pip install duckdb") from None
        self.title = f"DuckDB {duckdb.__version__}"
        self.error: type[Exception] = duckdb.Error
        self._dialect = dialect
        self._connection = duckdb.connect()
        self._connection.execute("SET enable_progress_bar = false")

    def create_table(self, name: str, columns: Mapping[str, Array]) -> None:
        *containers, _ = parts = name.split(".")
        if len(parts) == 3:
            self._connection.execute(
                f"ATTACH IF NOT EXISTS ':memory:' AS {self._dialect.name(parts[0])}"
            )
        if containers:
            schema = self._dialect.table(".".join(containers))
            self._connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        source = {f"c{i}": pd.Series(c, dtype=c.dtype) for i, c in enumerate(columns.values())}
        frame = pd.DataFrame(source).assign(stores_nan=lambda rows: rows.index % 2 == 1)
        selected = []
        for place, (column, cells) in zip(source, columns.items(), strict=True):
            value = f"CAST(given.{place} AS {_sql_type(cells)})"
            if cells.dtype != object:  # a missing number may be stored either way
                value = f"COALESCE({value}, CASE WHEN given.stores_nan THEN 'NaN'::DOUBLE END)"
            selected.append(f"{value} AS {self._dialect.name(column)}")
        relation = self._connection.from_df(frame).set_alias("given").project(", ".join(selected))
        relation.create(self._dialect.table(name))

    def query(self, sql: str) -> Sequence[Sequence[object]]:
        return self._connection.execute(sql).fetchall()

    def close(self) -> None:
        self._connection.close()


ENGINES: dict[str, Callable[[Dialect], Engine]] = {"sqlite": Sqlite, "duckdb": DuckDb}


def _sql_type(cells: Array) -> str:
    return "TEXT" if cells.dtype == object else "DOUBLE"
