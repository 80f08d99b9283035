"""Batches of SHAP values against LightGBM's and XGBoost's own, on one thread.

benchmarks/run explaining
"""

from functools import partial

import numpy as np
import xgboost
from models import case
from timing import seconds_per_call

import treecompile as tc

MODELS = [
    "lgbm-31-flights",
    "lgbm-255-flights",
    "lgbm-31-adult",
    "xgb-6-flights",
    "xgb-10-higgs",
    "xgb-6-covtype",
    "xgb-4-wine",
]
N_ROWS = 256


def main() -> None:
    print("| Model | µs a row | The library's | Times faster |\n|---|---|---|---|")
    for name in MODELS:
        measured = case(name)
        estimator, rows = measured.estimator, measured.rows[:N_ROWS]
        ours = tc.compile(estimator, explain=True).explain
        if measured.recipe.library == "lightgbm":
            theirs, given = (
                partial(estimator.booster_.predict, pred_contrib=True, num_threads=1),
                rows,
            )
        else:
            theirs, given = (
                partial(estimator.get_booster().predict, pred_contribs=True),
                xgboost.DMatrix(rows),
            )
        np.testing.assert_allclose(ours(rows).ravel(), theirs(given).ravel(), rtol=1e-4, atol=1e-3)
        us, them = seconds_per_call({"ours": (ours, [rows]), "theirs": (theirs, [given])}).values()
        print(
            f"| {name} | {us / N_ROWS * 1e6:,.0f} | {them / N_ROWS * 1e6:,.0f} | {them / us:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
