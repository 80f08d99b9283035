"""What cannot be compiled is refused in one message, whose remedies work."""

import math
import re
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import preprocessing as pre
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import treecompile as tc
from tests.importers.pipelines import oracle
from tests.importers.pipelines.orders import NUMBERS, assert_same, compiled, fitted, orders
from treecompile.importers.pipelines.tracing import trace
from treecompile.importers.pipelines.tracing.handlers import functions
from treecompile.ir import limits

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn", "ignore::RuntimeWarning")


def in_cents_if_large(X):
    return X.price / 100 if (X.price > 1e5).any() else X.price


def capped_only_beside_an_outlier(X):
    return X.price.clip(upper=5e5) if (X.price > 1e6).any() else X.price


def doubled_if_any_is_heavy(X):
    return X.price * 2 if X.weight.max() > 3 else X.price


def swallowing(X):
    try:
        return pd.Series([float(value) for value in X.price])
    except:  # noqa: E722
        return X.price


def with_a_first_row(X):
    price = X.price.copy()
    price.iloc[0] = 0
    return price


REASONS = {
    "`mean` looks across rows": lambda X: X.price - X.price.mean(),
    "`median` looks across rows": lambda X: X.weight.fillna(X.weight.median()),
    "`max` looks across rows": lambda X: X.price / X.price.max(),
    "`groupby` looks across rows": lambda X: X.groupby("tier").price.transform("mean"),
    "`rolling` looks across rows": lambda X: X.price.rolling(3).mean(),
    "`shift` looks across rows": lambda X: X.price - X.price.shift(),
    "`value_counts` looks across rows": lambda X: X.tier.map(X.tier.value_counts()),
    "`qcut` looks across rows": lambda X: pd.qcut(X.price, 3, labels=False, duplicates="drop"),
    "cut` with a number of bins": lambda X: pd.cut(X.price, 3, labels=False),
    "`cat.codes` looks across rows": lambda X: X.tier.astype("category").cat.codes,
    "get_dummies` looks across rows": lambda X: pd.get_dummies(X.tier),
    "`str.len` computes from the text": lambda X: X.tier.str.len(),
    "`add` computes from the text": lambda X: (X.tier + X.shop).astype("category"),
    "`equal` computes from the text": lambda X: X.tier == X.shop,
    "scipy's `rankdata`": lambda X: pd.Series(stats.rankdata(X.price.values)),
    "`gradient` cannot be traced": lambda X: np.gradient(X.price),
    "`astype` turns dates into numbers": lambda X: X.placed.astype("int64"),
    "`today` reads the clock": lambda X: date.today().year - X.placed.dt.year,
    "`now` reads the clock": lambda X: (pd.to_datetime("now") - X.placed).dt.days,
    "a conversion to a plain number": lambda X: X.price.apply(lambda price: math.erf(price)),
    "a look-up in a dictionary": lambda X: X.tier.apply(lambda tier: {"gold": 1}.get(tier, 0)),
    "it branches on its data, and `mean`": lambda X: X.price if X.price.mean() > 1 else X.weight,
    "differ by row": lambda X: X.price + np.random.default_rng(0).random(len(X)),
    "come from no column": lambda X: X.reset_index()["index"],
    "by their position": with_a_first_row,
    "different rows": lambda X: (X.price.values[:, None] - X.price.values).max(axis=1),
    "a loop over the rows": swallowing,
}
BRANCHING = [
    in_cents_if_large,
    capped_only_beside_an_outlier,
    doubled_if_any_is_heavy,
    lambda X: X.price / len(X),
    lambda X: X.price * 2 if len(X) > 5_000 else X.price,
    lambda X: X.price if X.shape[0] < 1e4 else X.weight,
    lambda X: X.price + (len(X.index) == 7),
    lambda X: X.price if len(X) // 1000 < 30 else X.weight,
    lambda X: X.price if 8 * len(X) / 1024 - 1 < 250.5 else X.weight,
    lambda X: X.weight if len(X) // 25_000 else X.price,
    lambda X: X.price if len(X) % 512 else X.weight,
    lambda X: X.price if X[["price", "weight"]].size < 60_000 else X.weight,
    lambda X: X.price if math.log10(len(X)) < 4 else X.weight,
    lambda X: X.price + X.weight.isna().sum(),
    lambda X: X.price + (X.price < 0).sum(),
    lambda X: X.price + len(X[X["items"] == 99]),
]


def refusal_of(function):
    frame = orders()
    pipeline = fitted(lambda X: pd.DataFrame(function(X)), frame)
    with pytest.raises(tc.TreecompileError) as refusal:
        tc.load(pipeline, sample=frame)
    return str(refusal.value)


@pytest.mark.parametrize("reason", REASONS)
def test_the_call_that_loses_the_trace_is_named(reason):
    assert reason in refusal_of(REASONS[reason])


@pytest.mark.parametrize("function", BRANCHING)
def test_a_step_whose_answer_depends_on_the_batch_is_refused(function):
    assert "branches on its data" in refusal_of(function)


def test_a_limit_on_the_count_of_rows_is_tried():
    def in_chunks(X):
        if len(X) > 1_000:
            return pd.concat([in_chunks(X[at : at + 1_000]) for at in range(0, len(X), 1_000)])
        return X[["price"]] * 2

    def guarded(X):
        assert 0 < len(X) <= 2_000
        return X[["price"]] * 2

    compiled(in_chunks, orders())
    compiled(guarded, orders())
    assert "len" not in globals()
    assert "too many to try" in refusal_of(lambda X: X.price if len(X) < 10**9 else X.weight)


def test_a_date_that_was_fixed_in_fitting_is_no_clock():
    class Age(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            self.today = pd.Timestamp.today()
            return self

        def transform(self, X):
            return ((self.today - X.placed).dt.total_seconds() // 86_400).to_frame()

    compiled(Age(), orders())
    compiled(lambda X: (X.placed - pd.Timestamp(0)).dt.total_seconds().to_frame(), orders())


def test_a_column_that_cannot_be_traced_does_no_harm_if_it_is_dropped():
    def with_extras(X):
        return X.assign(length=X.tier.str.len(), centred=X.price - X.price.mean())

    model = compiled([with_extras, make_column_transformer(("passthrough", NUMBERS))], orders())
    assert model.feature_names == tuple(NUMBERS)


class Centre(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X.assign(price=X.price - X.price.mean(), weight=X.weight.rank())


def obstructed(estimator):
    branches = make_column_transformer(
        (TfidfVectorizer(), "tier"), (KNNImputer(), NUMBERS), sparse_threshold=0
    )
    return fitted([Centre(), branches, pre.StandardScaler()], orders(), estimator)


def test_one_message_lists_every_obstacle_and_the_cut_that_it_names_works():
    pipeline, frame = obstructed(DecisionTreeRegressor(random_state=0)), orders()
    with pytest.raises(tc.TreecompileError) as refusal:
        tc.load(pipeline, sample=frame)
    *lines, remedy = str(refusal.value).splitlines()[1:]
    assert [re.sub(r"\S+ Centre", "Centre", line) for line in lines] == [
        "- Centre: `mean` looks across rows.",
        "- Centre: `rank` looks across rows.",
        "- sklearn's TfidfVectorizer: `transform` turns free text into columns.",
        "- sklearn's KNNImputer: `transform` searches the training rows for neighbours.",
    ]
    assert "pipeline[2:] is the part to load" in remedy
    rows = pipeline[:2].transform(frame)
    model = tc.load(pipeline[2:], sample=rows)
    np.testing.assert_array_equal(model.predict(rows), pipeline.predict(frame))


def test_no_cut_is_offered_where_the_final_model_is_an_obstacle_too():
    with pytest.raises(tc.TreecompileError, match="(?s)KNNImputer.*KNeighborsRegressor") as refusal:
        tc.load(obstructed(KNeighborsRegressor()), sample=orders())
    assert "Cut it" not in str(refusal.value)


class Picker(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X[NUMBERS]


@pytest.mark.parametrize(
    "step",
    [
        Picker(),
        lambda X: X.placed.dt.month.to_frame(),
        lambda X: pd.to_datetime(X.placed).dt.day.to_frame(),
    ],
)
def test_a_step_that_needs_real_rows_asks_for_a_sample(step):
    frame = orders()
    pipeline = fitted(step, frame)
    with pytest.raises(tc.TreecompileError, match="sample="):
        tc.load(pipeline)
    assert_same(pipeline, tc.load(pipeline, sample=frame[:1]), frame)


@pytest.mark.parametrize(
    "values",
    [
        pd.cut(np.arange(400.0), 3),
        orders().placed.dt.to_period("Y"),
        orders().placed.dt.normalize(),
    ],
)
def test_categories_that_are_no_plain_values_and_the_remedy(values):
    frame = pd.DataFrame({"band": values})
    with pytest.raises(tc.TreecompileError, match="categories of 'band' are of the type"):
        tc.load(fitted(pre.OneHotEncoder(handle_unknown="ignore"), frame))
    compiled(pre.OneHotEncoder(handle_unknown="ignore"), frame.astype(str))


@pytest.mark.parametrize(
    ("function", "narrow", "wide", "reason"),
    [
        (np.square, "int32", "int64", "`square` overflows int32"),
        (lambda X: X.price.to_frame() - 60_000, "uint32", "int64", "overflows uint32"),
        (np.log1p, "uint16", "int64", "at a precision"),
        (
            lambda X: np.log(X) * X,
            "float32",
            "float64",
            "log cannot be reproduced exactly in float32",
        ),
    ],
)
def test_a_narrow_dtype_and_the_remedy(function, narrow, wide, reason):
    frame = (orders(["price"]).clip(upper=60) * 1000).round()
    frame["price"] -= np.arange(len(frame)) % 2
    with pytest.raises(tc.TreecompileError, match=reason):
        tc.load(fitted(function, frame.astype(narrow)), sample=frame.astype(narrow))
    compiled(function, frame.astype(wide))


def test_narrow_integers_that_may_overflow_need_a_sample():
    frame = orders(["items"]).astype("int32")
    pipeline = fitted(np.square, frame)
    oracle.assert_same_answers(pipeline, tc.load(pipeline), frame.astype("int64"))
    with pytest.raises(tc.TreecompileError, match="'items' is int32.* sample="):
        tc.load(pipeline).predict(frame)
    oracle.assert_same_answers(pipeline, tc.load(pipeline, sample=frame), frame)


def test_dates_with_a_time_zone_and_the_remedy():
    def hour(X):
        return X.placed.dt.hour.to_frame()

    frame = orders(["placed"]).apply(lambda column: column.dt.tz_localize("Asia/Tokyo"))
    with pytest.raises(tc.TreecompileError, match="have a time zone"):
        tc.load(fitted(hour, frame), sample=frame)
    compiled(hour, frame.apply(lambda column: column.dt.tz_localize(None)))


def test_the_limit_on_traced_columns(monkeypatch):
    def long_chain(X):
        for _ in range(600):
            X = X + X[:, ::-1] / 1000
        return X

    frame = orders(["price", "items"]).to_numpy()
    pipeline = fitted(long_chain, frame)
    oracle.assert_same_answers(pipeline, tc.load(pipeline, sample=frame), frame)
    monkeypatch.setattr(trace, "TRACED_COLUMNS", limits.Limit(100, "columns", "Compute fewer"))
    with pytest.raises(tc.TreecompileError, match="more than 100 columns"):
        tc.load(pipeline, sample=frame)


def floats_logged(X):
    return X.assign(**np.log1p(X.select_dtypes("float")))


def halved_in_place(X):
    cells = X[["items"]].to_numpy(copy=True)
    cells[:, 0] = cells[:, 0] / 2
    return cells


@pytest.mark.parametrize("function", [floats_logged, halved_in_place])
def test_a_step_that_tells_integers_from_floats_needs_a_sample(function):
    frame = orders(["price", "items"])
    with pytest.raises(tc.TreecompileError, match="integers otherwise than floats.*sample="):
        tc.load(fitted(function, frame))
    floats = frame.astype(float)
    pipeline = fitted(function, floats)
    oracle.assert_same_answers(pipeline, tc.load(pipeline, sample=floats), floats)


def test_the_limit_on_paths_through_a_function():
    def n_passed(price):
        return sum(1 for limit in range(8) if price > limit)

    assert f"more than {functions.PATHS.most} paths" in refusal_of(
        lambda X: X.price.apply(n_passed)
    )


def test_the_limit_on_operations():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2, 30))).add_prefix("x")
    pipeline = fitted(SimpleImputer(), frame, DecisionTreeRegressor(), [0, 1])
    pipeline.steps[:1] = [("products", pre.PolynomialFeatures(5).fit(frame))]
    with pytest.raises(
        tc.TreecompileError, match=f"more than {limits.OPERATIONS.most:,} operations"
    ):
        tc.load(pipeline)


def test_the_limit_on_look_up_tables():
    first, second = ({f"{prefix}{k}": f"group {k}" for k in range(2500)} for prefix in "ab")

    def either(X):
        return X.shop.map(first).fillna(X.tier.map(second)).fillna(X.tier).eq("gold").to_frame()

    frame = orders()
    with pytest.raises(
        tc.TreecompileError, match=f"more than {limits.TABLE_ENTRIES.most:,} numbers"
    ):
        tc.load(fitted(either, frame), sample=frame)
