"""Pickled pipelines on the command line, where the sample is a file that has lost its dtypes."""

import io

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

import treecompile as tc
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


def assert_predicts(cli, pipeline, frame, sample="rows.csv"):
    result = cli(f"predict pipeline.pkl rows.csv --trust-pickle --sample {sample}")
    found = pd.read_csv(io.StringIO(result.stdout))["prediction"]
    np.testing.assert_allclose(found, pipeline.predict(frame), atol=1e-4)


def test_integers_that_a_step_spells_out(cli):
    steps = [spelled, OneHotEncoder(handle_unknown="ignore", sparse_output=False)]
    assert_predicts(cli, saved(steps, orders()), orders())
    saved(steps, orders().astype({"items": float}))
    orders().to_csv("rows.csv", index=False)
    result = cli("predict pipeline.pkl rows.csv --trust-pickle --sample rows.csv", status=2)
    assert "Load it in Python" in result.output


def shops():
    random = np.random.default_rng(0)
    columns = {
        "zip": random.choice([10001, 10002, 20001], 300),
        "size": random.integers(1, 40, 300),
    }
    frame = pd.DataFrame(columns).assign(price=random.uniform(1, 50, 300).round(2))
    return frame, (frame.zip == 10001) * 40 + frame["size"] + frame.price


def saved_for_shops(step, frame, estimator=None):
    step = FunctionTransformer(step) if callable(step) else step
    pipeline = make_pipeline(step, estimator or DecisionTreeRegressor(max_depth=6))
    joblib.dump(pipeline.fit(frame, shops()[1]), "pipeline.pkl")
    frame.to_csv("rows.csv", index=False)
    return pipeline


def in_list(X):
    return X.assign(zip=X.zip.isin(["10001"]))


def equal(X):
    return X.assign(zip=X.zip == "10001")


def mapped(X):
    return X.assign(zip=X.zip.map({"10001": 1.0, "10002": 2.0}))


def replaced(X):
    return X.assign(zip=X.zip.replace({"10001": "10002", "20001": 5}) == "10002")


def by_cell(X):
    return X.assign(zip=X.zip.apply(lambda code: 1 if code == "10001" else 0))


@pytest.mark.parametrize("step", [in_list, equal, mapped, replaced, by_cell])
def test_digits_in_a_sample_file_are_text_if_a_step_looks_for_text(cli, step):
    frame = shops()[0].astype({"zip": str})
    pipeline = saved_for_shops(step, frame)
    assert_predicts(cli, pipeline, frame)
    np.testing.assert_allclose(tc.load(pipeline).predict(frame), pipeline.predict(frame))


def thirds_in_place(X):
    zips = X[["zip"]].to_numpy(copy=True)
    zips[:, 0] = zips[:, 0] / 3
    return X.assign(zip=zips[:, 0])


def test_a_file_does_not_show_that_whole_numbers_were_integers(cli):
    frame = shops()[0].astype(float)
    pipeline = saved_for_shops(thirds_in_place, frame)
    shops()[0].to_csv("whole.csv", index=False)
    result = cli("predict pipeline.pkl rows.csv --trust-pickle --sample whole.csv", status=2)
    assert "rows such as 7.0" in result.output
    frame.to_parquet("rows.parquet")
    assert_predicts(cli, pipeline, frame, "rows.parquet")
    assert_predicts(cli, pipeline, frame)


def logs_of_numbers(X):
    return X.assign(**np.log(X.select_dtypes("number")))


def numbers_filled(X):
    return X.assign(**X.select_dtypes("number").fillna(99_999))


def ranks_of_categories(X):
    return X.assign(**{name: X[name] == 10001 for name in X if X[name].dtype == "category"})


@pytest.mark.parametrize(
    ("step", "dtype"),
    [
        (logs_of_numbers, "category"),
        (numbers_filled, "int64"),
        (ranks_of_categories, "category"),
    ],
)
def test_a_step_that_goes_by_dtypes_needs_a_frame_for_a_sample(cli, step, dtype):
    frame = shops()[0].astype({"zip": dtype}).assign(is_large=lambda X: X["size"] > 9)
    pipeline = saved_for_shops(step, frame)
    result = cli("predict pipeline.pkl rows.csv --trust-pickle --sample rows.csv", status=2)
    assert "Load it in Python" in result.output
    cli("predict pipeline.pkl rows.csv --trust-pickle", status=2)
    tc.load(pipeline, sample=frame).save("model.json")
    found = pd.read_csv(io.StringIO(cli("predict model.json rows.csv").stdout))["prediction"]
    np.testing.assert_allclose(found, pipeline.predict(frame))


@pytest.mark.parametrize("sample", ["rows.csv", "rows.parquet"])
@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
def test_float32_beside_int64(cli, scaler, sample):
    frame = shops()[0].astype({"price": "float32"})
    pipeline = saved_for_shops(scaler(), frame, XGBRegressor(n_estimators=30, n_jobs=1))
    frame.to_parquet("rows.parquet")
    assert (pipeline.predict(pd.read_csv("rows.csv")) != pipeline.predict(frame)).any()
    assert_predicts(cli, pipeline, frame, sample)


def test_a_pipeline_whose_missing_value_is_none(cli):
    frame = pd.DataFrame({"c": pd.Series(["a", "b", None] * 100, dtype=object)})
    pipeline = saved_for_shops(OneHotEncoder(handle_unknown="ignore"), frame)
    assert_predicts(cli, pipeline, frame)
    cli("emit pipeline.pkl --trust-pickle --target python --save-model")
    cli("verify model.json --dir . --data rows.csv")
    cli("check model.json rows.csv")


def test_a_file_of_doubles_does_not_outweigh_proof_of_float32(cli):
    stored = shops()[0]
    frame = stored.astype("float32")
    pipeline = saved_for_shops(MinMaxScaler(), frame, XGBRegressor(n_estimators=30, n_jobs=1))
    stored.to_parquet("rows.parquet")
    assert_predicts(cli, pipeline, frame, "rows.parquet")
    command = "predict pipeline.pkl rows.parquet --trust-pickle --sample rows.parquet"
    assert "--input-dtype float64" in cli(command, status=2).output
    found = pd.read_csv(io.StringIO(cli(f"{command} --input-dtype float64").stdout))["prediction"]
    np.testing.assert_allclose(found, pipeline.predict(stored), atol=1e-4)
