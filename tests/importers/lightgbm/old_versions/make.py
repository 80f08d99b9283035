"""Run under an old LightGBM, this saves small models here, with what they predict."""

import json
from pathlib import Path

import lightgbm
import numpy as np

FOLDER = Path(__file__).parent
VERSION = lightgbm.__version__

random = np.random.default_rng(0)
rows = np.column_stack([random.normal(size=300).round(1), random.integers(6, size=300)])
amount = rows[:, 0] + (rows[:, 1] + 2) % 3 + random.normal(size=300)
rows[::7, 0] = np.nan
odd = [[0, np.nan], [1e-36, -0.5], [0, -1], [0, 0.9], [0, 2.99999999], [0, 6], [0, 1e10]]
probes = np.vstack([rows[:24], odd])

forest = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}
cases = {
    "binary": ({"objective": "binary", "sigmoid": 2.5, "zero_as_missing": True}, amount > 2),
    "forest": ({"objective": "multiclass", "num_class": 3, **forest}, np.digitize(amount, [0, 2])),
    "linear": ({"linear_tree": True}, amount),
}

expected = {}
for name, (options, labels) in cases.items():
    common = {"num_leaves": 4, "min_data_per_group": 5, "num_threads": 1, "verbose": -1}
    data = lightgbm.Dataset(rows, labels, categorical_feature=[1])
    booster = lightgbm.train({**common, **options}, data, 2)
    booster.save_model(str(FOLDER / f"{VERSION}-{name}.txt"))
    expected[f"{VERSION}-{name}.txt"] = booster.predict(probes).tolist()
(FOLDER / f"{VERSION}.expected").write_text(
    json.dumps({"rows": probes.tolist(), "files": expected})
)
