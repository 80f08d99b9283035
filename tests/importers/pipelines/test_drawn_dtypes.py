"""Dtypes, steps and kinds of sample are drawn at random. Each answer is right or refused."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from xgboost import XGBRegressor

import treecompile as tc
from treecompile.tables import ReadOptions, read_rows, read_sample

encoding, imputation, outliers = (
    pytest.importorskip(f"feature_engine.{name}") for name in ("encoding", "imputation", "outliers")
)

N_ROWS, N_DRAWS = 300, 5
NUMBERS, CODES = ["price", "size", "gift"], ["zip", "city"]
DTYPES = {
    "price": ["float64", "float32"],
    "size": ["int64", "uint8", "float64", "float32", "int32"],
    "zip": ["int64", "str", "category", "float64"],
    "city": ["category", "object"],
    "gift": ["bool", "int64", "uint8"],
}


def one_hot():
    return pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False)


def on_numbers(*steps):
    return [make_column_transformer((make_pipeline(*steps), NUMBERS), (one_hot(), CODES))]


def own(function):
    rest = make_column_transformer((one_hot(), CODES), remainder="passthrough")
    return [pre.FunctionTransformer(function), rest]


STEPS = {
    "scaled": lambda: on_numbers(pre.StandardScaler()),
    "logarithm": lambda: on_numbers(pre.FunctionTransformer(np.log1p)),
    "root": lambda: on_numbers(pre.FunctionTransformer(np.sqrt), pre.StandardScaler()),
    "text": lambda: own(lambda X: X.assign(near=X.zip.isin(["10001", "7"]))),
    "by dtype": lambda: own(lambda X: X.assign(**X[NUMBERS].select_dtypes("number") / 2)),
    "capped": lambda: [
        imputation.CategoricalImputer(variables=CODES, ignore_format=True),
        encoding.OneHotEncoder(variables=CODES, ignore_format=True),
        outliers.Winsorizer(variables=["price"], fold=1),
        pre.StandardScaler(),
    ],
}


def drawn_frame(random):
    frame = pd.DataFrame(
        {
            "price": random.lognormal(3, 1, N_ROWS).round(2),
            "size": random.integers(1, 60, N_ROWS),
            "zip": random.choice([10001, 10002, 20001, 7], N_ROWS),
            "city": random.choice([*"abc"], N_ROWS),
            "gift": random.random(N_ROWS) < 0.4,
        }
    )
    target = np.log(frame.price) + frame["size"] / 20 + (frame.zip == 10001) * 2 + frame.gift
    dtypes = {name: str(random.choice(choices)) for name, choices in DTYPES.items()}
    return frame.astype(dtypes), target + (frame.city == "b")


def samples(frame, folder):
    frame.to_csv(folder / "rows.csv", index=False)
    frame.to_parquet(folder / "rows.parquet")
    files = (read_sample(folder / name, ReadOptions()) for name in ("rows.csv", "rows.parquet"))
    return [None, frame, *files]


def are_same(found, expected):
    return np.allclose(found, expected, rtol=0, atol=1e-4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("steps", STEPS)
def test_only_right_answers_or_refusals(steps, tmp_path):
    outcomes = Counter()
    for seed in range(N_DRAWS):
        frame, target = drawn_frame(np.random.default_rng([seed, len(steps)]))
        pipeline = make_pipeline(*STEPS[steps](), XGBRegressor(n_estimators=12, n_jobs=1))
        expected = pipeline.fit(frame, target).predict(frame)
        for sample in samples(frame, tmp_path):
            try:
                model = tc.load(pipeline, sample=sample)
                [rows] = read_rows(tmp_path / "rows.csv", ReadOptions(), model.features)
                # Where nothing shows float32, a file's numbers are the doubles that they spell.
                prices = pd.read_csv(tmp_path / "rows.csv", float_precision="round_trip").price
                as_spelled = pipeline.predict(frame.assign(price=prices))
                found = model.predict(rows.features)
                assert are_same(found, expected) or are_same(found, as_spelled), seed
                assert are_same(model.predict(frame), expected), seed
            except tc.TreecompileError:
                outcomes["refused"] += 1
            else:
                outcomes["right"] += 1
    assert outcomes["right"] >= 2
