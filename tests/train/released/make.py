"""Pickles small estimators with their answers. The files here were made by version 0.1.0.

Run it once with each release that changes what an estimator holds, and keep the older files.
"""

import pickle
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

import treecompile as tc

rng = np.random.default_rng(0)
columns = {
    "size": [None, *rng.normal(size=39).round(2).tolist()],
    "colour": rng.choice(["red", "green", "brown", None], 40).tolist(),
    "ripe": (rng.random(40) < 0.5).tolist(),
}
frame = pd.DataFrame(columns)
numbers = frame["size"].fillna(0) + (frame["colour"] == "red") + rng.normal(size=40)
classes = np.array(["low", "mid", "high"])[np.digitize(numbers, [0, 1])]
SETTINGS = {
    "DecisionTree": {},
    "RandomForest": {"n_estimators": 2, "oob_score": True},
    "ExtraTrees": {"n_estimators": 2},
    "GradientBoosting": {"n_estimators": 2, "min_samples_leaf": 3},
}

cases = []
for family, settings in SETTINGS.items():
    for task, labels in (("Classifier", classes), ("Regressor", numbers)):
        estimator = getattr(tc, family + task)(max_depth=2, random_state=0, **settings)
        estimator.fit(frame, labels)
        methods = ["predict", "predict_proba"] if task == "Classifier" else ["predict"]
        answers = {method: getattr(estimator, method)(frame).tolist() for method in methods}
        cases.append((estimator, answers, estimator.feature_importances_.tolist()))
path = Path(__file__).with_name(f"estimators-{version('treecompile')}.pickle")
path.write_bytes(pickle.dumps((columns, cases), protocol=4))
