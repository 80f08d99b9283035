"""What a source does not settle is refused or said, and each remedy gives the right answers."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import treecompile as tc
from tests.importers.catboost import fitting as catboost
from tests.importers.lightgbm import oracle as lightgbm
from tests.importers.xgboost import oracle as xgboost
from tests.support.running import score_file, write
from treecompile.tables import ReadOptions, read_rows

_random = np.random.default_rng(0)
STARS, CHILDREN = _random.integers(1, 5, 400), _random.integers(0, 5, 400)
AMOUNT = STARS * 10 + CHILDREN * 3


def assert_same(model, estimator, rows):
    np.testing.assert_allclose(model.predict(rows), estimator.predict(rows), rtol=1e-6)


def assumed(model):
    return " ".join(model.assumptions)


@pytest.mark.parametrize("coded", ["auto", ["children"]], ids=str)
@pytest.mark.parametrize("ordered", [False, True])
def test_a_list_of_numbers_that_fits_two_lightgbm_columns(ordered, coded):
    stars = pd.Categorical(STARS, [1, 2, 3, 4, 5], ordered)
    frame = pd.DataFrame({"stars": stars, "children": CHILDREN})
    estimator = lightgbm.regressor().fit(frame, AMOUNT, categorical_feature=coded)
    with pytest.raises(tc.TreecompileError, match="may be 'stars', 'children'"):
        tc.load(estimator)
    for remedy in [
        {"sample": frame.head(1)},
        {"sample": frame.astype(int)},  # children has a 0, which is not in the list
        {"categories": {"stars": [1, 2, 3, 4, 5]}},
    ]:
        assert_same(tc.load(estimator, **remedy), estimator, frame)


def test_a_column_with_two_codes_may_own_a_longer_list_of_numbers():
    size = pd.Categorical(np.where(STARS > 2, 20, 10), [10, 20, 30], ordered=True)
    frame = pd.DataFrame({"code": CHILDREN % 3, "size": size})
    estimator = lightgbm.regressor().fit(frame, AMOUNT, categorical_feature=["code"])
    with pytest.raises(tc.TreecompileError, match="may be 'code', 'size'"):
        tc.load(estimator)
    for sample in frame.head(1), frame.astype(int):
        assert_same(tc.load(estimator, sample=sample), estimator, frame)


def with_the_wrong_column_named(names, weight=10):
    """The file reads as if `code` had the category dtype, and `kind` were plain numbers."""
    kind = pd.Categorical.from_codes(STARS - 1, names)
    frame = pd.DataFrame({"code": CHILDREN % 4, "kind": kind})
    amount = frame.code * 3 + STARS * weight
    estimator = lightgbm.regressor(**lightgbm.UNRESTRAINED, n_estimators=1, num_leaves=4 + weight)
    return frame.astype({"kind": object}), estimator.fit(
        frame, amount, categorical_feature=["code"]
    )


def in_sqlite(model, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("t", database)
        query = f"SELECT {tc.emit(model, 'sql')['predict.sql']} FROM t"
        return [answer for (answer,) in database.execute(query)]


@pytest.mark.parametrize("weight", [10, 0], ids=["used", "unused"])
def test_words_in_the_wrong_lightgbm_column_get_no_answer(weight):
    frame, estimator = with_the_wrong_column_named([*"abcd"], weight)
    model = tc.load(estimator)
    assert (1 in model.forest.used_features) == bool(weight)
    assert "those of 'code' were placed" in assumed(model)
    assert set(in_sqlite(model, frame)) == {None}
    expected = estimator.predict(frame.astype({"kind": "category"}))
    for remedy in {"sample": frame}, {"categories": {"kind": [*"abcd"]}}:
        assert in_sqlite(tc.load(estimator, **remedy), frame) == expected.tolist()


@pytest.mark.parametrize("code", ["2", "2.0", "True"])
def test_a_gap_among_the_words_does_not_hide_the_wrong_lightgbm_column(code, tmp_path):
    _, estimator = with_the_wrong_column_named([*"abcd"])
    tc.load(estimator).save(tmp_path / "ours.json")
    model, text = tc.load(tmp_path / "ours.json"), f"code,kind\n{code},\n"
    write(tmp_path, {"rows.csv": text})
    with pytest.raises(tc.TreecompileError, match=f"Line 2 has '{code}'.*sample="):
        list(read_rows(tmp_path / "rows.csv", ReadOptions(), model.features))
    done = score_file(tmp_path, model, text)
    assert not done.stdout and b"with a sample" in done.stderr
    assert in_sqlite(model, pd.read_csv(tmp_path / "rows.csv")) == [None]


def test_codes_in_the_wrong_lightgbm_column_get_right_answers_or_none():
    _, estimator = with_the_wrong_column_named([0, 1, 2, 3])
    later = pd.DataFrame({"code": [9, 0, 1], "kind": [3, 9, -1]})
    expected = estimator.predict(later.astype({"kind": "category"})).tolist()
    assert in_sqlite(tc.load(estimator), later) == [expected[0], None, None]
    assert in_sqlite(tc.load(estimator, categories={"kind": range(4)}), later) == expected


def test_digits_as_text_would_pass_in_the_wrong_lightgbm_column():
    frame, estimator = with_the_wrong_column_named(["1", "2", "3", "4+"])
    with pytest.raises(tc.TreecompileError, match="may be 'code', 'kind'"):
        tc.load(estimator)
    assert_same(tc.load(estimator, sample=frame), estimator, frame.astype({"kind": "category"}))


def test_a_list_of_numbers_may_move_when_its_neighbour_does():
    frame = pd.DataFrame({"code": CHILDREN % 4, "stars": STARS, "level": CHILDREN % 3})
    frame = frame.astype({"stars": "category", "level": "category"})
    frame["stars"] = frame.stars.cat.set_categories([1, 2, 3, 4])
    frame["level"] = frame.level.cat.set_categories(range(4))
    estimator = lightgbm.regressor().fit(frame, AMOUNT, categorical_feature=["code", "stars"])
    with pytest.raises(tc.TreecompileError, match="may be 'code', 'stars'"):
        tc.load(estimator)
    assert_same(tc.load(estimator, sample=frame), estimator, frame)


def test_thresholds_show_that_a_column_from_0_to_1_holds_no_codes():
    frame = pd.DataFrame({"share": CHILDREN / 4, "stars": pd.Categorical(STARS)})
    estimator = lightgbm.regressor().fit(frame, AMOUNT + 20 * CHILDREN)
    model = tc.load(estimator)
    assert not model.assumptions
    assert_same(model, estimator, frame)


def test_a_flag_does_not_rival_a_column_of_ordered_text_but_the_inference_is_said():
    stars = pd.Categorical.from_codes(STARS - 1, [*"abcd"], ordered=True)
    frame = pd.DataFrame({"stars": stars, "member": CHILDREN > 2})
    estimator = lightgbm.regressor().fit(frame, AMOUNT)
    assert_same(tc.load(estimator), estimator, frame)
    assert "those of 'stars' were placed" in assumed(tc.load(estimator))
    assert not tc.load(estimator, sample=frame).assumptions


@pytest.mark.parametrize("offset", [0, 1], ids=["values", "codes"])
def test_a_category_dtype_does_not_say_what_an_array_held(offset):
    rows = np.column_stack([STARS - offset, CHILDREN]).astype(float)
    estimator = lightgbm.regressor().fit(rows, AMOUNT, categorical_feature=[0])
    frame = pd.DataFrame({"stars": STARS, "children": CHILDREN})
    with pytest.raises(tc.TreecompileError, match="those values or on their codes"):
        tc.load(estimator, sample=frame.astype({"stars": "category"}))
    model = tc.load(estimator, sample=frame, categories={"stars": [1, 2, 3, 4]} if offset else None)
    np.testing.assert_array_equal(model.predict(frame), estimator.predict(rows))


@xgboost.since(3, 2)
@pytest.mark.skipif(xgboost.VERSION > (3, 2), reason="later releases keep the names in a slice")
def test_a_slice_that_has_lost_its_names():
    frame = pd.DataFrame({"stars": pd.Categorical(STARS), "children": CHILDREN})
    whole = xgboost.regressor(enable_categorical=True).fit(frame, AMOUNT).get_booster()
    with pytest.raises(tc.TreecompileError, match="lost the names.*categories=.*rounds="):
        tc.load(whole[:2])
    for model in (
        tc.load(whole[:2], categories={"stars": [1, 2, 3, 4]}),
        tc.load(whole[:2], sample=frame.head(1)),
        tc.load(whole, rounds=2),
    ):
        np.testing.assert_allclose(model.predict(frame), whole[:2].inplace_predict(frame), 1e-6)


@xgboost.since(3, 2)
def test_codes_that_look_like_lost_names_are_their_own_names():
    frame = pd.DataFrame({"children": CHILDREN})
    estimator = xgboost.regressor(feature_types=["c"], enable_categorical=True).fit(frame, AMOUNT)
    with pytest.raises(tc.TreecompileError, match="trained on codes, list those"):
        tc.load(estimator)
    assert_same(tc.load(estimator, categories={"children": range(5)}), estimator, frame)


def test_a_sparse_sample_means_sparse():
    rows = csr_matrix(_random.integers(0, 2, (300, 4)).astype(float))
    estimator = xgboost.regressor().fit(rows, rows @ np.arange(1, 5))
    assert "taken to be dense" in assumed(tc.load(estimator))
    model = tc.load(estimator, sample=rows[:5])
    assert "dense" not in assumed(model)
    np.testing.assert_allclose(model.predict(rows.toarray()), estimator.predict(rows), 1e-6)


def test_what_a_bare_file_lacks_is_said_until_it_is_supplied(tmp_path):
    estimator = xgboost.classifier(**xgboost.CODED).fit(xgboost.ROWS, xgboost.GRADE)
    said = assumed(xgboost.saved(estimator, tmp_path))
    for words in "by position", "classes are 0, 1, 2", "codes 0, 1, 2", "dense", "for missing":
        assert words in said
    assert "=" not in said and "--" not in said
    hints = {"feature_names": [*"abc"], "categories": {"c": [*"rstuvwxyz"]}, "classes": [*"ABC"]}
    assert not xgboost.saved(estimator, tmp_path, **hints, missing=-1, sparse=True).assumptions


@pytest.mark.parametrize("index", ["", "Unnamed: 0", "__index_level_0__"])
def test_a_saved_index_is_no_feature(index):
    estimator = lightgbm.regressor().fit(np.column_stack([STARS, CHILDREN]), AMOUNT)
    sample = pd.DataFrame({index: np.arange(400), "stars": STARS, "children": CHILDREN})
    model = tc.load(estimator, sample=sample)
    assert model.feature_names == ("stars", "children")
    assert "those of the sample, in its order" in assumed(model)
    assert tc.load(estimator, sample=sample.iloc[:, :2]).positional


@pytest.mark.parametrize("name", ["dir\\users", "a\\\\u", "tab\t\\u\x01"], ids=ascii)
def test_a_backslash_that_xgboost_does_not_escape(name, tmp_path):
    frame = pd.DataFrame({name: STARS})
    estimator = xgboost.regressor().fit(frame, AMOUNT)
    assert_same(xgboost.saved(estimator, tmp_path), estimator, frame)


def one_hot(frame):
    amount = (frame == "1").sum(axis=1) * 5
    columns = list(frame)
    return catboost.fit(
        "Regressor", frame, amount, depth=1, one_hot_max_size=9, cat_features=columns
    )


def test_catboost_text_of_which_only_digits_are_tested(tmp_path):
    frame = pd.DataFrame({"dependants": np.array(["0", "1", "2", "3+"])[STARS - 1]})
    estimator = one_hot(frame)
    assert_same(tc.load(catboost.saved(estimator, tmp_path, frame)), estimator, frame)


def test_catboost_text_that_may_belong_to_either_column(tmp_path):
    frame = pd.DataFrame(
        {"a": np.array(["0", "1", "2", "3+"])[STARS - 1], "b": CHILDREN.astype(str)}
    )
    estimator = one_hot(frame)
    path = catboost.saved(estimator, tmp_path, frame)
    with pytest.raises(tc.TreecompileError, match="which of 'a', 'b' holds text.*sample="):
        tc.load(path)
    assert_same(tc.load(path, sample=frame.head(1)), estimator, frame)


def test_catboost_names_that_a_reader_has_retyped():
    numbers = pd.DataFrame({"shop": np.where(CHILDREN == 0, np.nan, STARS)})
    frame = numbers.map(str)  # 1.0, 2.0... and nan
    estimator = catboost.fit("Regressor", frame, AMOUNT)
    assert_same(tc.load(estimator, sample=numbers), estimator, frame)


def test_a_sample_that_spells_every_catboost_category_otherwise_is_refused():
    frame = pd.DataFrame({"city": np.array(["rome", "oslo", "lima", "kyiv"])[STARS - 1]})
    estimator = catboost.fit("Regressor", frame, AMOUNT)
    with pytest.raises(tc.TreecompileError, match="lacking for all of 'city'"):
        tc.load(estimator, sample=frame.map(str.upper))


def test_a_sum_of_catboost_models_has_no_link(tmp_path):
    rows = np.column_stack([STARS, CHILDREN])
    part = catboost.fit("Regressor", rows, AMOUNT, loss_function="Poisson")
    assert "applies the link of Poisson" in assumed(tc.load(catboost.saved(part, tmp_path)))
    summed = catboost.catboost.sum_models([part, part], [0.5, 0.5])
    for source in summed, catboost.saved(summed, tmp_path):
        assert_same(tc.load(source), summed, rows)
