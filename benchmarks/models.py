"""The models that inference is measured on, trained once and cached."""

import os
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import xgboost
from datasets import as_codes, table
from sklearn import ensemble

CACHE = Path(os.environ.get("TREECOMPILE_BENCHMARK_CACHE", Path(__file__).parent / ".cache"))
N_ROWS = 100_000


@dataclass(frozen=True)
class Recipe:
    library: str
    table: str
    n_trees: int
    settings: dict[str, Any] = field(default_factory=dict)
    native_categories: bool = False

    @property
    def group(self) -> str:
        if self.library == "forest" and "max_depth" not in self.settings:
            return "unlimited forests"
        return "CatBoost" if self.library == "catboost" else "boosted and limited"


RECIPES = {
    "lgbm-31-flights": Recipe("lightgbm", "flights", 500),
    "lgbm-255-flights": Recipe("lightgbm", "flights", 200, {"num_leaves": 255}),
    "lgbm-31-adult": Recipe("lightgbm", "adult", 300, native_categories=True),
    "lgbm-31-letter": Recipe("lightgbm", "letter", 20),
    "lgbm-31-ames": Recipe("lightgbm", "ames", 300, native_categories=True),
    "xgb-6-flights": Recipe("xgboost", "flights", 300, {"max_depth": 6}),
    "xgb-10-higgs": Recipe("xgboost", "higgs", 200, {"max_depth": 10, "learning_rate": 0.05}),
    "xgb-6-covtype": Recipe("xgboost", "covtype", 60, {"max_depth": 6}),
    "cat-6-flights": Recipe("catboost", "flights", 500),
    "cat-6-covtype": Recipe("catboost", "covtype", 300),
    "forest-8-california": Recipe("forest", "california", 100, {"max_depth": 8}),
    "forest-10-covtype": Recipe("forest", "covtype", 100, {"max_depth": 10}),
    "forest-full-california": Recipe("forest", "california", 100),
    "forest-full-adult": Recipe("forest", "adult", 100),
    "lgbm-63-bank": Recipe("lightgbm", "bank", 200, {"num_leaves": 63}, native_categories=True),
    "xgb-4-wine": Recipe("xgboost", "wine", 500, {"max_depth": 4}),
    "forest-full-letter": Recipe("forest", "letter", 100),
    # The kernels were not tuned on these tables or these shapes of tree.
    "lgbm-47-weather": Recipe("lightgbm", "weather", 400, {"num_leaves": 47}),
    "xgb-7-bikes": Recipe("xgboost", "bikes", 250, {"max_depth": 7, "learning_rate": 0.1}),
    "xgb-3-digits": Recipe("xgboost", "digits", 80, {"max_depth": 3, "learning_rate": 0.1}),
    "cat-7-air": Recipe("catboost", "air", 400, {"depth": 7}),
}
# For a run of a few minutes
QUICK = [
    *("lgbm-31-flights", "lgbm-31-adult", "lgbm-47-weather", "xgb-6-flights", "xgb-10-higgs"),
    *("xgb-7-bikes", "xgb-3-digits", "forest-8-california", "cat-6-flights", "cat-7-air"),
]


@dataclass(frozen=True)
class Case:
    name: str
    recipe: Recipe
    estimator: Any
    rows: np.ndarray  # drawn from the table, in the dtype that the library computes in
    is_classifier: bool

    @property
    def folder(self) -> Path:
        return CACHE / self.name


def case(name: str, recipe: Recipe | None = None) -> Case:
    recipe, saved = recipe or RECIPES[name], CACHE / name / "estimator.pickle"
    frame, labels, task = table(recipe.table)
    rows = as_codes(frame).to_numpy(np.float64 if recipe.library == "lightgbm" else np.float32)
    if recipe.library == "forest":  # oneDAL cannot read a forest that was trained with gaps
        rows = np.nan_to_num(rows, nan=-1)
    if not saved.exists():
        is_text = frame.columns.isin(frame.select_dtypes(exclude="number").columns)
        y = np.unique(labels, return_inverse=True)[1] if task == "Classifier" else labels
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_bytes(pickle.dumps(_fit(recipe, task, rows, y, np.flatnonzero(is_text))))
    drawn = np.random.default_rng(0).integers(len(rows), size=N_ROWS)
    estimator = pickle.loads(saved.read_bytes())
    return Case(name, recipe, estimator, np.ascontiguousarray(rows[drawn]), task == "Classifier")


def _fit(recipe: Recipe, task: str, X: np.ndarray, y: Any, text_columns: np.ndarray) -> Any:
    settings = {"n_estimators": recipe.n_trees, "random_state": 0, **recipe.settings}
    if recipe.library == "lightgbm":
        categories = text_columns.tolist() if recipe.native_categories else []
        estimator = getattr(lightgbm, f"LGBM{task}")(n_jobs=1, verbose=-1, **settings)
        return estimator.fit(X, y, categorical_feature=categories)
    if recipe.library == "xgboost":
        return getattr(xgboost, f"XGB{task}")(n_jobs=1, **settings).fit(X, y)
    if recipe.library == "catboost":
        quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
        return getattr(catboost, f"CatBoost{task}")(**quiet, **settings).fit(X, y)
    return getattr(ensemble, f"RandomForest{task}")(**settings).fit(X, y)
