"""Derived columns and answer steps give what numpy gives, on every real engine."""

import math
import sys
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from tests.sql.formulas import NUMBERS, PAIRS, assert_computes_as_numpy, model_deriving
from tests.sql.tables import BOTH_FORMS, assert_exact, predictions
from tests.support.models import Split, model_of
from tests.support.programs import (
    COLUMN_OPERATORS,
    DATE_PARTS,
    STEPPED_TARGETS,
    applied,
    derived_model,
    operator_model,
    stepped_model,
    with_derived,
)
from treecompile.ir import Derived, Feature
from treecompile.ir.program import OPERATORS
from treecompile.targets.sql.dialects import DIALECTS
from treecompile.targets.sql.formulas.bounds import Bounds
from treecompile.targets.sql.formulas.rewriting import rewritten
from treecompile.targets.sql.options import dialect_at

NUMBER_OPERATORS = sorted(set(COLUMN_OPERATORS) - set(DATE_PARTS))
BINARY = ["add", "subtract", "multiply", "divide", "fmod", "power", "minimum", "maximum"]
CONSTANTS = [0.0, -0.0, 3.0, -7.0, 0.1, -0.25, 1e300, 1e-300, math.inf, math.nan]


@pytest.mark.parametrize("name", NUMBER_OPERATORS)
def test_every_operator_on_special_numbers(database, url, name):
    is_unary = len(OPERATORS[name].operands) == 1
    rows = np.column_stack([NUMBERS, NUMBERS]) if is_unary else PAIRS
    model = model_deriving(lambda a, b: [applied(name, a, b, None)])
    assert_computes_as_numpy(database.query, dialect_at(url), model, rows)


@pytest.mark.parametrize("name", BINARY)
def test_operators_with_a_constant(database, url, name):
    def formulas(a, _):
        return [a.builder.add(name, *pair) for c in CONSTANTS for pair in ((a, c), (c, a))]

    for place in range(2 * len(CONSTANTS)) if name == "fmod" else [None]:
        chosen = slice(None) if place is None else slice(place, place + 1)
        model = model_deriving(lambda a, b, chosen=chosen: formulas(a, b)[chosen])
        rows = np.column_stack([NUMBERS, NUMBERS])
        assert_computes_as_numpy(database.query, dialect_at(url), model, rows, at_least=0.05)


@pytest.mark.parametrize("name", ["add", "multiply", "divide", "minimum", "less", "equal"])
def test_operators_on_infinities_that_the_formula_makes(database, url, name):
    def formulas(a, b):
        up, down = 1 / a, -1 / b
        unary = [applied(each, up, down, None) for each in ("log", "sqrt", "exp", "sin", "float32")]
        return [applied(name, up, down, None), applied(name, up, b, None), up * 0.5, *unary]

    assert_computes_as_numpy(database.query, dialect_at(url), model_deriving(formulas), PAIRS)


def random_formulas(seed, names):
    """A model with every value of a random program, in which constants narrow the bounds."""
    random = np.random.default_rng(seed)

    def formulas(a, b):
        values = [a, b, np.minimum(np.maximum(a, -3), 800), np.abs(b) + 0.5]
        for name in random.choice(names, 14).tolist():
            first, second = (values[at] for at in random.integers(len(values), size=2))
            if random.random() < 0.3:
                second = a.builder.constant(random.choice([2, -0.1, 1e-200, 1e200, 7]))
            values.append(applied(name, first, second, None))
        return values

    return model_deriving(formulas)


@pytest.mark.parametrize("seed", range(12))
def test_random_exact_formulas_on_special_numbers(database, url, seed):
    names = [name for name in NUMBER_OPERATORS if OPERATORS[name].is_exact and name != "fmod"]
    model = random_formulas(seed, [*names, *BINARY[:4] * 3])
    assert_computes_as_numpy(database.query, dialect_at(url), model, PAIRS)


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "sqlite", "mysql"])
def test_every_value_lies_within_its_bounds(dialect):
    """A guard that the bounds call needless is left out, so they must hold."""
    numbers = np.concatenate([NUMBERS, np.random.default_rng(0).normal(size=20) * 3])
    inputs = [column.reshape(-1, 1) for column in np.meshgrid(numbers, numbers)]
    for seed in range(25):
        program = random_formulas(seed, NUMBER_OPERATORS).derived.program
        program, bounds = rewritten(program, [Bounds(), Bounds()], DIALECTS[dialect])
        results = replace(program, results=tuple(range(len(bounds)))).evaluate(inputs)
        for at, (values, own) in enumerate(zip(results, bounds, strict=True)):
            found, about = Bounds.of(values.ravel()), (seed, program.operation_at(at), own)
            assert own.low <= found.low and found.high <= own.high, (found, *about)
            assert own.least <= found.least and found.infinities <= own.infinities, (found, *about)
            assert own.may_be_missing or not found.may_be_missing, about


def test_a_zero_keeps_its_sign_through_a_formula(database, url):
    def formulas(a, b):
        zeros = [-a, np.abs(a * b), a * b, np.ceil(a), np.rint(a), np.trunc(a), np.fmod(a, 1)]
        return [1 / zero for zero in zeros]

    rows = np.array([(a, b) for a in (0, -0.3, 0.3, -2) for b in (0, -1)])
    model = model_deriving(formulas)
    assert_computes_as_numpy(database.query, dialect_at(url), model, rows)
    first = len(model.features)
    trees = [Split(first + k, [0], 0, 2.0**k) for k in range(len(model.derived.columns))]
    model = replace(model, forest=model_of(*trees, features=model.columns).forest)
    assert_exact(model, url, data=rows)


@pytest.mark.parametrize("zeros", [(0.0, -0.0), (-0.0, 0.0)])
@pytest.mark.parametrize("added", [None, 1])
def test_rows_that_differ_in_the_sign_of_a_zero_share_no_answer_in_duckdb(zeros, added):
    (x,) = Derived.builder(1).inputs
    ratio = 1 / (x if added is None else x + added)
    trees = model_of(Split(1, [0], 1, 2), features=[Feature("x"), Feature("ratio")])
    model = with_derived(trees, [Feature("x")], [(Feature("ratio"), ratio)])
    code = tc.emit(model, target="sql", dialect="duckdb")["predict.sql"]
    rows = pd.DataFrame({"id": range(6), "x": [*zeros, *zeros, -3.0, 3.0]})
    answers = duckdb.from_df(rows).query("t", f"SELECT {code} FROM t ORDER BY id").fetchall()

    is_refused = added is None and duckdb.__version__.startswith("1.")
    expected = [
        None if is_refused and str(cell) == "-0.0" else answer
        for cell, answer in zip(rows.x, model.predict(rows), strict=True)
    ]
    assert [answer for (answer,) in answers] == expected


def test_float32_rounds_ties_to_even(database, url):
    bits = np.random.default_rng(0).integers(0x7F7F_FFFF, size=300, dtype=np.int32)
    below, above = (each.view(np.float32).astype(float) for each in (bits, bits + 1))
    ties = (below + above) / 2
    numbers = np.concatenate([ties, -np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    model = model_deriving(lambda a, _: [a.apply("float32")])
    rows = np.column_stack([numbers, numbers])
    assert_computes_as_numpy(database.query, dialect_at(url), model, rows)


def test_remainders_are_exact(database, url):
    random = np.random.default_rng(0)
    divisors = random.choice([0.1, 0.3, 7, 1e-3, 12.75], 600) * random.choice([1, -1], 600)
    multiples = divisors * (10 ** random.uniform(0, 12, 600)).round()
    rows = np.column_stack(
        [np.nextafter(multiples, multiples * random.integers(3, size=600)), divisors]
    )
    model = model_deriving(lambda a, b: [np.fmod(a, b), np.fmod(a, 7)])
    assert_computes_as_numpy(database.query, dialect_at(url), model, rows, at_least=1)


def test_a_remainder_that_is_out_of_reach_gets_no_answer(database, url):
    (x,) = Derived.builder(1).inputs
    trees = model_of(Split(1, [0.5], 1, 2), features=[Feature("x"), Feature("rest")])
    model = with_derived(trees, [Feature("x")], [(Feature("rest"), np.fmod(x, 7))])
    is_native = "fmod" in DIALECTS[dialect_at(url)].arithmetic.functions
    answers = predictions(database, url, model, "BIGINT", [14, 15, 2**60])
    assert answers == [1, 2, 2 if is_native else None]


def test_the_largest_double_is_not_taken_for_infinity(database, url):
    (x,) = Derived.builder(1).inputs
    trees = model_of(Split(1, [1000], 1, 2), features=[Feature("x"), Feature("log")])
    model = with_derived(trees, [Feature("x")], [(Feature("log"), np.log(x))])
    column_type = "float8" if dialect_at(url) == "postgres" else "DOUBLE"
    cell = DIALECTS[dialect_at(url)].double(sys.float_info.max)
    expected = None if dialect_at(url) == "mysql" else 1
    assert predictions(database, url, model, column_type, [cell]) == [expected]


def test_logarithms_of_round_numbers_are_whole(database, url):
    numbers = np.array([*(10.0**k for k in range(16)), *(2.0**k for k in range(-40, 60))])
    model = model_deriving(lambda a, _: [np.floor(np.log10(a)), np.floor(np.log2(a))])
    rows = np.column_stack([numbers, numbers])
    assert_computes_as_numpy(database.query, dialect_at(url), model, rows)


@pytest.mark.parametrize("size", [1, 16, 17, 300])
def test_tables(database, url, size):
    entries = np.random.default_rng(0).normal(size=size).round(1)
    gaps = np.where(entries > 1, math.nan, entries)

    def formulas(a, _):
        return [a.apply("lookup", gaps), a.apply("search", np.sort(entries))]

    numbers = np.concatenate([NUMBERS, entries, np.arange(-1, size + 1, 0.5)])
    rows = np.column_stack([numbers, numbers])
    assert_computes_as_numpy(database.query, dialect_at(url), model_deriving(formulas), rows)


def test_booleans_that_are_read_twice_or_compared(database, url):
    def formulas(a, b):
        first, second = a > 0, b > a
        tests = [
            first == second,
            first != second,
            np.where(first, second, ~second),
            ~first | second,
        ]
        return [np.where(test, 1, 0) for test in tests]

    assert_computes_as_numpy(database.query, dialect_at(url), model_deriving(formulas), PAIRS)


@BOTH_FORMS
@pytest.mark.parametrize("name", [*DATE_PARTS, "divide", "log1p", "power", "not_equal"])
def test_operators_through_the_trees(url, name, table):
    assert_exact(operator_model(name), url, table=table)


@BOTH_FORMS
@pytest.mark.parametrize("seed", range(12))
def test_random_derived_columns(url, seed, table):
    assert_exact(derived_model(seed), url, table=table)


@pytest.mark.parametrize("options", [{}, {"table": "t"}, {"probability": True}])
@pytest.mark.parametrize("name", STEPPED_TARGETS)
def test_answer_steps(url, name, options):
    model = stepped_model(name)
    if "probability" in options:
        options = (
            {"probability": model.classes[1]} if model.classes else {"table": "t", "form": "view"}
        )
    assert_exact(model, url, **options)


def test_the_rule_that_fired_may_test_a_derived_column(url):
    assert_exact(operator_model("divide"), url, table="t", explain=True)


def chained(length):
    """A model whose formula reads each of its values three times."""

    def formulas(a, b):
        for _ in range(length):
            a = np.where(a > b, a / b, b)
        return [a]

    return model_deriving(formulas)


@BOTH_FORMS
def test_a_long_chain_runs(url, table):
    assert_exact(chained(20), url, table=table)


def test_spark_takes_a_longer_chain_as_a_query(url):
    if dialect_at(url) != "spark":
        pytest.skip("only Spark has a lower limit for expressions")
    assert_exact(chained(29), url)
    with pytest.raises(tc.TreecompileError, match="Pass table= for a query"):
        tc.emit(chained(30), "sql", dialect="spark")
    assert_exact(chained(30), url, table="t")


def test_more_variables_in_one_stage_than_a_call_takes_arguments(url):
    model = model_deriving(lambda a, b: [np.abs(a) + k for k in range(1, 301)])
    assert_exact(model, url)


def test_duckdb_divides_by_zero_as_numpy_whatever_its_version(database, url):
    if dialect_at(url) != "duckdb":
        pytest.skip("this is DuckDB's setting")
    database.query("SET ieee_floating_point_ops = false")  # which is how it was before 1.1
    rows = np.array([(a, b) for a in (-1.0, 0.0, 2.0) for b in (0.0, 4.0)])
    assert_computes_as_numpy(database.query, "duckdb", model_deriving(lambda a, b: [a / b]), rows)


@BOTH_FORMS
@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_size_is_linear_in_the_program(dialect, table):
    def size(model):
        return len(
            tc.emit(model, "sql", dialect=dialect, table=table)["predict.sql"].partition("Options")[
                2
            ]
        )

    def wide(n):  # whose early results must be handed on through all the later stages
        def formulas(a, b):
            return [a := np.where(a > b, a / b, b) for _ in range(n)] + [
                b * k for k in range(2, 7 * n)
            ]

        return model_deriving(formulas)

    assert size(chained(24)) < 2.2 * size(chained(12))
    assert size(wide(24)) < 2.3 * size(wide(12))
