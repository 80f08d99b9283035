"""A column of any type gets the answers that the model gives on the rows that its driver gives."""

import random
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from tests.sql.tables import new_table, predictions, sql_for
from tests.support.models import Split, model_of
from tests.support.programs import with_derived
from treecompile.ir import Derived, Feature
from treecompile.targets.sql.options import dialect_at

# For each type: its most digits, and how many of them follow the point.
SMALL, INTEGER, BIG = (4, 0), (9, 0), (18, 0)
SHORT, LONG, WIDE = (9, 2), (18, 9), (30, 15)
USUAL_TYPES = {"SMALLINT": SMALL, "INTEGER": INTEGER, "BIGINT": BIG, "DECIMAL(9, 2)": SHORT}
USUAL_TYPES |= {"DECIMAL(18, 9)": LONG, "DECIMAL(38, 15)": WIDE, "REAL": SHORT}
NUMBER_TYPES = {
    "sqlite": {"DOUBLE": LONG, "NUMERIC": LONG, "": LONG},
    "duckdb": {"DOUBLE": LONG, "TINYINT": (2, 0), "UBIGINT": BIG, "HUGEINT": (30, 0)},
    "postgres": {"float8": LONG, "numeric": WIDE, "float(24)": LONG},
    "mysql": {"DOUBLE": LONG, "FLOAT": SHORT, "FLOAT(10, 2)": SHORT, "DOUBLE(10, 2)": SHORT}
    | {"DOUBLE(20, 13)": (15, 13), "BIGINT UNSIGNED": BIG, "INT(12) ZEROFILL": INTEGER},
    "spark": {"DOUBLE": LONG, "TINYINT": (2, 0)},
    "clickhouse": {"Float64": LONG, "UInt64": BIG, "Int128": (30, 0), "Decimal(76, 15)": WIDE},
    "trino": {"DOUBLE": LONG, "TINYINT": (2, 0)},
}
NO_OR_YES = model_of(Split(0, [0], 1, 2), features=[Feature("x", "category", ("no", "yes"))])


def numerals(n_digits, n_decimals, is_signed):
    draw = random.Random(0)
    for _ in range(40):
        digits = str(draw.randrange(10 ** draw.randint(n_decimals + 1, n_digits)))
        digits = digits.rjust(n_decimals + 1, "0")
        sign = draw.choice(["", "-"]) if is_signed else ""
        yield sign + (f"{digits[:-n_decimals]}.{digits[-n_decimals:]}" if n_decimals else digits)


def fetched(database, url, table):
    """The column as the driver returns it. ClickHouse's gives the bytes that Arrow holds."""
    if dialect_at(url) != "clickhouse":
        return [value for (value,) in database.query(f"SELECT x FROM {table} ORDER BY id")]
    ((kind,),) = database.query(f"SELECT any(toTypeName(x)) FROM {table}")
    texts = [text for (text,) in database.query(f"SELECT toString(x) FROM {table} ORDER BY id")]
    return [text and float(np.float32(text) if "Float32" in kind else text) for text in texts]


def counter_of(values):
    """A model that counts the cuts below x, with one on either side of each value."""
    cuts = np.unique([edge for value in values for edge in (np.nextafter(value, -np.inf), value)])
    return model_of(*(Split(0, [cut], 0, 1) for cut in cuts))


@pytest.mark.parametrize("column_type", sorted(set(USUAL_TYPES).union(*NUMBER_TYPES.values())))
def test_every_type_of_number_is_read_as_its_driver_returns_it(database, url, column_type):
    dialect = dialect_at(url)
    digits = (USUAL_TYPES | NUMBER_TYPES[dialect]).get(column_type)
    if digits is None:
        pytest.skip("this is another engine's type")
    is_signed = not any(word in column_type for word in ("UNSIGNED", "ZEROFILL", "UB", "UI"))
    cells = list(numerals(*digits, is_signed))
    if dialect in ("duckdb", "clickhouse", "trino"):  # where a bare numeral may be rounded
        cells = [f"CAST('{cell}' AS {column_type})" for cell in cells]
    cells.append("NULL")
    values = fetched(database, url, new_table(database, url, column_type, cells))
    model = counter_of([float(value) for value in values[:-1]])
    expected = model.predict([[value] for value in values]).tolist()
    assert predictions(database, url, model, column_type, cells) == expected


@pytest.mark.parametrize("cut", [1984, 1984.5, 1985])
def test_mysql_reads_a_year_as_a_number(database, url, cut):
    if dialect_at(url) != "mysql":
        pytest.skip("this is MySQL's type")
    model = model_of(Split(0, [50], 0, Split(0, [cut], 1, 2)))
    years = [1901, 1984, 1985, 1986, 2100]
    expected = [1 if year <= cut else 2 for year in years]
    assert predictions(database, url, model, "YEAR", years) == expected


@pytest.mark.parametrize("digits", [SHORT, (15, 9)])
def test_a_number_stored_as_text_is_that_number(database, url, digits):
    texts = list(numerals(*digits, is_signed=True))
    values = list(map(float, texts))
    model = counter_of(values)
    answers = predictions(database, url, model, "VARCHAR(40)", [f"'{text}'" for text in texts])
    assert answers == model.predict([[value] for value in values]).tolist()


def test_a_model_trained_on_real_columns_answers_the_same_on_their_table(database, url):
    lightgbm = pytest.importorskip("lightgbm")
    column_type = "FLOAT" if dialect_at(url) == "mysql" else "REAL"
    cents = np.random.default_rng(0).integers(1, 40, 300)
    cells = [f"{cent}.99" for cent in cents]
    frame = pd.DataFrame(
        {"x": fetched(database, url, new_table(database, url, column_type, cells))}
    )
    # Each price is a category, so a price that is read a little off is an unknown one.
    frame = frame.astype("category")
    source = lightgbm.LGBMRegressor(n_estimators=3, min_data_per_group=1, cat_smooth=1, verbose=-1)
    source.fit(frame, cents % 7)
    answers = predictions(database, url, tc.load(source, sample=frame), column_type, cells)
    assert len(set(answers)) > 2
    assert answers == pytest.approx(source.predict(frame).tolist(), abs=1e-9)


def test_postgres_reads_a_domain_over_real_as_a_real(database, url):
    if dialect_at(url) != "postgres":
        pytest.skip("only PostgreSQL has domains")
    database.query("CREATE DOMAIN price AS real")
    assert predictions(database, url, counter_of([13.99]), "price", [13.99]) == [1]


def test_a_cut_between_two_floats_needs_no_care_for_reals():
    edge = (float(np.float32(0.1)) + float(np.nextafter(np.float32(0.1), np.float32(1)))) / 2
    if np.float32(edge) != np.float32(0.1):
        edge = np.nextafter(edge, 0)
    for cut, needs_care in ((edge + 4, True), (edge, False), (2.5, False), (13.99, True)):
        sql = tc.emit(model_of(Split(0, [cut], 1, 2)), "sql", dialect="postgres")["predict.sql"]
        assert ("pg_typeof" in sql) == needs_care


def boosters():
    catboost, lightgbm, xgboost = map(pytest.importorskip, ["catboost", "lightgbm", "xgboost"])
    return [
        xgboost.XGBRegressor(n_estimators=2),
        lightgbm.LGBMRegressor(n_estimators=2, verbose=-1),
        catboost.CatBoostRegressor(2, verbose=False, allow_writing_files=False),
    ]


@pytest.mark.parametrize("library", range(3))
def test_a_sample_of_booleans_lets_a_booster_read_their_words(database, url, library):
    frame = pd.DataFrame({"x": [False, True] * 50})
    source = boosters()[library].fit(frame, frame.x * 10.0)
    model, words = tc.load(source, sample=frame), ["'False'", "'True'"]
    expected = pytest.approx(source.predict(frame[:2]).tolist(), abs=1e-6)
    assert predictions(database, url, model, "VARCHAR(9)", words) == expected


@pytest.mark.parametrize("library", range(3))
def test_a_booster_reads_a_column_of_booleans(database, url, library):
    # No split reads `id`, which is a boolean in training and may be checked all the same.
    frame = pd.DataFrame({"x": [False, True] * 50, "id": [False] * 100})
    source = boosters()[library].fit(frame, frame.x * 10.0)
    expected = pytest.approx(source.predict(frame[:2]).tolist(), abs=1e-6)
    model = tc.load(source)
    assert predictions(database, url, model, "BOOLEAN", ["FALSE", "TRUE"]) == expected
    assert predictions(database, url, model, "INTEGER", [0, 1]) == expected
    both = f"SELECT {sql_for(url, model)} FROM (SELECT FALSE AS x, FALSE AS id) AS t"
    assert database.query(both)[0][0] == pytest.approx(source.predict(frame[:1])[0], abs=1e-6)
    if dialect_at(url) == "mysql":
        assert predictions(database, url, model, "BIT(1)", [0, 1]) == expected


@pytest.mark.parametrize("n_trees", [1, 12])
@pytest.mark.parametrize("cut", [0, 1e-35, 0.5, np.nextafter(1, 0)])
def test_mysql_reads_a_bit_beside_any_cut(database, url, cut, n_trees):
    if dialect_at(url) != "mysql":
        pytest.skip("this is MySQL's type")
    model = model_of(*[Split(0, [cut], 0, 1)] * n_trees)
    assert predictions(database, url, model, "BIT(1)", [0, 1]) == [0, n_trees]


def test_mysql_reads_a_bit_as_a_boolean_and_never_an_enum_as_its_position(database, url):
    if dialect_at(url) != "mysql":
        pytest.skip("these are MySQL's types")
    model = model_of(Split(0, [0], 1, 2), features=[Feature("x", "category", (False, True))])
    assert predictions(database, url, model, "BIT(1)", [0, 1]) == [1, 2]
    assert predictions(database, url, model, "ENUM('1', '0')", ["'0'", "'1'"]) == [1, 2]
    model = model_of(Split(0, [9.5], 1, 2))
    assert predictions(database, url, model, "ENUM('20', '2')", ["'20'", "'2'"]) == [None, 1]
    assert predictions(database, url, model, "DATE", ["'2024-01-02'"]) == [None]


def test_a_boolean_is_not_taken_for_an_unknown_word(database, url):
    assert predictions(database, url, NO_OR_YES, "BOOLEAN", ["FALSE", "TRUE"]) == [None, None]
    assert predictions(database, url, NO_OR_YES, "VARCHAR(9)", ["'no'", "'yes'"]) == [1, 2]


def test_a_code_with_decimals_is_not_taken_for_an_unknown_one(database, url):
    model = model_of(Split(0, [0], 1, 2), features=[Feature("x", "category", ("17", "20"))])
    assert predictions(database, url, model, "DECIMAL(9, 2)", [17]) in ([None], [1])
    assert predictions(database, url, model, "INTEGER", [17, 20]) == [1, 2]


@pytest.mark.parametrize("column_type", ["INTEGER", "REAL", "DECIMAL(9, 2)", "BOOLEAN"])
def test_a_number_shows_that_words_were_placed_on_the_wrong_column(database, url, column_type):
    feature = Feature("x", "category", ("a", "b", "7"), may_be_numbers=True)
    model = model_of(Split(0, [0], 1, 2, True), features=[feature])
    values = ["FALSE", "TRUE"] if column_type == "BOOLEAN" else [0, 3]
    assert predictions(database, url, model, column_type, [*values, "NULL"]) == [None, None, 2]
    texts = ["'a'", "'7'", "'3rd'", "'3'"]
    assert predictions(database, url, model, "VARCHAR(9)", texts) == [1, 2, 2, None]


@pytest.mark.parametrize("known", [("a", "b"), ("a  ", "b  ")])
def test_padded_text_is_read_as_the_model_knows_it(database, url, known):
    if dialect_at(url) != "postgres":
        pytest.skip("only PostgreSQL's driver returns padding that a cast drops")
    model = model_of(Split(0, [0], 1, 2, True), features=[Feature("x", "category", known)])
    assert predictions(database, url, model, "CHAR(3)", ["'a'", "'b'", "NULL"]) == [1, 2, 2]


@pytest.mark.parametrize("known", [("a", "b"), ("a", "")])
def test_empty_text_is_missing_in_sqlite_unless_the_model_knows_it(database, url, known):
    # Missing goes left with 'a', as after an imputer, and everything else goes right.
    model = model_of(Split(0, [0], 1, 2), features=[Feature("x", "category", known)])
    is_missing = dialect_at(url) == "sqlite" and "" not in known
    answers = predictions(database, url, model, "VARCHAR(9)", ["''", "NULL", "'z'"])
    assert answers == [1 if is_missing else 2, 1, 2]


def test_a_table_is_never_read_in_place_of_a_column_of_its_name(database, url):
    table = new_table(database, url, "VARCHAR(9)", ["'no'"])
    with pytest.raises(Exception, match=table):
        database.query(sql_for(url, NO_OR_YES, table=table, keep="id", columns={"x": table}))


def date_model(moments):
    seconds = [(moment - datetime(1970, 1, 1)).total_seconds() for moment in moments]
    model = counter_of(seconds)
    return replace(model, features=(Feature("x", "date"),))


def test_dates_and_times_of_every_type(database, url):
    dialect = dialect_at(url)
    texts = ["1950-03-01 00:00:00", "2024-02-29 13:45:59.123456", "2024-02-29 23:59:59.999999"]
    moments = list(map(datetime.fromisoformat, texts))
    model = date_model(moments)
    exact_type = {"mysql": "DATETIME(6)", "clickhouse": "DateTime64(6)", "spark": "TIMESTAMP_NTZ"}
    exact_type = exact_type.get(dialect, "TIMESTAMP(6)")
    cells = [f"'{text}'" for text in texts]
    typed = cells if dialect == "sqlite" else [f"CAST({c} AS {exact_type})" for c in cells]
    assert predictions(database, url, model, exact_type, [*typed, "NULL"]) == [1, 3, 5, 0]
    days = ["'1950-03-01'", "'2024-03-01'"][dialect == "clickhouse" :]  # its Date starts in 1970
    typed = days if dialect == "sqlite" else [f"CAST({day} AS DATE)" for day in days]
    assert predictions(database, url, model, "DATE", typed) == [1, 6][-len(days) :]
    cells += ["'1950-03-01'", "'2024-02-29T13:45:59.123456'", "'2024-02-29T13:46'"]
    assert predictions(database, url, model, "VARCHAR(40)", cells) == [1, 3, 5, 1, 3, 4]


def test_a_zone_or_another_spelling_of_a_date_gets_no_answer(database, url):
    model = date_model([datetime(2024, 1, 1)])
    cells = [
        "'2024-01-01 10:00:00+02:00'",
        "'2024-01-01T10:00Z'",
        "'01/02/2024'",
        "'today'",
        "'17'",
        "'2024-01-01 24:00:00'",
        "'2024-01-01 10:61'",
        "'2024-01-01 23:59:60'",
    ]
    assert predictions(database, url, model, "VARCHAR(40)", cells) == [None] * len(cells)
    if dialect_at(url) in ("postgres", "duckdb"):
        assert predictions(database, url, model, "TIMESTAMPTZ", ["'2024-01-01'"]) == [None]
        assert predictions(database, url, model, "DATE", ["'infinity'"]) == [None]
    if dialect_at(url) != "postgres":  # which raises an error
        assert predictions(database, url, model, "VARCHAR(40)", ["'2023-02-30'"]) == [None]


def test_the_end_of_time_stays_in_its_year(database, url):
    (x,) = Derived.builder(1).inputs
    features = [Feature("x", "date")]
    trees = model_of(Split(1, [9999], 1, 2), features=[*features, Feature("year")])
    model = with_derived(trees, features, [(Feature("year"), x.apply("year"))])
    answers = predictions(database, url, model, "VARCHAR(40)", ["'9999-12-31 23:59:59.999999'"])
    assert answers == [1] or (answers == [None] and dialect_at(url) == "clickhouse")


def test_digits_past_the_microsecond_never_round_into_the_next_day(database, url):
    model = date_model([datetime(2025, 1, 1)])
    answers = predictions(database, url, model, "VARCHAR(40)", ["'2024-12-31 23:59:59.9999999'"])
    assert answers in ([0], [None])


def test_the_zone_of_the_session_moves_no_wall_clock(database, url):
    setting = {
        "duckdb": "SET TimeZone = '{}'",
        "postgres": "SET TimeZone = '{}'",
        "clickhouse": "SET session_timezone = '{}'",
        "spark": "SET TIME ZONE '{}'",
        "trino": "SET TIME ZONE '{}'",
    }.get(dialect_at(url))
    if setting is None:
        pytest.skip("this engine's sessions know no zone by name")
    texts = ["2024-03-10 02:30:00", "2024-11-03 01:30:00"]  # New York skips one, and has one twice
    model = date_model(map(datetime.fromisoformat, texts))
    database.query(setting.format("America/New_York"))
    try:
        assert predictions(database, url, model, "VARCHAR(40)", [f"'{t}'" for t in texts]) == [1, 3]
    finally:
        database.query(setting.format("UTC"))
