import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from tests.importers.lightgbm.oracle import AMOUNT, IS_4_0, ROWS, UNRESTRAINED, regressor, saved
from tests.support.running import assert_verifies
from tests.support.tables import mixed_table

pytestmark = pytest.mark.skipif(IS_4_0, reason="LightGBM 4.0 takes no frames under numpy 2")

SIZES = ["small", "medium", "large"]


def vocabularies(model):
    return {f.name: list(f.categories) for f in model.features if f.is_category}


def table(**columns):
    """Each column is its number of codes, or its dtype. The label depends on them all."""
    random, frame, amount = np.random.default_rng(0), {}, 0
    for name, kind in columns.items():
        is_plain = isinstance(kind, int)
        codes = random.integers(kind if is_plain else len(kind.categories), size=300)
        frame[name] = codes if is_plain else pd.Categorical.from_codes(codes, dtype=kind)
        amount = amount + codes
    return pd.DataFrame(frame), amount


@pytest.fixture(scope="module")
def mixed():
    frame, amount = mixed_table()
    frame = frame.astype({"city": "category"})
    return frame, regressor(n_estimators=20).fit(frame, amount)


def test_a_frame_with_gaps_and_unseen_names(mixed, tmp_path):
    frame, estimator = mixed
    plain = frame.astype({"city": object, "size": object, "zone": int})
    plain.loc[::5, "city"], plain.loc[::3, "size"], plain.loc[::4, "zone"] = "new", "huge", 15
    expected = estimator.predict(plain.astype(dict.fromkeys(["city", "size", "zone"], "category")))
    sample = plain.head(2)
    for model in (
        tc.load(estimator, sample=sample),
        saved(estimator.booster_, tmp_path, sample=sample),
    ):
        np.testing.assert_array_equal(model.predict(plain.iloc[:, ::-1]), expected)


@pytest.mark.parametrize("back_end", ["python", "sqlite", "c-nested"])
def test_back_ends_take_the_names(mixed, back_end):
    frame, estimator = mixed
    assert_verifies(tc.load(estimator, sample=frame), back_end, frame)


def test_names_get_their_spaces_back_from_a_sample_or_a_list(mixed):
    frame, estimator = mixed
    zones = {"zone": [10, 20, 30]}
    assert "Monthly_Charges" in tc.load(estimator, categories=zones).feature_names
    for hints in {"sample": frame.assign(extra=1).iloc[:, ::-1]}, {"feature_names": list(frame)}:
        assert tc.load(estimator, categories=zones, **hints).feature_names == tuple(frame)


def test_made_up_names_bind_by_position():
    model = tc.load(regressor().fit(ROWS, AMOUNT))
    np.testing.assert_array_equal(model.predict(pd.DataFrame(ROWS)), model.predict(ROWS))


@pytest.mark.parametrize(
    "categories",
    [
        ["b", "a", "c"],
        [30, 10, 20],
        [0.5, 1.5],
        [False, True],
        ["a,b", "]", "'\"", "\\", "\n", "東京", "", "NULL", "a", "A", "a "],
    ],
    ids=str,
)
@pytest.mark.parametrize("ordered", [False, True])
def test_names_keep_their_codes(categories, ordered):
    frame, amount = table(kind=pd.CategoricalDtype(categories, ordered))
    estimator = regressor(num_leaves=16, **UNRESTRAINED).fit(frame, amount)
    model = tc.load(estimator)
    assert vocabularies(model) == {"kind": categories}
    np.testing.assert_array_equal(model.predict(frame), estimator.predict(frame))


def test_each_list_finds_its_column_among_plain_codes_and_flags():
    frame, amount = table(
        code=5, size=pd.CategoricalDtype(SIZES, True), flag=2, side=pd.CategoricalDtype(["l", "r"])
    )
    estimator = regressor(**UNRESTRAINED).fit(frame, amount, categorical_feature=["code", "side"])
    model = tc.load(estimator)
    assert vocabularies(model) == {"size": SIZES, "side": ["l", "r"]}
    np.testing.assert_array_equal(model.predict(frame), estimator.predict(frame))


@pytest.mark.parametrize(
    "kind",
    [pd.CategoricalDtype(SIZES, True), pd.CategoricalDtype([10, 20, 30])],
    ids=["text", "int"],
)
def test_a_list_that_fits_two_columns_is_asked_about(kind):
    frame, amount = table(count=3, size=kind)
    estimator, names = regressor().fit(frame, amount), kind.categories.tolist()
    with pytest.raises(tc.TreecompileError, match="may be 'count', 'size'.*sample="):
        tc.load(estimator)
    for hints in {"sample": frame.head(1)}, {"categories": {"size": names}}:
        assert vocabularies(tc.load(estimator, **hints)) == {"size": names}


def test_an_unused_category_column_keeps_its_names():
    frame, amount = table(x=9, constant=1, only=pd.CategoricalDtype(["one"]))
    assert vocabularies(tc.load(regressor().fit(frame, amount))) == {"only": ["one"]}


def test_codes_take_the_names_supplied_and_an_unseen_name_is_missing():
    estimator = regressor().fit(ROWS, AMOUNT, categorical_feature=[2])
    model = tc.load(estimator, categories={"x2": list("ihgfedcba")})
    frame = pd.DataFrame({"x0": 0.0, "x1": 0.0, "x2": [*"ihgfedcba", "unseen"]})
    coded = frame.assign(x2=[*range(9), np.nan]).to_numpy()
    np.testing.assert_array_equal(model.predict(frame), estimator.predict(coded))


def test_a_linear_leaf_on_the_codes_of_a_category_is_refused():
    frame, amount = table(grade=pd.CategoricalDtype(list("abcdefgh"), True))
    with pytest.raises(tc.TreecompileError, match="linear leaf.*'grade'"):
        tc.load(regressor(linear_tree=True, num_leaves=2).fit(frame, amount))
