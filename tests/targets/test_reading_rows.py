"""Generated code reads a row as the model does."""

import os
import runpy
import sqlite3
import subprocess
import sys
from collections import OrderedDict, namedtuple
from contextlib import closing
from dataclasses import make_dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.running import python_module
from treecompile.ir import Feature, Target


@pytest.fixture
def emitted(tmp_path):
    def emit(columns, labels):
        fitted = tc.DecisionTreeClassifier().fit(
            pd.concat([pd.DataFrame(columns)] * 10), labels * 10
        )
        path = tmp_path / "predict.py"
        path.write_text(tc.emit(fitted, "python")["predict.py"])
        return path

    return emit


def score(path, text):
    return subprocess.run([sys.executable, path], input=text, capture_output=True, text=True)


def test_a_named_tuple_is_read_by_name(emitted):
    predict = runpy.run_path(emitted({"a": [1.0, 9], "b": [5.0, 5]}, ["lo", "hi"]))["predict"]
    rows = pd.DataFrame({"b": [5.0, 5], "a": [1.0, 9]}).itertuples()
    assert list(map(predict, rows)) == ["lo", "hi"]


def test_a_named_tuple_that_lacks_a_name_must_be_in_order(emitted):
    frame = pd.DataFrame({"a b": [1.0, 9], "c": [5.0, 5]})
    predict = runpy.run_path(emitted(frame, ["lo", "hi"]))["predict"]
    assert list(map(predict, frame.itertuples(index=False))) == ["lo", "hi"]
    with pytest.raises(ValueError, match="no 'a b'"):
        predict(next(frame[["c", "a b"]].itertuples(index=False)))


@pytest.fixture
def predict_of_a():
    """Gives "hi" for a high `a`, and reads `A` and `b` too."""
    features = [Feature("a"), Feature("A"), Feature("b")]
    target = Target("y", ("lo", "hi"), 2)
    return python_module(model_of(Split(0, [5], [1, 0], [0, 1]), features=features, target=target))


def sqlite_row(columns):
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        return database.execute(f"select {columns}").fetchone()


class OdbcRow:
    """Has what pyodbc documents of its rows: positions, and the cursor's description."""

    cursor_description = (("b", int), ("A", int), ("a", int))

    def __getitem__(self, place):
        return (1, 1, 9)[place]


def spark_row(**values):
    return pytest.importorskip("pyspark.sql").Row(**values)


def pydantic_row(**values):
    fields = dict.fromkeys(values, (float, ...))
    return pytest.importorskip("pydantic").create_model("Row", **fields)(**values)


@pytest.mark.parametrize(
    "make",
    [
        lambda: sqlite_row("1 as b, 1 as A, 9 as a"),
        lambda: sqlite_row("1 as id, 2 as id, 1 as b, 9 as a, 1 as A"),
        lambda: np.array([(1, 1, 9)], [("b", "f8"), ("A", "i4"), ("a", "f4")])[0],
        lambda: pd.DataFrame({"b": [1], "A": [1], "a": [9]}).to_records()[0],
        lambda: make_dataclass("Row", ["b", "A", "a"])(1, 1, 9),
        lambda: SimpleNamespace(b=1, A=1, a=9),
        lambda: pd.Series({"b": 1, "A": 1, "a": 9}),
        lambda: OdbcRow(),
        lambda: OrderedDict(b=1, A=1, a=9),
        lambda: spark_row(b=1, A=1, a=9),
        lambda: pydantic_row(b=1, A=1, a=9),
    ],
)
def test_rows_that_have_names_are_read_by_name(predict_of_a, make):
    assert predict_of_a.predict(make()) == "hi"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (sqlite_row("9 as x, 1 as A, 1 as b"), "no 'a'"),
        (sqlite_row("9 as a, 1 as a, 1 as A, 1 as b"), "a feature twice"),
        (next(pd.DataFrame({"A": [1], "b": [1]}, index=[9]).itertuples()), "no 'a'"),
        (namedtuple("Row", "x y z")(9, 1, 1), "no 'a'"),
        *((row, "no 'a'") for row in (None, 9, {9, 1, 2}, iter([9, 1, 1]), object())),
        *((row, "one value for each") for row in (b"911", np.array(9), np.ones((1, 3)), range(4))),
        *(([odd, 1, 1], "'a' takes a number") for odd in (b"9", bytearray(b"9"), 9j, 10**400, {})),
        ([np.ones(2), 1, 1], "'a' takes a number"),
        ([np.datetime64(9, "ns"), 1, 1], "'a' takes a number"),
        ([np.complex128(9j), 1, 1], "'a' takes a number"),
    ],
)
def test_what_is_no_row_raises_value_error(predict_of_a, row, message):
    with pytest.raises(ValueError, match=message):
        predict_of_a.predict(row)


def test_a_model_without_names_takes_any_names_in_order_but_never_an_index():
    predict = python_module(tc.DecisionTreeClassifier().fit([[1, 0], [9, 0]], ["lo", "hi"])).predict
    frame = pd.DataFrame({"p": [9], "q": [0]})
    assert predict(next(frame.itertuples())) == predict(sqlite_row("9 as p, 0 as q")) == "hi"
    with pytest.raises(ValueError, match="one value for each"):
        predict(next(frame[["p"]].itertuples()))


def test_an_array_is_refused_where_it_might_hold_codes():
    store = Feature("store", "category", (1, 2), takes_codes=True)
    predict = python_module(model_of(Split(0, [0], 10, 20), features=[store])).predict
    assert predict([1]) == predict({"store": 1}) == 10
    with pytest.raises(ValueError, match="categories or their codes"):
        predict(np.array([1.0]))


def test_a_very_wide_row_is_converted_too():
    kinds = [Feature("when", "date"), Feature("c", "category", ("a", "b"))]
    features = [*kinds, *(Feature(f"x{k}") for k in range(600))]
    trees = Split(0, [0], 0, 1), Split(1, [0], 0, 2), Split(601, [0], 0, 4, True)
    predict = python_module(model_of(*trees, features=features)).predict
    assert predict(["2020-01-01", np.str_("b"), *[0] * 599, None]) == 7


def test_a_closed_pipe_gives_one_line(emitted):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, emitted({"x": [1, 9]}, ["a", "b"])]
    done = subprocess.run(command, input=b"x\n1\n", stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)


def test_a_category_that_looks_like_a_gap_stays_a_category(emitted):
    path = emitted({"c": ["a", "?", "", None]}, list("wxyz"))
    assert score(path, "c,id\na,1\n?,2\n,3\n").stdout.split()[1:] == list("wxy")


def test_a_blank_line_in_one_column_is_a_row(emitted):
    path = emitted({"x": [1, None, 9]}, list("abc"))
    assert score(path, "x\n1\n\n9\n\n").stdout.split()[1:] == list("abc")


def test_a_code_without_its_zeros_is_refused(emitted):
    path = emitted({"zip": ["02134", "10001"]}, ["a", "b"])
    assert score(path, "zip\n02134\n10001\n").stdout.split()[1:] == ["a", "b"]
    assert "has '2134' where the model knows '02134'" in score(path, "zip\n2134\n").stderr


@pytest.mark.parametrize(("kind", "expected"), [("text", ["a", "b"]), ("integer", [None, "b"])])
def test_sql_gives_no_answer_for_a_code_without_its_zeros(kind, expected):
    zips = pd.DataFrame({"zip": ["02134", "10001"] * 10})
    fitted = tc.DecisionTreeClassifier().fit(zips, ["a", "b"] * 10)
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(
            f"create table t(zip {kind}); insert into t values ('02134'), ('10001')"
        )
        database.row_factory = sqlite3.Row
        rows = database.execute(tc.emit(fitted, "sql", table="t")["predict.sql"])
        assert [row["prediction"] for row in rows] == expected
