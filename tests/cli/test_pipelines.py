"""Pickled pipelines on the command line, where the sample is a file that has lost its dtypes."""

import io

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

from tests.importers.pipelines.orders import fitted, orders


def waits(X):
    return pd.DataFrame({"month": X.placed.dt.month, "days": (X.shipped - X.placed).dt.days})


def spelled(X):
    return X[["items"]].astype(str)


def saved(steps, frame):
    pipeline = fitted(steps, frame)
    joblib.dump(pipeline, "pipeline.pkl")
    frame.to_csv("rows.csv", index=False)
    return pipeline


@pytest.mark.parametrize(
    ("steps", "dtype"),
    [
        (waits, "float64"),
        (
            make_column_transformer(
                (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), ["shop"]),
                (MinMaxScaler(), ["price"]),
            ),
            "float32",
        ),
    ],
)
def test_dates_gaps_and_float32_in_a_sample_file(cli, steps, dtype):
    frame = orders().astype({"price": dtype})
    pipeline = saved(steps, frame)
    result = cli("predict pipeline.pkl rows.csv --trust-pickle --sample rows.csv")
    found = pd.read_csv(io.StringIO(result.stdout))["prediction"]
    np.testing.assert_allclose(found, pipeline.predict(frame))


def test_integers_that_a_step_spells_out_need_a_frame_for_a_sample(cli):
    saved([spelled, OneHotEncoder(handle_unknown="ignore", sparse_output=False)], orders())
    result = cli("predict pipeline.pkl rows.csv --trust-pickle --sample rows.csv", status=2)
    assert "Load it in Python" in result.output
