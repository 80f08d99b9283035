"""With a database and a table, the SQL is fitted to that table and compared on its rows."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import treecompile as tc
from tests.sql.tables import TABLE_NUMBERS, create_view, new_table, sql_for
from tests.support.models import Split, model_of
from treecompile.ir import Feature, Target
from treecompile.targets import job_for
from treecompile.targets.sql.dialects import DIALECTS
from treecompile.targets.sql.options import dialect_at
from treecompile.targets.sql.running.databases import connect
from treecompile.verification import Verifier

TREE = Split(0, [9.5], 1, 2)
MODEL = model_of(
    Split(0, [13.99], 0, 1),
    Split(1, [30], 0, 2),
    Split(2, [0], 0, 4),
    Split(3, [5], 0, 8),
    features=[
        Feature("Monthly Charges"),
        Feature("Seniority"),
        Feature("PlanName", "category", ("basic", "full")),
        Feature("late"),
        Feature("unused"),
    ],
)


@pytest.fixture
def address(url, tmp_path):
    """A database in a file, where the usual one is in memory and so is never seen twice."""
    return f"{url}/{tmp_path}/mine.db" if url in ("sqlite://", "duckdb://") else url


@pytest.fixture
def make(address):
    """Runs statements, and lets go of the database, as DuckDB needs before another may read it."""

    def run(work):
        with closing(connect(address, read_only=False)) as database:
            return work(database)

    return run


def customers(database, address):
    dialect, name = DIALECTS[dialect_at(address)], f"t{next(TABLE_NUMBERS)}"
    types = {"id": "INTEGER", "monthly_charges": "DECIMAL(9, 2)", '"Seniority"': "INTEGER"}
    types |= {"plan_name": "VARCHAR(9)", "late": "BOOLEAN"}
    columns = ", ".join(f"{dialect.name(column)} {kind}" for column, kind in types.items())
    storage = {"clickhouse": "ENGINE = Memory", "spark": "USING parquet"}.get(
        dialect_at(address), ""
    )
    database.query(f"CREATE TABLE {name} ({columns}) {storage}")
    database.query(
        f"INSERT INTO {name} VALUES (1, 13.99, 31, 'basic', TRUE), (2, 14, 30, 'full', FALSE)"
    )
    return name


def test_features_find_their_columns_and_real_rows_are_compared(make, address):
    table = make(lambda database: customers(database, address))
    job = job_for("sql", db=address, table=table, form="view", name=f"{table}_view", keep=["ID"])
    files = job.emit(MODEL)
    check = Verifier(MODEL).check(job, files)
    assert check.outcome == "verified" and f"2 rows of {table}" in check.detail, check
    (sql,) = files.values()
    for _ in range(2):  # a view replaces its earlier self
        make(lambda database: create_view(database, sql))
    rows = make(lambda database: database.query(f"SELECT * FROM {table}_view ORDER BY id"))
    assert list(map(tuple, rows)) == [(1, 2), (2, 5)]


def test_by_default_the_features_that_the_table_has_are_kept(make, address):
    table = make(lambda database: customers(database, address))
    (sql,) = job_for("sql", db=address, table=table).emit(MODEL).values()
    assert len(make(lambda database: database.query(sql))[0]) == 5


def test_an_absent_column_is_named_and_the_remedy_works(make, address):
    table = make(lambda database: customers(database, address))
    model = model_of(TREE, features=[Feature("Senority")])
    report = tc.verify(model, targets="sql", db=address, table=table)
    assert not report.ok and "for 'senority'. did you mean 'seniority'?" in str(report).lower()
    assert tc.verify(
        model, targets="sql", db=address, table=table, columns={"Senority": "Seniority"}
    )
    report = tc.verify(MODEL, targets="sql", db=address, table=table, keep="idd")
    assert not report.ok and "no column 'idd' for keep=" in str(report)


def test_a_saved_file_is_run_on_its_table(make, address):
    table = make(lambda database: customers(database, address))
    files = job_for("sql", dialect=dialect_at(address), table=table).emit(MODEL)
    check = Verifier(MODEL).check(job_for("sql", db=address), files)
    assert check.outcome == "MISMATCH" and "could not run the code" in check.detail


def test_an_absent_table_is_said(address, make):
    make(lambda database: database.query("SELECT 1"))
    report = tc.verify(model_of(TREE), targets="sql", db=address, table="absent")
    assert report.ok and "no table absent, so its columns were not checked" in str(report)


def test_rows_without_an_answer_are_counted_and_none_at_all_is_a_mismatch(make, address):
    model = model_of(TREE, features=[Feature("x", refuses_missing=True)])
    some, none = (
        make(lambda database, cells=cells: new_table(database, address, "INTEGER", cells))
        for cells in ([1, "NULL"], ["NULL"])
    )
    report = tc.verify(model, targets="sql", db=address, table=some)
    assert report.ok and "Another 1 of its rows get no answer. The first is {'x': None}" in str(
        report
    )
    assert tc.verify(model, targets="sql", db=address, table=none).mismatched == ["sql"]


def test_a_column_of_the_wrong_type_is_refused(make, address):
    table = make(lambda database: new_table(database, address, "DATE", ["NULL"]))
    report = tc.verify(model_of(TREE), targets="sql", db=address, table=table)
    assert not report.ok and "the model takes numbers for 'x'" in str(report)


def test_real_rows_show_a_fault_in_reading_that_probe_rows_cannot(make, address, monkeypatch):
    if dialect_at(address) != "postgres":
        pytest.skip("the fault is PostgreSQL's")
    table = make(lambda database: new_table(database, address, "REAL", [13.99]))
    model = model_of(Split(0, [13.9899999], 1, 2))
    assert tc.verify(model, targets="sql", db=address, table=table)
    careless = replace(DIALECTS["postgres"].read, printed_float=None)
    monkeypatch.setitem(DIALECTS, "postgres", replace(DIALECTS["postgres"], read=careless))
    report = tc.verify(model, targets="sql", db=address, table=table)
    assert report.mismatched and f"1 of 1 rows of {table} differ" in str(report)


def test_a_view_with_other_columns_gets_a_remedy_that_works(make, address):
    if dialect_at(address) != "postgres":
        pytest.skip("only PostgreSQL refuses to change a view's columns")
    table = make(lambda database: new_table(database, address, "INTEGER", [1]))
    options = {"table": table, "form": "view", "name": f"{table}_view"}
    old, new = (
        model_of(Split(0, [9.5], [1, 0], [0, 1]), target=Target("y", classes, 2))
        for classes in (("a", "b"), ("c", "d"))
    )
    make(lambda database: database.query(sql_for(address, old, **options)))
    remedy = f'DROP VIEW "{table}_view"'
    assert remedy not in str(tc.verify(old, targets="sql", db=address, **options))
    assert remedy in str(tc.verify(new, targets="sql", db=address, **options))
    sql = sql_for(address, new, **options)
    assert remedy in sql
    with pytest.raises(Exception, match="cannot change name"):
        make(lambda database: database.query(sql))
    make(lambda database: (database.query(remedy), database.query(sql)))


def test_a_view_never_replaces_a_table(make, address):
    table, other = (make(lambda db: new_table(db, address, "INTEGER", [7])) for _ in range(2))
    sql = sql_for(address, model_of(TREE), table=table, form="view", name=other)
    with pytest.raises(Exception, match=other):
        make(lambda database: create_view(database, sql))
    assert make(lambda database: database.query(f"SELECT x FROM {other}"))[0][0] == 7


def test_exact_names_need_no_connection(make, address):
    table = make(lambda database: customers(database, address))
    model = model_of(Split(0, [30], 1, 2), features=[Feature("Seniority")])
    sql = sql_for(address, model, table=table, exact_names=True)
    assert sorted(map(tuple, make(lambda database: database.query(sql)))) == [(30, 1), (31, 2)]


def test_a_table_that_sqlite_imported_as_text_is_compared_as_it_is_read(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database, database:
        database.execute("CREATE TABLE t (x TEXT, word TEXT, day TEXT)")
        rows = [("10", "a", "2024-01-01"), ("", "", ""), ("12%", "b", "2024-01-01")]
        database.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    features = [Feature("x"), Feature("word", "category", ("a", "b")), Feature("day", "date")]
    model = model_of(TREE, Split(1, [0], 0, 4), Split(2, [1e9], 0, 8), features=features)
    report = tc.verify(model, targets="sql", db=f"sqlite:///{tmp_path}/a.db", table="t")
    assert report.ok and "2 rows of t" in str(report) and "'12%'" in str(report)
