"""Turns a scikit-learn pipeline into SQL over the raw columns, and checks it in SQLite."""

import sqlite3
import sys

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import treecompile as tc

apples = pd.read_csv(sys.argv[1])
quality = apples.pop("quality")
preprocessing = make_column_transformer(
    (make_pipeline(SimpleImputer(), StandardScaler()), ["size_cm", "spots"]),
    (OneHotEncoder(handle_unknown="ignore"), ["colour"]),
)
pipeline = make_pipeline(preprocessing, RandomForestClassifier(20, random_state=0))
pipeline.fit(apples, quality)

query = tc.emit(pipeline, "sql", table="apples")["predict.sql"]

database = sqlite3.connect(":memory:")
apples.to_sql("apples", database, index=False)
scored = pd.read_sql(query, database)
same = scored["probability_good"] == pipeline.predict_proba(apples)[:, 1]
print(f"SQLite gives the pipeline's own probability on {same.sum()} of {len(apples)} rows.")
