"""Random functions and steps, composed. Every target equals the pipeline, or the load refuses."""

from functools import cache
from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn import decomposition
from sklearn import preprocessing as pre
from sklearn.impute import SimpleImputer
from sklearn.tree import DecisionTreeRegressor

import treecompile as tc
from tests.importers.pipelines.orders import (
    N_TRAINING,
    assert_same,
    booster,
    fitted,
    odd_rows,
    orders,
)
from tests.support.running import BACK_ENDS, assert_verifies

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn", "ignore::RuntimeWarning")

# A grammar of Python source. In a rule, {n} is a number, {b} a test, {t} a text and {d} a date.
LEAVES = {
    "n": ["X.price", "X.weight", "X['items']"],
    "b": ["X.gift", "X.shop.isna()", "(X.tier == 'gold')", "(X.weight > 1)"],
    "t": ["X.shop", "X.tier"],
    "d": ["X.placed", "X.shipped"],
}
RULES = {
    "n": [
        *(f"({{n}} {sign} {{n}})" for sign in "+-*/"),
        *(f"({{n}} {sign} {{k}})" for sign in ("+", "*", "/", "//", "%")),
        *("({k} - {n})", "({k} / {n})", "({n} ** 2)", "(-{n})", "{n}.abs()", "{n}.round(1)"),
        *(f"np.{name}({{n}})" for name in ("sqrt", "floor", "sign", "tanh", "cos")),
        *("np.log1p({n}.abs())", "np.maximum({n}, {n})", "np.fmin({n}, {k})", "{n}.clip(-1, 9)"),
        *("{n}.fillna({k})", "{n}.fillna({n})", "{n}.where({b}, {n})", "{n}.mask({b})"),
        *("{n}.replace(0, np.nan)", "{n}.astype('float32').astype(float)", "{b}.astype(int)"),
        "pd.Series(np.where({b}, {k}, {n}), X.index)",
        "pd.cut({n}, [-9, 0, 2.5, 30, np.inf], labels=False)",
        "pd.concat([{n}, {n}], axis=1).mean(axis=1)",
        "{t}.map(dict(a=1.5, c=-2, gold=7))",
        *("{d}.dt.month", "{d}.dt.dayofweek", "{d}.dt.year", "({d} - {d}).dt.days"),
    ],
    "b": [
        *("({n} < {n})", "({n} >= {k})", "({n} == {k})", "{n}.isna()", "{n}.between(0, 4)"),
        *("({b} & {b})", "({b} | {b})", "(~{b})", "{t}.isin(['b', 'silver'])", "({d} > {d})"),
    ],
    "t": [
        "{t}.fillna('a')",
        "{t}.where({b}, 'c')",
        "{t}.replace('b', 'gold')",
        "{t}.mask({b}, {t})",
    ],
    "d": ["{d}.fillna({d})", "({d} + pd.Timedelta(hours=30))", "{d}.dt.normalize()"],
}
LATER_STEPS = [
    pre.StandardScaler,
    pre.MinMaxScaler,
    pre.Normalizer,
    lambda: pre.PolynomialFeatures(interaction_only=True),
    lambda: decomposition.PCA(2),
    lambda: pre.KBinsDiscretizer(3, encode="ordinal", strategy="uniform"),
    lambda: pre.QuantileTransformer(n_quantiles=20, output_distribution="normal"),
    lambda: pre.FunctionTransformer(lambda A: np.c_[A, A[:, 0] - A[:, -1]]),
]
SEEDS = range(18)


class Drawn(dict):
    """Fills each gap of a rule with a fresh expression."""

    def __init__(self, random, depth):
        self.random, self.depth = random, depth

    def __missing__(self, kind):
        if kind == "k":
            return self.random.choice(["2", "0.1", "(-3)", "7.5"])
        if self.depth == 0 or self.random.random() < 0.2:
            return self.random.choice(LEAVES[kind])
        return self.random.choice(RULES[kind]).format_map(Drawn(self.random, self.depth - 1))


def drawn_pipeline(seed):
    random, frame = Random(seed), orders()
    if random.random() < 0.25:
        frame = frame.astype({"price": "float32", "weight": "float32"})
    parts = ", ".join(f"c{k}={Drawn(random, 3)['n']}" for k in range(3))
    source = f"lambda X: pd.DataFrame(dict({parts}))"
    estimator = random.choice(["lightgbm", "xgboost", "tree"])
    later = [make() for make in random.sample(LATER_STEPS, random.choice([0, 0, 1, 2]))]
    if later or estimator != "lightgbm":
        source += ".replace([np.inf, -np.inf], np.nan)"
    print(source, later, estimator, frame.price.dtype)
    if later:
        later.insert(0, SimpleImputer(keep_empty_features=True))
    make = {
        "lightgbm": booster,
        "xgboost": lambda: pytest.importorskip("xgboost").XGBRegressor(n_estimators=2, n_jobs=1),
        "tree": lambda: DecisionTreeRegressor(max_depth=7, random_state=0),
    }[estimator]
    return fitted([eval(source, {"np": np, "pd": pd}), *later], frame, make()), frame


@cache
def outcome(seed):
    pipeline, frame = drawn_pipeline(seed)
    try:
        return pipeline, frame, tc.load(pipeline, sample=frame[:N_TRAINING])
    except tc.TreecompileError as refusal:
        return pipeline, frame, refusal


@pytest.mark.parametrize("seed", SEEDS)
def test_every_target_equals_the_pipeline(seed):
    pipeline, frame, model = outcome(seed)
    if isinstance(model, tc.TreecompileError):
        assert "cannot be reproduced exactly" in str(model)
        return
    assert_same(pipeline, model, frame, refuses_more=True)
    rows = pd.concat([frame, *odd_rows(frame)], ignore_index=True)
    for target in ("python", "sql", "c"):
        ways = [name for name, (to, _) in BACK_ENDS.items() if to == target]
        assert_verifies(model, ways[seed % len(ways)], rows)


def test_few_are_refused():
    assert sum(isinstance(outcome(seed)[2], tc.TreecompileError) for seed in SEEDS) <= 3
