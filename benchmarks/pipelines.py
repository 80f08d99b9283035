"""`tc.compile` against the pipeline itself, for models with derived columns and answer steps."""

import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from category_encoders import WOEEncoder
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler
from timing import seconds_per_call
from xgboost import XGBClassifier

import treecompile as tc

N_TRAINED, N_SCORED = 5_000, 100_000
NUMBERS, TEXT = ["age", "income", "debt", "balance"], ["job", "region"]


def loans(n_rows: int) -> tuple[pd.DataFrame, pd.Series]:
    random = np.random.default_rng(0)
    income = random.lognormal(10, 0.6, n_rows).round()
    table = pd.DataFrame(
        {
            "age": random.integers(18, 80, n_rows).astype(float),
            "income": np.where(random.random(n_rows) < 0.05, np.nan, income),
            "debt": random.lognormal(8, 1, n_rows).round(2),
            "balance": random.normal(2000, 1500, n_rows).round(2),
            "job": random.choice(["clerk", "driver", "nurse", "owner"], n_rows),
            "region": random.choice(list("ABCDEFGH"), n_rows),
            "applied": pd.to_datetime(random.integers(1.5e9, 1.7e9, n_rows), unit="s"),
        }
    )
    risk = 4 * table.debt / income + (table.job == "driver") + (table.applied.dt.month > 9)
    return table, (risk - table.balance / 3000 + random.normal(0, 0.6, n_rows) > 1.2).astype(int)


def ratios(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(burden=table.debt / table.income, cover=table.balance / (table.debt + 1))


def dates(table: pd.DataFrame) -> pd.DataFrame:
    applied = table.applied.dt
    return table[NUMBERS].assign(month=applied.month, weekday=applied.day_of_week)


def prepared(numbers: list[str], *steps: Any) -> Any:
    filled = make_pipeline(SimpleImputer(strategy="median"), *steps)
    return make_column_transformer((filled, numbers), (WOEEncoder(), TEXT))


def pipelines() -> Iterator[tuple[str, Any]]:
    lightgbm, xgboost = LGBMClassifier(verbose=-1, n_jobs=1), XGBClassifier(n_jobs=1)
    steps = FunctionTransformer(ratios), prepared([*NUMBERS, "burden", "cover"])
    sampled = make_pipeline(*steps, SMOTE(random_state=0), lightgbm)
    yield "credit", TunedThresholdClassifierCV(CalibratedClassifierCV(sampled, cv=3), cv=2)
    yield "ratios", make_pipeline(*steps, xgboost)
    yield "dates", make_pipeline(FunctionTransformer(dates), lightgbm)
    yield "polynomial", make_pipeline(prepared(NUMBERS, PolynomialFeatures(2)), xgboost)
    yield "components", make_pipeline(prepared(NUMBERS, StandardScaler(), PCA(3)), lightgbm)


def speed_up(pipeline: Any, compiled: Any, frame: pd.DataFrame, ours: Any) -> float:
    seconds = seconds_per_call(
        {
            "pipeline": (pipeline.predict_proba, [frame]),
            "compiled": (compiled.predict_proba, [ours]),
        }
    )
    return seconds["pipeline"] / seconds["compiled"]


def main() -> None:
    warnings.simplefilter("ignore")
    table, labels = loans(N_TRAINED + N_SCORED)
    seen, unseen = table[:N_TRAINED], table[N_TRAINED:]
    print("| Pipeline | Seconds to load | 100,000 rows | One row in a frame | One row in a dict |")
    print("|---|---|---|---|---|")
    for name, pipeline in pipelines():
        pipeline.fit(seen, labels[:N_TRAINED])
        start = time.perf_counter()
        model = tc.load(pipeline, sample=seen)
        loading, compiled = time.perf_counter() - start, tc.compile(model)
        expected = pipeline.predict_proba(unseen)
        np.testing.assert_allclose(compiled.predict_proba(unseen), expected, atol=1e-5)
        one = unseen[:1]
        calls = [(unseen, unseen), (one, one), (one, one.to_dict("records")[0])]
        figures = [f"{speed_up(pipeline, compiled, *call):,.0f}" for call in calls]
        print(f"| {name} | {loading:.1f} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
