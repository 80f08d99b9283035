"""Trains a credit model on a PostgreSQL table, and compares it with its SQL view of that table."""

import os
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psycopg
from category_encoders import WOEEncoder
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.preprocessing import FunctionTransformer

import treecompile as tc


def make_up_loans(database, n_loans=3000):
    random = np.random.default_rng(0)
    income = random.lognormal(10, 0.6, n_loans).round()
    debt = random.lognormal(8.5, 1, n_loans).round(2)
    job = random.choice(["clerk", "driver", "nurse", "owner"], n_loans)
    applied = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(700, size=n_loans), "D")
    risk = 3 * np.minimum(debt / income, 1) + (job == "owner") + (applied.month > 9)
    defaulted = risk + random.normal(0, 0.6, n_loans) > 2.2
    incomes = np.where(random.random(n_loans) < 0.06, random.choice([0, None], n_loans), income)
    database.execute(
        "CREATE TABLE example_loans (id serial, income real, debt numeric(12, 2), job text, "
        "applied date, defaulted boolean)"
    )
    rows = zip(incomes, debt.tolist(), job.tolist(), applied.date, defaulted.tolist(), strict=True)
    database.cursor().executemany(
        "INSERT INTO example_loans VALUES (DEFAULT, %s, %s, %s, %s, %s)", rows
    )


def read(database, query):
    cursor = database.execute(query)
    names = [column.name for column in cursor.description]
    return pd.DataFrame.from_records(cursor.fetchall(), columns=names, coerce_float=True)


def read_loans(database):
    loans = read(database, "SELECT * FROM example_loans ORDER BY id").drop(columns="id")
    loans["applied"] = pd.to_datetime(loans["applied"])
    return loans, loans.pop("defaulted")


def add_ratios(loans):
    burden = (loans.debt / loans.income).replace([np.inf, -np.inf], np.nan)
    return loans.assign(burden=burden, month=loans.applied.dt.month)


def train(database):
    loans, defaulted = read_loans(database)
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), ["income", "debt", "burden", "month"]),
        (WOEEncoder(), ["job"]),
    )
    trees = LGBMClassifier(n_estimators=30, num_leaves=8, verbose=-1, n_jobs=1)
    steps = make_pipeline(FunctionTransformer(add_ratios), columns, SMOTE(random_state=0), trees)
    pipeline = TunedThresholdClassifierCV(CalibratedClassifierCV(steps, cv=3), cv=2)
    pipeline.fit(loans, defaulted)
    joblib.dump(pipeline, "credit.joblib")
    tc.load(pipeline, sample=loans).save("credit.model.json")


def deploy(database):
    database.execute("SET jit = off")
    database.execute(Path("example_credit_risk.sql").read_text("utf-8"))
    scored = read(database, "SELECT * FROM example_credit_risk ORDER BY id")
    loans, pipeline = read_loans(database)[0], joblib.load("credit.joblib")
    same_label = scored["prediction"] == pipeline.predict(loans)
    gap = np.abs(scored["probability_true"] - pipeline.predict_proba(loans)[:, 1])
    n_agreeing = (same_label & (gap < 1e-9)).sum()
    print(f"The view and the pipeline agree on {n_agreeing:,} of {len(loans):,} loans.")


if __name__ == "__main__":
    step = {"load": make_up_loans, "train": train, "deploy": deploy}[sys.argv[1]]
    with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
        step(connection)
