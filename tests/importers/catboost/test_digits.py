"""A file does not say whether categories that are all digits were numbers or text."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from tests.importers.catboost.fitting import fit, saved
from tests.support.running import assert_verifies, score_file, write
from treecompile.tables import ReadOptions
from treecompile.tables.rows import read_rows

SHOPS = pd.DataFrame({"shop": np.tile([-3, 0, 7, 10], 50)})
PLAIN, PADDED = ["-3", "0", "7", "10", "8", "08"], ["-03", "00", "07", "0010"]


@pytest.fixture(scope="module")
def estimator():
    return fit("Regressor", SHOPS, SHOPS.shop % 4 + SHOPS.shop, one_hot_max_size=9)


@pytest.fixture
def path(estimator, tmp_path):
    return saved(estimator, tmp_path, SHOPS)


def in_sql(model, shops):
    (code,) = tc.emit(model, "sql", dialect="duckdb").values()
    query = f"SELECT {code} FROM (SELECT unnest(?) AS shop)"
    return [answer for (answer,) in duckdb.execute(query, [shops]).fetchall()]


def by_library(estimator, shops):
    return estimator.predict([[shop] for shop in shops]).tolist()


def test_sql_answers_what_is_the_same_for_text_and_numbers(estimator, path):
    model, numbers = tc.load(path), list(map(int, PLAIN))
    assert in_sql(model, numbers) == by_library(estimator, numbers)
    assert in_sql(model, list(map(float, numbers))) == by_library(estimator, numbers)
    assert in_sql(model, PLAIN + PADDED) == by_library(estimator, PLAIN) + [None] * len(PADDED)
    assert_verifies(model, "sqlite")


def test_a_sample_says_what_a_leading_zero_means(estimator, path):
    as_text, as_numbers = (tc.load(path, sample=SHOPS.astype(kind)) for kind in (str, int))
    assert in_sql(as_text, PADDED) == by_library(estimator, PADDED)
    assert in_sql(as_numbers, PADDED) == by_library(estimator, map(int, PADDED))


@pytest.mark.parametrize("cell", PADDED)
def test_a_file_with_a_leading_zero_is_refused(cell, path, tmp_path):
    tc.load(path).save(tmp_path / "ours.json")
    model, text = tc.load(tmp_path / "ours.json"), f"shop\n7\n{cell}\n"
    write(tmp_path, {"rows.csv": text})
    with pytest.raises(tc.TreecompileError, match=f"Line 3 has '{cell}'.*sample="):
        list(read_rows(tmp_path / "rows.csv", ReadOptions(), model.features))
    done = score_file(tmp_path, model, text)
    assert not done.stdout and b"leading zero" in done.stderr
