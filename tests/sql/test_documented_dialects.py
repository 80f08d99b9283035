"""The dialects that cannot be run here: parsed, and held to their documented limits."""

import pytest
import sqlglot
from sqlglot import exp

import treecompile as tc
from tests.support.models import Split, balanced, model_of
from tests.support.programs import derived_model, operator_model, stepped_model
from tests.support.random_models import AWKWARD_TEXTS
from treecompile.ir import Decision, Feature, Target
from treecompile.targets import job_for
from treecompile.targets.sql.dialects import DIALECTS
from treecompile.verification import Verifier

READERS = {"bigquery": "bigquery", "snowflake": "snowflake", "sqlserver": "tsql", "trino": "trino"}
MODEL = model_of(
    Split(0, [0.5], [1, 0, 0], Split(1, [3, 9], [0, 1, 0], [0, 0, 1])),
    Split(2, [0], [0.5, 0.5, 0], [0, 0, 1]),
    features=[
        Feature("Age", refuses_missing=True),
        Feature("a word", "category", tuple(AWKWARD_TEXTS)),
        Feature("flag", "category", (False, True)),
    ],
    target=Target.linked("y", ("it's", "b\\", "é"), 3, "softmax", decision=Decision(0, -5e-324)),
)


def emitted(model, dialect, **options):
    return tc.emit(model, "sql", dialect=dialect, **options)["predict.sql"]


@pytest.mark.parametrize("dialect", READERS)
@pytest.mark.parametrize(
    "options", [{}, {"probability": "é"}, {"table": "a.b"}, {"table": "a.b", "form": "view"}]
)
def test_the_code_and_its_check_parse(dialect, options):
    code = emitted(MODEL, dialect, **options)
    parsed = sqlglot.parse_one(code if "table" in options else f"SELECT {code}", READERS[dialect])
    assert parsed.find(exp.Case)
    script = Verifier(MODEL).check_script(job_for("sql", dialect=dialect, **options))
    assert "wrong_rows" in sqlglot.parse_one(script, READERS[dialect]).named_selects


@pytest.mark.parametrize("dialect", READERS)
@pytest.mark.parametrize("table", [None, "t"])
def test_formulas_and_dates_parse(dialect, table):
    for model in (derived_model(3), operator_model("weekday"), stepped_model("soft vote")):
        code = emitted(model, dialect, table=table)
        parsed = sqlglot.parse_one(code if table else f"SELECT {code}", READERS[dialect])
        assert parsed.find(exp.Case)


def test_sql_server_nests_case_at_most_ten_deep():
    def depth(node):
        return 0 if node is None else isinstance(node, exp.Case) + depth(node.parent)

    model = model_of(balanced(9), balanced(2), features=[Feature("x", refuses_missing=True)])
    parsed = sqlglot.parse_one(f"SELECT {emitted(model, 'sqlserver')}", "tsql")
    assert 6 < max(map(depth, parsed.find_all(exp.Case))) <= 10


def test_sql_server_spells_a_rare_character_as_its_surrogates():
    assert DIALECTS["sqlserver"].text("a\U000e0067") == "(N'a' + NCHAR(56128) + NCHAR(56423))"


def test_a_bigquery_view_joins_the_dataset_of_its_table():
    assert "CREATE OR REPLACE VIEW `a`.`predict` AS" in emitted(
        MODEL, "bigquery", table="a.b", form="view"
    )


def test_snowflake_folds_plain_names_unless_they_are_quoted():
    assert '("AGE")' in emitted(MODEL, "snowflake")
    assert '("Age")' in emitted(MODEL, "snowflake", columns={"Age": '"Age"'})
    assert 'CAST("a word" AS' in emitted(MODEL, "snowflake")


@pytest.mark.parametrize(
    ("model", "dialect", "options", "message"),
    [
        (model_of(*[balanced(8)] * 80), "trino", {"table": "t"}, "limits a statement to 1,000,0"),
        (model_of(*[balanced(8)] * 2), "trino", {}, "510 WHEN clauses.*table="),
        (model_of(balanced(9)), "trino", {"table": "t"}, "511 WHEN clauses.*max_depth="),
        (model_of(balanced(12)), "clickhouse", {"table": "t"}, "262,144.*target='c'"),
        (model_of(*[balanced(1)] * 12_001), "mysql", {"table": "t"}, "over 60 stages"),
        (model_of(Split(0, [1e-310], 1, 2)), "sqlserver", {}, "as 0"),
        (model_of(*[balanced(10)] * 21), "sqlserver", {}, "limit for SQL Server is 21,000"),
        (model_of(balanced(12)), "bigquery", {"table": "a.b", "form": "view"}, "view.*256,000"),
        (MODEL, "bigquery", {"table": "t", "form": "view"}, "DATASET.TABLE"),
        (MODEL, "bigquery", {"columns": {"Age": "a$"}}, "columns="),
        (MODEL, "trino", {"columns": {"Agee": "a"}}, "Did you mean 'Age'"),
        (MODEL, "trino", {"probability": "z"}, "no class 'z'"),
        (MODEL, "trino", {"explain": True, "table": "t"}, "single tree"),
        (MODEL, "trino", {"form": "view"}, "needs table="),
    ],
)
def test_refusals(model, dialect, options, message):
    with pytest.raises(tc.TreecompileError, match=message):
        emitted(model, dialect, **options)
