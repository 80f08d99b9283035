"""Making tables in a real engine, and running generated SQL on them."""

import re
from itertools import count

import pytest

import treecompile as tc
from treecompile.targets.sql.options import dialect_at

BOTH_FORMS = pytest.mark.parametrize("table", [None, "t"])
TABLE_NUMBERS = count()


def assert_exact(model, url, **options):
    report = tc.verify(model, targets="sql", db=url, **options)
    if "Trino compiles about" in str(report):
        pytest.skip("this is too much for one expression in Trino")
    assert report.ok, str(report)


def sql_for(url, model, **options):
    return tc.emit(model, "sql", dialect=dialect_at(url), **options).popitem()[1]


def new_table(database, url, column_type, values):
    name, dialect = f"t{next(TABLE_NUMBERS)}", dialect_at(url)
    storage = {"clickhouse": "ENGINE = Memory", "spark": "USING parquet"}.get(dialect, "")
    column_type = f"Nullable({column_type})" if dialect == "clickhouse" else column_type
    database.query(f"CREATE TABLE {name} (id INTEGER, x {column_type}) {storage}")
    rows = ", ".join(f"({k}, {value})" for k, value in enumerate(values))
    database.query(f"INSERT INTO {name} VALUES {rows}")
    return name


def create_view(database, sql):
    for statement in re.split(r";\n(?=CREATE VIEW)", sql):
        database.query(statement)


def predictions(database, url, model, column_type, values):
    """The expression and a view must agree."""
    table = new_table(database, url, column_type, values)
    options = {"table": table, "keep": "id", "form": "view", "name": f"{table}_view"}
    create_view(database, sql_for(url, model, **options))
    rows = database.query(f"SELECT prediction FROM {table}_view ORDER BY id")
    assert database.query(f"SELECT {sql_for(url, model)} FROM {table} ORDER BY id") == rows
    return [prediction for (prediction,) in rows]
