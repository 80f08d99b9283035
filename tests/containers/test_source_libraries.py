"""A container gets the answer that the model's own library gives for it, or a working remedy."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor, VotingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import treecompile as tc

catboost, lightgbm, xgboost = map(pytest.importorskip, ["catboost", "lightgbm", "xgboost"])

N_ROWS = 700


def lgbm():
    return lightgbm.LGBMRegressor(n_estimators=8, min_child_samples=3, verbose=-1, n_jobs=1)


def xgb():
    return xgboost.XGBRegressor(n_estimators=8, enable_categorical=True, n_jobs=1)


def cat():
    return catboost.CatBoostRegressor(iterations=5, verbose=0, allow_writing_files=False)


def forest():
    return RandomForestRegressor(3, max_depth=5, random_state=0)


def both(source, **options):
    model = tc.load(source, **options)
    return model, tc.compile(model)


def assert_agree(source, models, data):
    for model in models:
        np.testing.assert_allclose(model.predict(data), source.predict(data), atol=1e-4)


def assert_refuse(models, data, message):
    for model in models:
        with pytest.raises(tc.TreecompileError, match=message):
            model.predict(data)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def matrix(random):
    return sparse.csr_matrix(random.integers(0, 3, (N_ROWS, 4)).astype(float))


def with_stored_zeros(matrix):
    changed = matrix.copy()
    changed.data[::3] = 0
    return changed


@pytest.mark.parametrize("make", [lgbm, xgb, cat, forest])
def test_sparse_rows(matrix, make):
    source = make().fit(matrix, matrix @ np.arange(1, 5))
    models = both(source)
    for data in (matrix, matrix.tocsc(), matrix.astype(np.float32), with_stored_zeros(matrix)):
        assert_agree(source, models, data)
    assert_agree(source, models, matrix.toarray())


@pytest.mark.parametrize("make", [xgb, forest])
def test_a_second_build_reads_only_the_tested_columns(monkeypatch, random, make):
    monkeypatch.setattr("treecompile.compiled.sparse._CELLS_WORTH_A_BUILD", 0)
    monkeypatch.setattr("treecompile.compiled.sparse._WIDEST_WITHOUT_A_BUILD", 0)
    monkeypatch.setattr("treecompile.ir.predicting.binding._CELLS_PER_BLOCK", 1)
    wide = sparse.csr_matrix(
        random.normal(size=(N_ROWS, 300)) * (random.random((N_ROWS, 300)) < 0.1)
    )
    source = make().fit(wide, wide[:, [7, 250]] @ np.array([1, 2]))
    models = both(source)
    assert_agree(source, models, with_stored_zeros(wide))
    assert models[1]._sparse._native is not None
    if make is forest:
        untested = min(set(range(300)) - set(models[0].forest.used_features))
        wide.data[wide.indices == untested] = np.inf
        assert_refuse(models, wide, f"has inf for 'x{untested}'")


def test_a_pipeline_takes_sparse_rows_once_it_is_loaded_for_them(matrix):
    source = make_pipeline(MaxAbsScaler(), xgb()).fit(matrix, matrix @ np.arange(1, 5))
    assert_refuse(both(source), matrix, "sparse=True")
    models = both(source, sparse=True)
    assert_agree(source, models, matrix)
    stored = with_stored_zeros(matrix)
    assert_refuse(models, stored, "eliminate_zeros")
    stored.eliminate_zeros()
    assert_agree(source, models, stored)


@pytest.mark.parametrize("is_booster", [False, True])
def test_lightgbm_rounds_some_arrays(random, is_booster):
    days = 20_240_101 + random.integers(0, 28, (N_ROWS, 2))
    fitted = lgbm().fit(days.astype(float), np.sin(days[:, 0]))
    assert (fitted.predict(days) != fitted.predict(days.astype(float))).any()
    source = fitted.booster_ if is_booster else fitted
    models = both(source)
    with_gap = [[*row[:1], None] for row in days.tolist()]
    with_float = [[*row[:1], 0.5] for row in days.tolist()]
    forms = days, days.astype(float), days.astype(object), pd.DataFrame(days), list(days)
    for data in (*forms, days.tolist(), days[:9].tolist(), with_float, np.array(with_gap)):
        assert_agree(source, models, data)


@pytest.fixture
def stores(random):
    store = pd.Categorical(random.choice([1, 2, 10, 20], N_ROWS))
    return pd.DataFrame({"store": store, "x": random.normal(size=N_ROWS)})


@pytest.mark.parametrize("make", [lgbm, xgb])
def test_an_array_holds_the_codes_of_numbered_categories(stores, make):
    source = make().fit(stores, stores.store.astype(int) + stores.x)
    models, codes = both(source), np.c_[stores.store.cat.codes, stores.x]
    codes[:2, 0] = np.nan, -1
    if make is xgb:  # which has no answer for an unseen category, and does not take -1 for a gap
        assert_refuse(models, codes, "has -1 in an array.*NaN for missing")
        codes[1, 0] = 0
    for data in (stores, codes, codes[2:9], codes[:1], codes[1:2], codes[2:].astype(int)):
        assert_agree(source, models, data)
    assert models[1].predict(codes[5]) == models[0].predict(codes)[5]
    assert_refuse(models, stores.to_numpy(float), "the code of a category: 0 to 3")
    assert_refuse(models, stores.astype(object).to_numpy().tolist(), "or their codes")
    for model in models:
        found = model.predict(stores.to_dict("records"))
        np.testing.assert_allclose(found, source.predict(stores), atol=1e-4)


@pytest.mark.parametrize(("is_ordered", "odd_code"), [(False, 1.5), (True, -1), (True, 3)])
@pytest.mark.parametrize("n_rows", [1, 9, 5000])
def test_a_number_that_is_no_code_is_refused(random, is_ordered, odd_code, n_rows):
    sizes = pd.Categorical.from_codes(random.integers(0, 3, 5000), list("SML"), ordered=is_ordered)
    source = lgbm().fit(pd.DataFrame({"size": sizes}), sizes.codes)
    models, codes = both(source), sizes.codes[:n_rows, None].astype(float)
    assert_agree(source, models, codes)
    codes[-1] = odd_code
    assert_refuse(models, codes, f"has {odd_code} in an array")
    unseen = pd.DataFrame({"size": pd.Categorical(["XL"] * n_rows, ordered=is_ordered)})
    assert_agree(source, models, unseen)


def test_categories_need_names_in_a_model_that_knows_only_codes(stores):
    codes = stores.assign(store=stores.store.cat.codes)
    source = lgbm().fit(codes, stores.store.astype(int), categorical_feature=["store"])
    assert_refuse(both(source), stores[:2], "only by codes.*categories=")
    for model in both(source, categories={"store": [1, 2, 10, 20]}):
        np.testing.assert_allclose(model.predict(stores), source.predict(codes))


def test_a_mask_that_the_library_would_ignore_is_refused(random):
    rows = np.ma.masked_greater(random.normal(size=(N_ROWS, 2)), 1)
    source = lgbm().fit(rows.filled(np.nan), rows.data[:, 0])
    models = both(source)
    assert_refuse(models, rows, "ignore the mask")
    assert_refuse(models, list(rows), "ignore the mask")
    assert_agree(source, models, rows.astype(float).filled(np.nan))
    assert_agree(source, models, rows.data)


@pytest.mark.parametrize(("null", "other"), [(np.nan, None), (None, np.nan)])
def test_a_null_that_a_pipeline_does_not_take_for_missing_is_refused(null, other):
    def frame(gap):
        return pd.DataFrame({"c": ["a", "b", gap] * 9}, dtype=object)

    source = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeRegressor())
    source.fit(frame(null), [1, 2, 9] * 9)
    assert source.predict(frame(other))[2] != 9
    models, column = both(source), frame(other).c
    assert_refuse(models, frame(other), r"where\(column.notna\(\), ")
    assert_agree(source, models, column.astype(object).where(column.notna(), null).to_frame())
    assert [model.predict([{"c": other}])[0] for model in models] == [9, 9]


OTHER_FORMS = {
    "polars": lambda cells: pl.DataFrame({"x0": cells}),
    "polars categories": lambda cells: pl.DataFrame({"x0": cells}, {"x0": pl.Categorical}),
    "arrow": lambda cells: pa.table({"x0": cells}),
    "dictionary": lambda cells: pa.table({"x0": pa.array(cells).dictionary_encode()}),
    "category": lambda cells: pd.DataFrame({"x0": cells}, dtype="category"),
    "arrow in pandas": lambda cells: pd.DataFrame({"x0": cells}, dtype=pd.ArrowDtype(pa.string())),
    "tuples": lambda cells: [(cell,) for cell in cells],
}


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("null", [np.nan, None])
@pytest.mark.parametrize("form", OTHER_FORMS)
def test_a_null_is_what_its_container_makes_of_it(form, null):
    source = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeRegressor())
    source.fit(np.array([["a"], ["b"], [null]] * 9, object), [1, 2, 9] * 9)
    models, data = both(source), OTHER_FORMS[form](["a", "b", None])
    assert_agree(source, models, data[:2])
    is_nan = form == "category"
    if form not in ("arrow in pandas", "dictionary") and is_nan == (null is not None):
        assert_agree(source, models, data)
        return
    assert_refuse(models, data, "treats otherwise than")
    for model in models if form in ("polars", "arrow", "dictionary") else ():
        assert model.predict(pa.RecordBatchReader.from_stream(data)).tolist() == [1, 2, 9]


@pytest.mark.parametrize("n_rows", [2, N_ROWS])
@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pl.from_pandas])
def test_numbers_in_an_arrow_table_could_be_codes(stores, convert, n_rows):
    source = lgbm().fit(stores, stores.store.astype(int) + stores.x)
    models, table = both(source), convert(stores[:n_rows].astype({"store": int}))
    assert_refuse(models, table, "or their codes.*from_stream")
    for model in models:
        found = model.predict(pa.RecordBatchReader.from_stream(table))
        np.testing.assert_allclose(found, source.predict(stores[:n_rows]))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("n_rows", [2, N_ROWS])
def test_a_pipeline_makes_a_matrix_of_sparse_columns(matrix, n_rows):
    dense = pd.DataFrame(matrix.toarray(), columns=[*"abcd"])
    frame = dense.astype(pd.SparseDtype(float, 0))
    source = make_pipeline(MaxAbsScaler(), xgb()).fit(frame, matrix @ np.arange(1, 5))
    assert (source.predict(frame) != source.predict(dense)).any()
    assert_refuse(both(source), frame[:n_rows], "sparse=True")
    assert_agree(source, both(source), dense[:n_rows])
    for model in both(source, sparse=True):
        found = model.predict(sparse.csr_matrix(frame[:n_rows]))
        np.testing.assert_allclose(found, source.predict(frame[:n_rows]), atol=1e-4)
    with pytest.raises(tc.TreecompileError, match=r"sparse columns.*csr_matrix"):
        tc.load(source, sample=frame)


def test_members_that_differ_on_absent_entries_take_sparse_rows_once_loaded_for_them(matrix):
    source = VotingRegressor([("a", xgb()), ("b", forest())]).fit(matrix, matrix @ np.arange(1, 5))
    assert_refuse(both(source), matrix, "sparse=True")
    assert_agree(source, both(source, sparse=True), matrix)


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("n_rows", [2, N_ROWS])
def test_names_that_speak_against_the_order_of_a_model_without_names(random, n_rows):
    rows = random.normal(size=(N_ROWS, 3))
    source = forest().fit(rows, rows[:, 0])
    models, frame = both(source), pd.DataFrame(rows[:n_rows])
    for names, message in (["x1", "x0", "x2"], "by position"), (["Unnamed: 0", "a", "b"], "index"):
        assert_refuse(models, frame.set_axis(names, axis=1), message)
    assert_agree(source, models, frame.set_axis(["x0", "x1", "x2"], axis=1))


def test_integers_for_text_that_is_digits_are_refused(random):
    rows = random.choice(["7", "1", "3+"], (N_ROWS, 1)).astype(object)
    source = cat().set_params(cat_features=[0], one_hot_max_size=5).fit(rows, rows[:, 0] == "1")
    models = both(source, sample=rows)
    assert_refuse(models, np.array([[7], [1]]), "categories .* or their codes")
    assert_agree(source, models, np.array([["7"], ["1"]], object))


def test_another_float_width_is_taken_once_the_pipeline_is_loaded_for_it(random):
    doubles = pd.DataFrame({"a": random.normal(50, 10, N_ROWS).round(1)})
    source, singles = make_pipeline(StandardScaler(), xgb()), doubles.astype("float32")
    source.fit(doubles, doubles.a)
    assert_refuse(both(source, sample=doubles), singles, "Load the pipeline again with sample=")
    assert_agree(source, both(source, sample=singles[:3]), singles)


@pytest.mark.parametrize("make", [lgbm, xgb, forest])
def test_whole_numbers_past_the_doubles_are_rounded_as_the_library_rounds_them(random, make):
    frame = pd.DataFrame({"id": 2**60 + random.integers(0, 2**42, N_ROWS)})
    source = make().fit(frame, random.normal(size=N_ROWS))
    assert_agree(source, both(source), frame + 1)
