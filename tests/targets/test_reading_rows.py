"""Generated code reads a row as the model does."""

import os
import runpy
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest

import treecompile as tc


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
