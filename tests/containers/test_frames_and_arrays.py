"""How frames and arrays bind to features, in memory and compiled alike."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from tests.support.models import Split, model_of
from treecompile.ir import Feature

FEATURES = [
    Feature("age"),
    Feature("city", "category", ("Oslo", "7995")),
    Feature("zone", "category", (30, 10)),
]
MODEL = model_of(
    Split(0, [40], 0, 100),
    Split(1, [0], 10, Split(1, [1], 20, 30, missing_right=True), missing_right=True),
    Split(2, [0], 1, Split(2, [1], 2, 3)),
    features=FEATURES,
)
FRAME = pd.DataFrame({"age": [30, 50, 50], "city": ["Oslo", "7995", "Rome"], "zone": [30, 10, 20]})
EXPECTED = [11, 122, 133]


@pytest.fixture(scope="module", params=["model", "compiled"])
def predict(request):
    return (MODEL if request.param == "model" else tc.compile(MODEL)).predict


@pytest.mark.parametrize(
    "data",
    [
        FRAME,
        FRAME[["zone", "city", "age"]].assign(other="x"),
        FRAME.astype("category"),
        FRAME.convert_dtypes(),
        FRAME.astype(object).assign(age=[Decimal(30), np.float32(50), np.int8(50)]),
        FRAME.set_axis([5, 5, 1]),
        FRAME.to_numpy(),
        FRAME.to_numpy().tolist(),
        FRAME.to_dict("records"),
        list(FRAME[["zone", "city", "age"]].itertuples(index=False)),
        list(FRAME.itertuples()),
        list(FRAME.rename(columns={"city": "a city"}).itertuples(index=False)),
        np.array([[30, 0, 30], [50, 1, 10], [50, -1, 20]]),
        np.array([[30, 0, 30], [50, 1, 10], [50, 0.5, 10.5]], np.float32),
        np.array([[30, 0, 30], [50, 1, 10], [50, 2, 1]], ">f8"),
        np.asfortranarray([[50, 9, 20.0], [50, 1, 10], [30, 0, 30]])[::-1],
    ],
)
def test_every_form_gives_the_same_answers(predict, data):
    assert predict(data).tolist() == EXPECTED


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_kinds_of_missing(predict, gap):
    assert predict([[gap, gap, gap]]).tolist() == [31]


def test_masked_cells_are_missing():
    masked = np.ma.masked_equal([[50.0, 0, 30]], 50)
    assert MODEL.predict(masked).tolist() == tc.compile(MODEL).predict(masked).tolist() == [11]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.rename(columns={"age": "Age"}), "no column 'age'. Did you mean 'Age'"),
        (pd.concat([FRAME, FRAME["age"]], axis=1), "more than one column named 'age'"),
        (FRAME.assign(age="30"), "'age' takes numbers, but got '30'"),
        (FRAME.assign(city=7995), "'city' takes text, but got 7995"),
        (FRAME.assign(zone="10"), "'zone' takes numbers, but got '10'"),
        (FRAME.assign(age=pd.Timestamp("2020-01-01")), "'age' takes numbers"),
        (np.zeros((2, 4)), "rows of 3 values each"),
        ([30, "Oslo"], "rows of 3 values each"),
        ([[30, "Oslo", 10], [30]], "rows of 3 values each"),
        ([{"age": 30}], "A row has no column 'city'"),
    ],
)
def test_bad_data_is_named(predict, data, message):
    with pytest.raises(tc.TreecompileError, match=message):
        predict(data)


def test_a_model_with_made_up_names_takes_a_frame_by_position():
    model = replace(MODEL, positional=True)
    assert model.predict(FRAME.set_axis(list("abc"), axis=1)).tolist() == EXPECTED


def test_a_dtype_that_matters_is_enforced():
    model = model_of(1.0, features=[Feature("x", dtype="float32", dtype_matters=True)])
    assert model.predict(np.zeros((1, 1), np.float32)) == [1]
    with pytest.raises(tc.TreecompileError, match="'x' is float64.*loaded for float32"):
        model.predict(pd.DataFrame({"x": [0.0]}))


def test_one_named_tuple_binds_by_name():
    row = next(FRAME[["zone", "city", "age"]].iloc[1:].itertuples(index=False))
    assert tc.compile(MODEL).predict(row) == EXPECTED[1]
