import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pytest

import treecompile as tc
from tests.support.models import Split, balanced, model_of
from treecompile.ir import Feature, Output, Target
from treecompile.targets.sql.dialects import DIALECTS

TREE = Split(0, [9.5], 1, 2)
MANY = Feature("x", "category", tuple(range(10_000)))
TREE_AND_FOREST = pytest.mark.parametrize("n_trees", [1, 2])


@pytest.fixture(params=["sqlite", "duckdb"])
def dialect(request):
    return request.param


def query(dialect, column, values, sql):
    with closing(
        duckdb.connect() if dialect == "duckdb" else sqlite3.connect(":memory:")
    ) as database:
        database.execute(f"CREATE TABLE t (id INTEGER, {column})")
        database.executemany("INSERT INTO t VALUES (?, ?)", list(enumerate(values)))
        return database.execute(sql).fetchall()


def predictions(model, dialect, column, values):
    expression = tc.emit(model, "sql", dialect=dialect)["predict.sql"]
    rows = query(dialect, column, values, f"SELECT {expression} FROM t ORDER BY id")
    return [prediction for (prediction,) in rows]


@TREE_AND_FOREST
@pytest.mark.parametrize("column_type", ["INTEGER", "BIGINT", "REAL", "DOUBLE", "DECIMAL(9, 2)"])
def test_number_columns_of_every_type(dialect, column_type, n_trees):
    model = model_of(*[TREE] * n_trees, divisor=n_trees)
    assert predictions(model, dialect, f"x {column_type}", [9, 10, None]) == [1, 2, 1]


@TREE_AND_FOREST
def test_boolean_columns_and_labels(dialect, n_trees):
    model = model_of(
        *[Split(0, [0], [0, 1], [1, 0])] * n_trees,
        features=[Feature("x", "category", (False, True))],
        target=Target("y", (False, True), 2),
    )
    assert predictions(model, dialect, "x BOOLEAN", [False, True]) == [True, False]


def test_sqlite_reads_numbers_imported_as_text_and_answers_nothing_for_other_text():
    values = ["9", "10", "1e2", " 10.0", "", "12%"]
    assert predictions(model_of(TREE), "sqlite", "x TEXT", values) == [1, 2, 2, 2, 1, None]


def test_sqlite_refuses_an_empty_cell_where_a_number_must_be_present():
    model = model_of(TREE, features=[Feature("x", refuses_missing=True, limits=(-20, 20))])
    assert predictions(model, "sqlite", "x REAL", ["", 10]) == [None, 2]


def test_sqlite_compares_text_exactly_whatever_the_collation():
    model = model_of(Split(0, [0], 1, 2), features=[Feature("x", "category", ("a",))])
    assert predictions(model, "sqlite", "x TEXT COLLATE NOCASE", ["a", "A"]) == [1, 2]


@TREE_AND_FOREST
@pytest.mark.parametrize("table", [None, "t"])
def test_an_absent_column_is_an_error(dialect, table, n_trees):
    sql = tc.emit(model_of(*[TREE] * n_trees), "sql", dialect=dialect, table=table)["predict.sql"]
    with pytest.raises((sqlite3.Error, duckdb.Error), match="column"):
        query(dialect, "other DOUBLE", [1], sql if table else f"SELECT {sql} FROM t")


def test_a_deep_expression_pastes_inside_other_queries(dialect):
    sql = tc.emit(model_of(balanced(11), balanced(11)), "sql", dialect=dialect)["predict.sql"]
    nested = f"SELECT id FROM (SELECT * FROM (SELECT * FROM t WHERE {sql} > 100) a) b"
    assert query(dialect, "x DOUBLE", [50, 51], nested) == [(1,)]


def test_a_large_deep_model_keeps_its_cuts_out_of_sqlites_pool_and_still_pastes():
    model = model_of(*[balanced(11)] * 5)
    sql = tc.emit(model, "sql")["predict.sql"]
    nested = f"SELECT id FROM (SELECT * FROM (SELECT * FROM t WHERE {sql} > 250) a) b"
    assert "coalesce(" in sql
    assert query("sqlite", "x DOUBLE", [50, 51], nested) == [(1,)]
    assert tc.verify(model, targets="sql").ok


def test_a_query_gives_the_kept_columns_then_the_answers(dialect):
    model = model_of(Split(0, [0], [0.25, 0.75], [1, 0]), target=Target("y", ("no", "yes"), 2))
    sql = tc.emit(model, "sql", dialect=dialect, table="t", keep=["id"])["predict.sql"]
    names = "id, prediction, probability_no, probability_yes"
    rows = query(dialect, "x DOUBLE", [0, 1], f"SELECT *, {names} FROM ({sql}) q ORDER BY id")
    assert rows == [(0, "yes", 0.25, 0.75) * 2, (1, "no", 1, 0) * 2]


def test_literals_read_back_bit_for_bit(dialect):
    random = np.random.default_rng(0)
    any_bits = random.integers(2**63 - 2**52, size=10_000).view(np.float64)
    numbers = [*any_bits, *random.normal(size=30_000), *random.normal(size=10_000).round(7)]
    with closing(
        duckdb.connect() if dialect == "duckdb" else sqlite3.connect(":memory:")
    ) as database:
        for chunk in np.split(np.array(numbers), 100):
            literals = ", ".join(map(DIALECTS[dialect].double, chunk.tolist()))
            assert list(database.execute(f"SELECT {literals}").fetchone()) == chunk.tolist()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (model_of(*[balanced(12)] * 40), {}, "WHEN clauses.*target='c'"),
        (model_of(*[Split(0, [9998], 1, 2)] * 1510, features=[MANY]), {}, "listed categories"),
        (model_of(TREE, features=[Feature("x"), Feature("X")]), {}, "cannot tell apart"),
        (model_of(TREE, features=[Feature("Prediction")]), {"table": "t"}, "keep="),
        (model_of(TREE), {"dialect": "oracle"}, "none of 'sqlite'"),
        (model_of(TREE), {"keep": ["id"]}, "keep= needs table="),
        (model_of(TREE), {"dialetc": "duckdb"}, "Did you mean 'dialect'"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.emit(model, "sql", **options)


def test_several_targets_need_a_query():
    model = model_of(TREE)
    model = tc.Model(model.features, model.forest, Output((Target("a"), Target("b"))), "")
    with pytest.raises(tc.TreecompileError, match="table="):
        tc.emit(model, "sql")


@pytest.mark.parametrize(
    "options", [{"table": ["a", "b"]}, {"columns": ["a=b"]}, {"keep": 3}, {"dialect": ["postgres"]}]
)
def test_an_option_of_the_wrong_type(options):
    with pytest.raises(tc.TreecompileError, match=f"{next(iter(options))}= takes"):
        tc.emit(model_of(TREE), "sql", **{"table": "t", **options})
