"""One suite, on every real engine."""

import re
import sys
from dataclasses import replace

import numpy as np
import pytest

import treecompile as tc
from tests.sql.tables import BOTH_FORMS, assert_exact, create_view, new_table, predictions, sql_for
from tests.support.models import Split, X, chain, model_of
from tests.support.random_models import AWKWARD_TEXTS, random_model
from tests.targets.test_grid import model_and_data
from treecompile.ir import Feature, Target
from treecompile.lowering.rules import leaf_rules
from treecompile.targets import job_for
from treecompile.targets.sql.dialects import DIALECTS
from treecompile.targets.sql.options import dialect_at
from treecompile.verification import Verifier

TREE = Split(0, [9.5], 1, 2)
BOUNDED = Feature("x", refuses_missing=True, limits=(-20, 20))
WORDS = model_of(
    *(Split(0, [k, k + 1], 0, 2.0**k) for k in range(len(AWKWARD_TEXTS) + 1)),
    features=[Feature("x", "category", (*AWKWARD_TEXTS, "${x}", "{%{#"))],
)


@BOTH_FORMS
@pytest.mark.parametrize(
    "name",
    [
        *("classification tree", "forest of booleans", "one class", "whole leaves"),
        *("awkward cuts", "awkward leaves", "huge margins", "huge softmax"),
    ],
)
def test_models(url, name, table):
    assert_exact(model_and_data(name)[0], url, table=table)


@BOTH_FORMS
@pytest.mark.parametrize("seed", range(12))
def test_random_models(url, seed, table):
    model = random_model(seed, depth=4)[0]
    assert_exact(model, url, table="t" if len(model.output.targets) > 1 else table)


@BOTH_FORMS
def test_awkward_categories(url, table):
    assert_exact(WORDS, url, table=table)


@BOTH_FORMS
@pytest.mark.parametrize("refuses_missing", [False, True])
def test_many_trees_are_spelled_for_speed_and_stay_exact(url, refuses_missing, table):
    cuts = [-sys.float_info.max, -1.5, 0, 0.1, 1e300, sys.float_info.max]
    trees = [Split(0, [cut], 0, 2.0**k, k % 2 == 0) for k, cut in enumerate(cuts * 2 + cuts[1:])]
    trees += [Split(0, [-1.5, 0.1], 0, 2.0**-1), Split(0, [-1.5, 0.1], 0, 2.0**-2, True)]
    model = model_of(*trees, features=[Feature("x", refuses_missing=refuses_missing)])
    weight = np.random.default_rng(0).random(model.n_nodes)
    assert_exact(replace(model, forest=replace(model.forest, weight=weight)), url, table=table)


def test_a_deep_tree(url):
    assert_exact(model_of(chain(300), chain(300, leans_right=False)), url, table="t")


@BOTH_FORMS
def test_a_thousand_trees(url, table):
    stumps = (Split(0, [k % 5], 0.1 * (k % 7), -0.3) for k in range(1000))
    assert_exact(model_of(*stumps), url, table=table)


def test_exp_overflows_to_infinity_or_else_to_null(database, url):
    assert_exact(model_and_data("overflowing exp")[0], url)
    model = model_of(Split(0, [0], 0, 800), target=Target.linked("y", link="exp"))
    one, huge = predictions(database, url, model, "INTEGER", [0, 1])
    assert one == 1 and (huge is None if dialect_at(url) == "mysql" else float(huge) == np.inf)


@pytest.mark.parametrize("name", ["huge softmax", "huge margins"])
@pytest.mark.parametrize("label", [0, 1])
def test_one_probability(url, name, label):
    assert_exact(model_and_data(name)[0], url, probability=label)


@pytest.mark.parametrize("form", ["view", "dbt"])
def test_forms_with_mapped_columns(url, form):
    assert_exact(WORDS, url, table="a.b", form=form, columns={"x": "Other Name"})


def test_a_filter_on_a_view_reaches_its_table(database, url):
    if dialect_at(url) not in ("postgres", "duckdb", "spark"):
        pytest.skip("this engine raises no error on stray text, or scores the whole table")
    table = new_table(database, url, "VARCHAR(9)", ["'10'", "'stray'"])
    options = {"table": table, "keep": "id", "form": "view", "name": f"{table}_view"}
    create_view(database, sql_for(url, model_of(TREE, TREE), **options))
    assert database.query(f"SELECT * FROM {table}_view WHERE id = 0") == [(0, 4)]


@pytest.mark.parametrize("seed", range(6))
def test_random_models_as_views(url, seed):
    assert_exact(random_model(seed, depth=3)[0], url, table="t", form="view")


@pytest.mark.parametrize("column_type", ["INTEGER", "DECIMAL(9, 2)"])
def test_number_columns(database, url, column_type):
    model = model_of(TREE, TREE, TREE, divisor=2)
    assert predictions(database, url, model, column_type, [9, 10, "NULL"]) == [1.5, 3, 1.5]


def test_boolean_columns(database, url):
    model = model_of(Split(0, [0], 1, 2), features=[Feature("x", "category", (False, True))])
    assert predictions(database, url, model, "BOOLEAN", ["FALSE", "TRUE"]) == [1, 2]


def test_booleans_stored_as_text(database, url):
    model = model_of(Split(0, [0], 1, 2), features=[Feature("x", "category", (False, True))])
    values = ["'false'", "'True'", "'0'", "'1'"]
    assert predictions(database, url, model, "VARCHAR(9)", values) == [1, 2, 1, 2]


def test_other_text_in_a_boolean_column_is_never_answered(database, url):
    model = model_of(Split(0, [0], 1, 2), features=[Feature("x", "category", (False, True))])
    query = f"SELECT {sql_for(url, model)} FROM (SELECT 'maybe' AS x) AS t"
    if DIALECTS[dialect_at(url)].read.number.stray:
        assert list(map(tuple, database.query(query))) == [(None,)]
    else:
        with pytest.raises(Exception, match="maybe"):
            database.query(query)


@pytest.mark.parametrize("feature", [X, BOUNDED])
def test_other_text_in_a_number_column_is_never_answered(database, url, feature):
    model = model_of(TREE, features=[feature])
    assert predictions(database, url, model, "VARCHAR(9)", ["'9'", "'1e1'", "'-.5'"]) == [1, 2, 1]
    if DIALECTS[dialect_at(url)].read.number.stray:
        assert predictions(database, url, model, "VARCHAR(9)", ["'12%'", "'x'"]) == [None, None]
    else:
        with pytest.raises(Exception, match="12%"):
            predictions(database, url, model, "VARCHAR(9)", ["'12%'"])


@pytest.mark.parametrize("column_type", ["INTEGER", "VARCHAR(9)"])
@pytest.mark.parametrize("low", [-20, 3])
def test_a_number_that_must_be_present_and_within_limits(database, url, column_type, low):
    model = model_of(TREE, features=[replace(BOUNDED, limits=(low, 20))])
    values = [f"'{n}'" if "CHAR" in column_type else n for n in (low - 1, low, 20, 21, 100)]
    answers = predictions(database, url, model, column_type, [*values, "NULL"])
    assert answers == [None, 1, 2, None, None, None]


@pytest.mark.parametrize("limits", [(-20, 20), (3, 20)])
def test_nan_and_infinity_are_outside_any_limits(url, limits):
    assert_exact(model_of(TREE, TREE, features=[replace(BOUNDED, limits=limits)]), url)


def test_a_code_that_lost_its_leading_zeros_gets_no_answer(database, url):
    model = model_of(Split(0, [0], 1, 2), features=[Feature("x", "category", ("02134", "90210"))])
    assert predictions(database, url, model, "INTEGER", [2134, 90210]) == [None, 2]


def test_text_is_exact_whatever_the_collation(database, url):
    column_type = {
        "sqlite": "TEXT COLLATE NOCASE",
        "duckdb": "TEXT COLLATE NOCASE",
        "mysql": "VARCHAR(9) CHARACTER SET latin1",
        "spark": "STRING COLLATE UTF8_LCASE",
        "trino": "VARCHAR",
    }.get(dialect_at(url), "TEXT")
    model = model_of(Split(0, [1], 1, 2), features=[Feature("x", "category", ("é", "a"))])
    values = ["'é'", "'a'", "'e'", "'A'", "'a '"]
    assert predictions(database, url, model, column_type, values) == [1, 1, 2, 2, 2]


@BOTH_FORMS
def test_an_absent_column_is_an_error(database, url, table):
    name = new_table(database, url, "INTEGER", [1])
    sql = sql_for(url, model_of(TREE, TREE), table=table and name, columns={"x": "misspelt"})
    with pytest.raises(Exception, match="misspelt"):
        database.query(sql if table else f"SELECT {sql} FROM {name}")


def test_the_rule_that_fired_survives_equal_leaves(database, url):
    model = model_of(Split(0, [9.5], 1, 1))
    table = new_table(database, url, "INTEGER", [9, 10])
    sql = sql_for(url, model, table=table, keep="id", explain=True)
    assert [row[-1] for row in sorted(database.query(sql))] == [
        leaf_rules(model)[leaf] for leaf in (1, 2)
    ]


def test_literals_read_back_bit_for_bit(database, url):
    numbers = np.random.default_rng(0).integers(2**63 - 2**52, size=500).view(np.float64).tolist()
    literals = ", ".join(map(DIALECTS[dialect_at(url)].double, numbers))
    assert list(map(float, database.query(f"SELECT {literals}")[0])) == numbers


@BOTH_FORMS
@pytest.mark.parametrize(
    "model",
    [
        model_of(Split(0, [9.5], 0.25, 2)),
        model_of(
            Split(0, [9.5], [1, 2, 3], [3, 2, 1]),
            target=Target.linked("y", (4, 5, 6), 3, "softmax"),
        ),
        model_of(Split(0, [9.5], [1, 0], [0, 1]), target=Target("y", ("é", "E"), 2)),
    ],
)
def test_the_check_script_counts_wrong_rows(database, url, model, table):
    script = Verifier(model).check_script(job_for("sql", dialect=dialect_at(url), table=table))
    ((wrong, checked),) = database.query(script)
    assert wrong == 0 and checked > 100
    assert 0 < database.query(script.replace(" > ", " >= "))[0][0] < checked


@BOTH_FORMS
@pytest.mark.parametrize("model", [model_of(0.1), model_of(TREE, TREE)])
def test_other_engines_reject_the_default_dialect(database, url, model, table):
    name = new_table(database, url, "INTEGER", [1])
    sql = tc.emit(model, "sql", table=table and name)["predict.sql"]
    query = sql if table else f"SELECT {sql} FROM {name}"
    if dialect_at(url) == "sqlite":
        assert database.query(query)[0][-1] == model.predict([[1]])[0]
    else:
        with pytest.raises(
            Exception, match=re.compile("syntax|parse|function|routine|negative", re.I)
        ):
            database.query(query)
