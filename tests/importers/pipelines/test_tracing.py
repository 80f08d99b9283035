"""Users' own steps, as they write them, against the pipeline itself."""

import threading
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from numpy import asarray
from pandas import DataFrame, concat
from scipy.special import expit
from sklearn import preprocessing as pre
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.validation import check_array

import treecompile as tc
from tests.importers.pipelines import oracle
from tests.importers.pipelines.orders import (
    DATES,
    NUMBERS,
    TEXTS,
    assert_same,
    compiled,
    fitted,
    orders,
)

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn", "ignore::RuntimeWarning")


def columns(*parts):
    return pd.DataFrame({f"part {k}": part for k, part in enumerate(parts)})


def in_place(X):
    X["price"] *= 1.2
    X.drop(columns=[*TEXTS, *DATES], inplace=True)
    X.rename(columns={"weight": "kg"}, inplace=True)
    X.fillna({"kg": -1}, inplace=True)
    X.insert(0, "cents", X.pop("price") * 100)
    del X["gift"]
    return X


def by_masks(X):
    X = X[NUMBERS].copy()
    X.loc[X.price > 50, "price"] = 50
    X.loc[X.weight < 0, "weight"] = X.loc[X.weight < 0, "weight"].abs() / 2
    X.loc[X["items"] == 3, ["price", "weight"]] = np.nan
    X.loc[X["items"] > 6, "new"] = 1.0
    return X


def filled_column_by_column(X):
    result = pd.DataFrame(index=X.index)
    for name in NUMBERS:
        result[f"log {name}"] = np.log1p(X[name].abs())
    result["one"] = 1
    return result


def filled_if_need_be(X):
    X = X[NUMBERS].copy()
    for name in NUMBERS:
        if X[name].isna().any():
            X[name] = X[name].fillna(-5)
    return X


def with_imports_inside(X):
    import pandas

    print(X.shape, X.head(), X.price.mean())
    return pandas.concat(
        [X.price, concat([X.weight], axis=1), DataFrame({"n": X["items"]})], axis=1
    )


def size_of(weight):
    if pd.isna(weight):
        return -1
    return 0 if weight < 1 else min(weight, 4) * 2


# Each of these is a function of one input at a time, and so must fold into cuts.
FOLDING = {
    "picks": lambda X: X.loc[:, "price":"items"].iloc[:, ::-1].add_prefix("the "),
    "by-dtype": lambda X: X.select_dtypes("number").filter(regex="e").reindex(columns=NUMBERS),
    "in-place": in_place,
    "column-by-column": filled_column_by_column,
    "if-need-be": filled_if_need_be,
    "imports-inside": with_imports_inside,
    "arithmetic": lambda X: (
        (2 - X[NUMBERS] / 3).mul([1, -2, 3]).sub(pd.Series(dict.fromkeys(NUMBERS, 1)))
    ),
    "powers": lambda X: columns(X.weight**2, X.price**0.5, 1.01**X.price, X["items"] ** 3),
    "with-itself": lambda X: columns(
        X.weight * X.weight, X.price + np.sqrt(X.price), np.sign(X.weight) * np.log1p(abs(X.weight))
    ),
    "rounding": lambda X: columns(
        X.price.round(-1), X.price // 7, np.ceil(X.weight), round(X.price, 1)
    ),
    "clipping": lambda X: columns(
        X.price.clip(5, 60), np.clip(X.weight, None, 3), np.fmax(X.weight, 0)
    ),
    "choices": lambda X: columns(
        np.where(X.weight > 0, np.log(X.weight), -9),
        X.price.where(X.price < 40),
        X.price.mask(X.price.between(10, 20), 0),
        np.select([X["items"] < 2, X["items"] >= 6], [10, 20], 15),
    ),
    "gaps": lambda X: columns(
        X.weight.isna(), X.shop.notna(), X.weight.fillna(9), pd.isna(X.shipped)
    ),
    "casts": lambda X: columns(
        X.price.astype(int), X.price.astype("float32"), (X.weight > 1).astype("int8")
    ),
    "maps": lambda X: columns(
        X.shop.map({"a": 3, "b": 1, "zz": 7}).fillna(2),
        X["items"].map(pd.Series({1: 5.0, 4: 2.0})),
        X.tier.map({"gold": 1}.get).astype(float),
    ),
    "replaces": lambda X: columns(
        X.weight.replace(0, np.nan),
        X["items"].replace({1: 20, 2: 30}),
        X.shop.replace({"a": "b", "c": "d"}) == "b",
    ),
    "sets": lambda X: columns(
        X.shop.isin(["a", "f"]), ~X["items"].isin(range(2, 8)), X.tier != "gold"
    ),
    "bins": lambda X: columns(
        pd.cut(X.price, [0, 5, 20, np.inf], labels=False),
        pd.cut(X.weight, [-np.inf, 0, 2, 9], labels=["low", "mid", "high"], right=False),
        pd.cut(X["items"], [1, 3, 8], include_lowest=True).cat.codes,
        np.digitize(X.price, [10, 30]),
    ),
    "dummies-of-bins": lambda X: pd.get_dummies(
        pd.cut(X.price, [0, 9, 30, 99], labels=list("xyz"))
    ),
    "categories": lambda X: columns(
        X.shop.astype("category"),
        X.tier.astype(pd.CategoricalDtype(["silver", "gold"])).cat.codes,
        pd.Categorical(X.shop, categories=list("cab")).codes,
    ),
    "truth-values": lambda X: columns(~X.gift, X.gift * 3, X.gift.map({True: 2, False: 5})),
    "known-dummies": lambda X: pd.get_dummies(X[["price", *TEXTS]]).reindex(
        columns=["shop_a", "price", "shop_f", "shop_z", "tier_gold"], fill_value=0
    ),
    "merges": lambda X: X.merge(
        pd.DataFrame({"shop": list("abf"), "size": [3, 9, 1]}), on="shop", how="left"
    )[["size", "price"]],
    "lines": lambda X: columns(np.interp(X.price, [0, 10, 50], [0, 1, 0.3])),
    "cells": lambda X: columns(
        X.weight.apply(size_of),
        X.price.apply(lambda price: int(price > 20)),
        X.shop.map(lambda shop: 1 if shop in ("a", "c") else 0),
    ),
    "years-and-ages": lambda X: columns(
        X.placed.dt.year, (pd.Timestamp("2006-01-01") - X.shipped).dt.days, X.placed > "2004-03-01"
    ),
}
DERIVING = {
    "ratios": lambda X: X[NUMBERS].assign(
        each=lambda X: X.price / X["items"], by_kg=X.price / X.weight
    ),
    "without-infinities": lambda X: columns(-X.price / X.weight).replace([np.inf, -np.inf], np.nan),
    "reciprocal": lambda X: columns(1 / X.weight, X.price % 5, X.price // X.weight, X.weight % -2),
    "masks": by_masks,
    "logic": lambda X: columns((X.price > 20) & (X.weight < 2) | X.gift, X.gift ^ (X.shop == "a")),
    "by-category": lambda X: columns(
        X.price * X.shop.map({"a": 2, "b": 0.5}), X.weight.fillna(X.price)
    ),
    "text-by-number": lambda X: columns(X.shop.where(X.price > 15, X.tier).astype("category")),
    "across-a-row": lambda X: pd.concat(
        [getattr(X[NUMBERS], name)(axis=1) for name in ("sum", "mean", "max", "std", "prod")]
        + [X[NUMBERS].isna().sum(axis=1), (X[NUMBERS] > 3).all(axis=1)],
        axis=1,
        keys=list("abcdefg"),
    ),
    "shares": lambda X: X[NUMBERS].div(X[NUMBERS].sum(axis=1), axis=0).pipe(np.abs),
    "circles": lambda X: columns(
        np.sin(X.price),
        np.arctan2(X.weight, X.price),
        np.hypot(X.price, X.weight),
        expit(X.weight / X.price),
    ),
    "rows": lambda X: X.apply(
        lambda row: row.price / row["items"] if row.shop == "a" and row["items"] else row.weight,
        axis=1,
    ).to_frame(),
    "date-parts": lambda X: columns(
        *(getattr(X.shipped.dt, part) for part in ("month", "day", "hour", "minute", "second")),
        *(getattr(X.placed.dt, part) for part in ("dayofweek", "dayofyear", "quarter")),
    ),
    "calendar": lambda X: columns(
        X.placed.dt.isocalendar().week.astype(int),
        X.placed.dt.days_in_month,
        pd.DatetimeIndex(X.placed).month,
        X.shipped.dt.day.astype("Int64").astype(float),
        X.shipped.dt.is_month_end | X.shipped.dt.is_quarter_start | X.placed.dt.is_leap_year,
        X.placed.dt.day_name().isin(["Saturday", "Sunday"]),
        X.placed.dt.year * 100 + X.placed.dt.month,
    ),
    "durations": lambda X: columns(
        (X.shipped - X.placed).dt.days,
        (X.shipped - X.placed).dt.total_seconds() / 3600,
        (X.shipped.dt.normalize() - X.placed) / pd.Timedelta(days=7),
        X.shipped > X.placed + pd.Timedelta(days=3),
        (X.shipped.fillna(X.placed) - X.placed).dt.seconds,
    ),
}


@pytest.mark.parametrize("name", FOLDING)
def test_a_function_of_one_input_folds_into_cuts(name):
    assert not compiled(FOLDING[name], orders()).derived


@pytest.mark.parametrize("name", DERIVING)
def test_any_other_becomes_a_derived_column(name):
    assert compiled(DERIVING[name], orders()).derived


def safe_ratio(A):
    ratio = np.divide(A[:, 0], A[:, 1], out=np.zeros_like(A[:, 0]), where=A[:, 1] != 0)
    return np.column_stack([A, ratio])


def through_views(A):
    A = np.array(A, dtype=float)
    first = A[:, 0]
    first -= 3
    A[np.isnan(A)] = 0
    A[A[:, 1] < 0, 2] = -1
    A[:, 1:] *= 2
    return A


def into_a_new_array(A):
    result = np.zeros((len(A), 2))
    price, weight, items = asarray(A).T
    result[:, 0], result[:, 1] = price * items, np.maximum(weight, items)
    return result


ON_ARRAYS = {
    "joins": lambda A: np.hstack([np.c_[A[:, ::-1], A[:, 0] - A[:, 1]], np.ones((A.shape[0], 1))]),
    "stacks": lambda A: np.array([A[:, 0] * A[:, 2], np.nan_to_num(A[:, 1])]).T,
    "reshapes": lambda A: np.append(np.delete(A, 0, axis=1), (A[:, 0] ** 2).reshape(-1, 1), axis=1),
    "broadcasts": lambda A: (A - np.array([20, 2, 4])) / np.linalg.norm(A, axis=1, keepdims=True),
    "products": lambda A: A @ np.array([[0.3, -1], [2, 0.1], [0.7, 5]]),
    "reduces": lambda A: np.c_[np.nanmean(A, axis=1), A.min(axis=1), np.sum(A > 2, axis=1)],
    "objects": lambda A: (A.astype(object)[:, :1] / A.astype(object)[:, 2:]).astype(float),
    "library-class": pd.DataFrame,
    "safe-ratio": safe_ratio,
    "views": through_views,
    "new-array": into_a_new_array,
}


@pytest.mark.parametrize("name", ON_ARRAYS)
def test_functions_of_arrays(name):
    compiled([lambda X: X.to_numpy(), ON_ARRAYS[name]], orders(NUMBERS))


@pytest.mark.parametrize(
    "name", ["arithmetic", "rounding", "clipping", "choices", "ratios", "masks"]
)
def test_float32_is_computed_as_float32(name):
    frame = orders().astype({"price": "float32", "weight": "float32"})
    compiled({**FOLDING, **DERIVING}[name], frame)


class Capper(TransformerMixin, BaseEstimator):
    """Checks its input as scikit-learn's guide says, and keeps notes on itself."""

    def fit(self, X, y=None):
        self.caps_ = np.quantile(check_array(X), 0.9, axis=0)
        return self

    def transform(self, X):
        self.last_rows_ = X = check_array(X)
        if X.min() < -5:
            raise ValueError("too low")
        return np.minimum(X, self.caps_)


class Holder(TransformerMixin, BaseEstimator):
    """Holds fitted steps of scikit-learn."""

    def fit(self, X, y=None):
        self.scaler_ = make_pipeline(SimpleImputer(), pre.StandardScaler()).fit(X[NUMBERS])
        self.encoders_ = {n: pre.OneHotEncoder(handle_unknown="ignore").fit(X[[n]]) for n in TEXTS}
        return self

    def transform(self, X):
        assert isinstance(X, pd.DataFrame)
        flags = [encoder.transform(X[[name]]).toarray() for name, encoder in self.encoders_.items()]
        scaled = self.scaler_.transform(X[NUMBERS])
        return np.hstack([scaled[:, :1] * scaled, *flags])


def test_a_class_that_checks_its_input_refuses_the_same_rows():
    model = compiled(Capper(), orders(NUMBERS, gaps=False))
    assert all(f.refuses_missing and f.limits[0] == -5 for f in model.features)
    assert not model.derived


def test_a_class_that_holds_other_steps():
    compiled(Holder(), orders())


def test_a_class_that_holds_label_encoders():
    class Labels(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            self.encoders_ = {name: pre.LabelEncoder().fit(X[name]) for name in X.columns[:3]}
            return self

        def transform(self, X):
            return X.assign(
                **{name: own.transform(X[name]) for name, own in self.encoders_.items()}
            )

    model = compiled(Labels(), orders([*TEXTS, "items", "price"], gaps=False))
    assert all(feature.refuses_unknown for feature in model.features[:3])


def test_a_function_between_other_steps():
    numbers = make_pipeline(
        SimpleImputer(),
        pre.FunctionTransformer(lambda A: np.c_[A, A[:, 0] / A[:, 2]]),
        pre.RobustScaler(),
    )
    one_column = make_pipeline(pre.FunctionTransformer(lambda s: s.to_frame()), pre.OneHotEncoder())
    step = make_column_transformer((numbers, NUMBERS), (one_column, "tier"), sparse_threshold=1)
    model = compiled([step, lambda S: S.toarray()], orders(), DecisionTreeRegressor(random_state=0))
    assert model.feature_names == (*NUMBERS, "tier")


def test_numbers_spelled_as_text_are_categories():
    def spelled(X):
        return X.assign(band=pd.cut(X.price, [0, 9, 40, 999]))[["items", "band", "gift"]].astype(
            str
        )

    model = compiled(
        [spelled, pre.OneHotEncoder(handle_unknown="ignore")], orders(), refuses_more=True
    )
    assert sorted(model.features[1].categories) == list(range(1, 9))


def test_dates_that_are_text_in_the_sample():
    frame = orders(DATES)
    texts = frame.apply(lambda column: column.dt.strftime("%Y-%m-%d %H:%M:%S"))

    def days(X):
        return columns(
            (pd.to_datetime(X.shipped) - pd.to_datetime(X.placed, errors="coerce")).dt.days
        )

    pipeline = fitted(days, texts)
    model = tc.load(pipeline, sample=texts)
    assert all(feature.is_date for feature in model.features)
    for rows in (texts, frame):
        oracle.assert_same_answers(pipeline, model, rows)


def test_fractions_of_a_second_do_not_move_a_difference_of_whole_days():
    frame = orders(DATES, gaps=False)
    frame["placed"] += pd.to_timedelta(np.arange(len(frame)) * 2477, "us")
    frame["shipped"] = frame.placed + pd.to_timedelta(np.arange(len(frame)) % 9 * 100, "D")
    compiled(lambda X: columns((X.shipped - X.placed).dt.days), frame)


def test_derived_columns_have_the_users_names():
    model = compiled([DERIVING["ratios"], pre.StandardScaler()], orders().query("weight != 0"))
    assert [column.name for column in model.derived.columns] == ["each", "by_kg"]


def test_a_row_that_makes_a_later_step_raise_is_refused():
    frame = orders().query("weight != 0")
    model = compiled([DERIVING["ratios"], pre.StandardScaler()], frame)
    with pytest.raises(tc.TreecompileError, match="inf for 'by_kg'"):
        model.predict(frame[:1].assign(weight=0.0))


def test_integers_that_would_overflow_are_refused_row_by_row():
    frame = orders(["items"]).astype("int16")
    pipeline = fitted(lambda X: X * 3000, frame)
    model = tc.load(pipeline, sample=frame)
    oracle.assert_same_answers(pipeline, model, frame)
    with pytest.raises(tc.TreecompileError, match="refuses"):
        model.predict(frame + 9)


def test_functions_of_numbers_need_no_sample():
    frame = orders()
    pipeline = fitted([lambda X: columns(X.price / X.weight, X.shop.map({"a": 1, "b": 2}))], frame)
    assert_same(pipeline, tc.load(pipeline), frame)


def test_text_that_is_looked_for_among_numbers_needs_a_sample():
    frame = orders(NUMBERS)
    pipeline = fitted([lambda X: X.replace("?", np.nan), SimpleImputer()], frame)
    with pytest.raises(tc.TreecompileError, match="looks for text in 'price'.* sample="):
        tc.load(pipeline)
    assert_same(pipeline, tc.load(pipeline, sample=frame[:3]), frame)


def test_a_column_of_text_is_text_though_the_sample_has_only_gaps_there():
    frame = pd.DataFrame({"cabin": pd.array([None, "C85", None, "E46"] * 10, "string")})
    pipeline = fitted(lambda X: X.notna(), frame, target=frame.cabin.notna())
    oracle.assert_same_answers(pipeline, tc.load(pipeline, sample=frame[:1]), frame)


def test_tracing_leaves_the_step_the_sample_and_the_libraries_as_they_were():
    seen, frame = [], orders(NUMBERS, gaps=False)

    class Watched(Capper):
        def transform(self, X):
            other = threading.Thread(target=lambda: seen.append((pd.concat, np.array)))
            other.start()
            other.join()
            X["price"] += 1
            return super().transform(X)

    pipeline, sample = fitted(Watched(), frame), frame.copy()
    before = deepcopy((concat, asarray, check_array, type(pd), type(np)))
    tc.load(pipeline, sample=sample)
    assert (concat, asarray, check_array, type(pd), type(np)) == before
    assert set(seen) == {(pd.concat, np.array)}
    assert type(pipeline[0].last_rows_) is np.ndarray
    pd.testing.assert_frame_equal(sample, frame)


def test_dividing_by_a_remainder_of_zero_is_no_obstacle():
    frame = pd.DataFrame({"n": np.arange(-40.0, 40.0)})
    pipeline = fitted(lambda X: (1 / (X % 5)).clip(-9, 9), frame, target=frame.n % 5)
    oracle.assert_same_answers(pipeline, tc.load(pipeline, sample=frame), frame)
