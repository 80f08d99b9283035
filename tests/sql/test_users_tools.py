"""The SQL in users' hands: the command line, dbt and a Spark cluster."""

import os
import shlex
import sqlite3
from contextlib import closing

import duckdb
import pytest
from click.testing import CliRunner

import treecompile as tc
from tests.sql.conftest import CHOSEN
from tests.sql.servers import started
from tests.support.models import Split, model_of
from tests.support.running import needs, run, write
from tests.test_examples import run_example
from treecompile.cli.commands import treecompile
from treecompile.ir import Feature

MODEL = model_of(Split(0, [1], 1, 2), features=[Feature("x", "category", ("{{ x }}", "{%{#"))])


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model.json")

    def output_of(command, status=0):
        result = CliRunner().invoke(treecompile, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return output_of


def test_emit_says_that_a_servers_code_was_not_run(cli):
    output = cli("emit model.json --target sql --dialect postgres")
    assert "NOT RUN" in output and "--db URL" in output


def test_verifying_in_a_database_leaves_it_as_it_was(cli, tmp_path):
    with closing(sqlite3.connect("mine.db")) as database:
        database.execute("CREATE TABLE t AS SELECT 'other' AS x")
    before = (tmp_path / "mine.db").read_bytes()
    assert "sql: verified" in cli("verify model.json --db sqlite:///mine.db --table t --form view")
    assert (tmp_path / "mine.db").read_bytes() == before
    cli("verify model.json --db sqlite:///absent.db", status=2)
    assert not (tmp_path / "absent.db").exists()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@/db?host={folder}",
        "postgresql://me:hunter2/x@/db?host={folder}",
        "mysql://me:hunter2@/db?unix_socket={folder}/hunter2",
        "oracle://me:hunter2@/db",
    ],
)
def test_a_password_is_never_printed(cli, tmp_path, url):
    assert "hunter2" not in cli(f"verify model.json --db {url.format(folder=tmp_path)}", status=2)


def test_emit_writes_a_check_script(cli, tmp_path):
    cli("emit model.json --target sql --dialect duckdb --column x=y --check-script")
    assert duckdb.sql((tmp_path / "predict.check.sql").read_text("utf-8")).fetchall()[0][0] == 0


@needs(os.environ.get("TREECOMPILE_DBT", "dbt"))
def test_dbt_builds_the_model(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "seeds").mkdir()
    write(tmp_path / "models", tc.emit(MODEL, "sql", dialect="duckdb", table="raw", form="dbt"))
    project = {
        "dbt_project.yml": "{name: trees, profile: trees}",
        "profiles.yml": "trees: {target: a, outputs: {a: {type: duckdb, path: a.duckdb}}}",
        "seeds/raw.csv": "x\n{{ x }}\n{%{#\nother\n",
    }
    write(tmp_path, project)
    dbt = os.environ.get("TREECOMPILE_DBT", "dbt")
    run(dbt, "build", cwd=tmp_path, env=os.environ | {"DO_NOT_TRACK": "1"})
    with duckdb.connect(tmp_path / "a.duckdb") as database:
        assert dict(database.sql("FROM predict").fetchall()) == {
            "{{ x }}": 1,
            "{%{#": 1,
            "other": 2,
        }


@pytest.mark.skipif("postgres" not in CHOSEN, reason="TREECOMPILE_TEST_ENGINES has no postgres")
def test_the_credit_example(tmp_path, monkeypatch):
    with started("postgres") as url:
        monkeypatch.setenv("DATABASE_URL", url)
        printed = run_example("credit_to_postgres", tmp_path)
    verified, *rest = printed.splitlines()
    assert verified.startswith("sql: verified.") and "3,000 rows of example_loans" in verified
    assert rest[-1] == "The view and the pipeline agree on 3,000 of 3,000 loans."


@pytest.mark.skipif("spark" not in CHOSEN, reason="TREECOMPILE_TEST_ENGINES does not name spark")
def test_the_example_on_a_cluster(tmp_path):
    assert run_example("spark_cluster", tmp_path).splitlines()[-1] == (
        "2 executors scored 6,000 rows, and 0 differ from the model."
    )


@pytest.mark.skipif("spark" not in CHOSEN, reason="TREECOMPILE_TEST_ENGINES does not name spark")
def test_a_compiled_model_in_spark(tmp_path):
    assert run_example("spark_arrow", tmp_path).splitlines()[-1] == (
        "Spark scored 6,000 rows, and 0 differ from the model."
    )
