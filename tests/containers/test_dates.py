"""A date is the same seconds since 1970 in every container."""

from datetime import date, datetime, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import treecompile as tc
from tests.support.models import Split, model_of
from treecompile.ir import Feature

NOON = 1_706_702_400  # on 2024-01-31
MODEL = model_of(Split(0, [NOON], 1, 2, missing_right=True), features=[Feature("when", "date")])
TIMES = [datetime(2024, 1, 31, 12), datetime(2024, 1, 31, 12, 0, 0, 250_000), None]
SECONDS = [NOON, NOON + 0.25, np.nan]
DAYS = [date(1969, 12, 31), date(9999, 12, 31), None]
DAY_SECONDS = [-86_400, 253_402_214_400, np.nan]


@pytest.fixture(scope="module")
def fast():
    return tc.compile(MODEL)


@pytest.mark.parametrize(
    ("column", "seconds"),
    [
        (TIMES, SECONDS),
        (["2024-01-31T12:00", "2024-01-31 12:00:00.250000000", None], SECONDS),
        (list(pd.to_datetime(TIMES)), SECONDS),
        (np.array(TIMES, "M8[ns]"), SECONDS),
        (list(np.array(TIMES, "M8[ms]")), SECONDS),
        (pd.Categorical(pd.to_datetime(TIMES)), SECONDS),
        (pa.array(TIMES), SECONDS),
        (pl.Series(TIMES), SECONDS),
        (DAYS, DAY_SECONDS),
        (["1969-12-31", "9999-12-31", np.nan], DAY_SECONDS),
        (np.array(DAYS, "M8[D]"), DAY_SECONDS),
        (pa.array(DAYS), DAY_SECONDS),
        (pl.Series(DAYS), DAY_SECONDS),
    ],
)
def test_every_form_of_a_date(fast, column, seconds):
    np.testing.assert_array_equal(MODEL.encode({"when": column})[:, 0], seconds)
    cells = column.to_pylist() if isinstance(column, pa.Array) else list(column)
    rows = [{"when": cell} for cell in cells]
    for data in ({"when": column}, rows, pd.DataFrame(rows), np.array(seconds)[:, None]):
        assert fast.predict(data).tolist() == [1, 2, 2]
    assert list(map(fast.predict, rows)) == [1, 2, 2]


@pytest.mark.parametrize("last", ["2024-01-31T23:59:59.999999999", "9999-12-31T23:59:59.999999"])
def test_the_last_moment_of_a_day_stays_on_it(last):
    for column in ([last], np.array([last], "M8")):
        assert MODEL.encode({"when": column})[0, 0] % 86_400 > 86_399


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("01/02/2024", "not written as 2024-01-31"),
        ("2024-02-30", "no day or time of the calendar"),
        ("2024-01-31T12:00:00+01:00", "time zone"),
        ("2024-01-31T12:00:00Z", "time zone"),
        (datetime(2024, 1, 31, tzinfo=timezone.utc), "time zone"),
        (20240131, "takes dates, but got 20240131"),
        (1.7e9, "takes dates"),
    ],
)
def test_what_is_no_date_is_refused(fast, value, message):
    rows = [{"when": value}]
    for data in (rows, pd.DataFrame(rows), pa.Table.from_pylist(rows * 9)):
        for model in (MODEL, fast):
            with pytest.raises(tc.TreecompileError, match=message):
                model.predict(data)
