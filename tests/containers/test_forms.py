"""The same rows in every container give the same answers, in memory and compiled alike."""

import dataclasses
import sqlite3
import tracemalloc
from collections import OrderedDict, namedtuple
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.random_models import awkward_rows, models
from treecompile.containers import arrow, batches, named_frame
from treecompile.ir import Feature

pytestmark = pytest.mark.filterwarnings("ignore:Arrow output on a DB-API result")

MODEL = model_of(
    Split(0, [40], 0, 100),
    Split(1, [0], 10, Split(1, [1], 20, 30), missing_right=False),
    Split(2, [0], 1, Split(2, [1], 2, 3)),
    features=[
        Feature("age"),
        Feature("city", "category", ("Oslo", "Rome")),
        Feature("zone", "category", (30, 10)),
    ],
)
# In another order than the model's, and with a column that it does not take.
COLUMNS = {
    "zone": [30, 10, 20, 10],
    "other": ["a", "b", "c", "d"],
    "city": ["Oslo", "Rome", "Oslo\0", None],
    "age": [30.5, 50, 50, None],
}
EXPECTED = [11, 122, 133, 12]


@dataclasses.dataclass(slots=True)
class Customer:
    zone: int
    other: str
    city: str | None
    age: float | None


class Request(pydantic.BaseModel):
    zone: int
    town: str | None = pydantic.Field(alias="city")
    age: float | None


def dicts(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def in_sqlite(columns, factory=None):
    database = sqlite3.connect(":memory:")
    database.row_factory = factory
    database.execute("CREATE TABLE t (zone, other, city, age)")
    database.executemany("INSERT INTO t VALUES (:zone, :other, :city, :age)", dicts(columns))
    return database.execute("SELECT * FROM t")


def in_duckdb(columns):
    database = duckdb.connect()
    database.register("t", pa.table(columns))
    return database


def with_type(columns, name, kind):
    return pa.table(columns | {name: pa.array(columns[name]).cast(kind)})


def with_dictionary(columns, nulls):
    return pa.table(columns | {"city": pa.array(columns["city"]).dictionary_encode(nulls)})


Row = namedtuple("Row", COLUMNS)
ROWS = {
    "dicts": dicts,
    "other mappings": lambda c: list(map(OrderedDict, dicts(c))),
    "named tuples": lambda c: [Row(**row) for row in dicts(c)],
    "dataclasses": lambda c: [Customer(**row) for row in dicts(c)],
    "pydantic": lambda c: [Request(**row) for row in dicts(c)],
    "plain objects": lambda c: [SimpleNamespace(**row) for row in dicts(c)],
    "sqlite rows": lambda c: in_sqlite(c, sqlite3.Row).fetchall(),
    "pandas rows": lambda c: [row for _, row in pd.DataFrame(c).iterrows()],
    "itertuples": lambda c: list(pd.DataFrame(c).itertuples()),
    "records": lambda c: list(pd.DataFrame(c).to_records()),
    "mixed rows": lambda c: [Row(**row) if row["age"] else row for row in dicts(c)],
}
TABLES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda c: pd.DataFrame(c, dtype=object),
    "pandas on Arrow": lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
    "dict of lists": dict,
    "dict of series": lambda c: dict(pd.DataFrame(c).items()),
    "dict of Arrow": lambda c: {name: pa.array(cells) for name, cells in c.items()},
    "dict of polars": lambda c: pl.DataFrame(c).to_dict(),
    "structured array": lambda c: pd.DataFrame(c).to_records(),
    "Arrow": pa.table,
    "Arrow batch": pa.record_batch,
    "Arrow stream": lambda c: pa.table(c).to_reader(max_chunksize=3),
    "Arrow dataset": lambda c: pyarrow.dataset.dataset(pa.table(c)),
    "null indices": lambda c: with_dictionary(c, "mask"),
    "null in a dictionary": lambda c: with_dictionary(c, "encode"),
    "decimals": lambda c: with_type(c, "age", pa.decimal128(9, 2)),
    "polars": pl.DataFrame,
    "polars categorical": lambda c: pl.DataFrame(c).cast({"city": pl.Categorical}),
    "polars lazy": pl.LazyFrame,
    "DuckDB relation": lambda c: in_duckdb(c).sql("FROM t"),
    "DuckDB result": lambda c: in_duckdb(c).execute("FROM t"),
    "cursor": in_sqlite,
    "generator": lambda c: iter(dicts(c)),
}
FORMS = ROWS | TABLES


@pytest.fixture(scope="module")
def fast():
    return tc.compile(MODEL)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n_rows", [1, 4, 1200])
def test_every_container_binds_by_name(monkeypatch, fast, form, n_rows):
    monkeypatch.setattr(arrow, "_CELLS_PER_TABLE", 750)
    monkeypatch.setattr(batches, "_CELLS_PER_LIST", 600)
    columns = {name: (cells * 300)[:n_rows] for name, cells in COLUMNS.items()}
    for model in (MODEL, fast):
        assert model.predict(FORMS[form](columns)).tolist() == (EXPECTED * 300)[:n_rows]


@pytest.mark.parametrize("form", ROWS)
def test_a_row_alone_gets_its_answer_alone(fast, form):
    answers = [fast.predict(row) for row in ROWS[form](COLUMNS)]
    assert answers == EXPECTED
    assert not any(map(np.ndim, answers))


@pytest.mark.parametrize("form", sorted(FORMS.keys() - {"cursor", "generator", "decimals"}))
def test_every_container_makes_the_same_frame(form):
    assert MODEL.predict(named_frame(FORMS[form](COLUMNS))).tolist() == EXPECTED


@settings(max_examples=30)
@given(models, st.data())
def test_any_model_reads_awkward_values_alike_from_any_container(model, data):
    rows = data.draw(awkward_rows(model))
    columns = dict(zip(model.feature_names, map(list, zip(*rows, strict=True)), strict=True))
    forms = [
        columns,
        dicts(columns),
        pd.DataFrame(columns),
        pd.DataFrame(columns, dtype="category"),
    ]
    forms += [pa.table(forms[2]), pl.from_pandas(forms[2]), iter(dicts(columns))]
    for form in forms:
        np.testing.assert_array_equal(model.encode(form), model.encode(rows))


@pytest.mark.parametrize("empty", [[], iter([]), pa.table(COLUMNS)[:0], pl.LazyFrame(COLUMNS)[:0]])
def test_no_rows(fast, empty):
    assert fast.predict(empty).shape == (0,)


def test_a_dict_of_columns_of_one_cell_is_no_row(fast):
    columns = {name: np.array(cells[:1]) for name, cells in COLUMNS.items()}
    assert fast.predict(columns).tolist() == EXPECTED[:1]


def test_decimals_are_the_nearest_doubles():
    cells = [Decimal(n).scaleb(-7) for n in range(10**15, 10**15 + 500)]
    column = pa.table({"x": pa.array(cells, pa.decimal128(30, 7))})
    assert model_of(1, features=[Feature("x")]).encode(column)[:, 0].tolist() == [
        *map(float, cells)
    ]


def test_masked_rows_keep_their_masks(fast):
    masked = np.ma.masked_equal([[50, 0, 30], [60, 1, 10]], 50)
    for model in (MODEL, fast):
        assert model.predict(masked).tolist() == model.predict(list(masked)).tolist() == [11, 122]
    assert fast.predict(masked[0]) == 11
    assert fast.predict([np.ma.masked, "Oslo", 30]) == 11


def test_a_saved_index_is_no_feature():
    model = replace(model_of(Split(0, [5], 0, 1), features=MODEL.features[::2]), positional=True)
    frame = pd.DataFrame({"a": [1, 9], "b": [10, 10]}, index=[9, 1])
    for rows in (pa.table(frame), list(frame.itertuples())):
        assert model.predict(rows).tolist() == tc.compile(model).predict(rows).tolist() == [0, 1]
    for rows in (pa.table(frame[["a"]]), list(frame[["a"]].itertuples())):
        with pytest.raises(tc.TreecompileError, match="no column 'age'"):
            model.predict(rows)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (COLUMNS | {"age": [1, 2]}, "differ in length"),
        (dict(pd.DataFrame(COLUMNS).items()) | {"age": pd.Series(1, [3, 2, 1, 0])}, "indexes"),
        (pa.chunked_array([[1, 2]]), "a single column"),
        (pa.table(COLUMNS).drop_columns("age"), "no column 'age'"),
        (pl.LazyFrame(COLUMNS).rename({"age": "Age"}), "Did you mean 'Age'"),
        (pa.table(COLUMNS | {"age": [[1]] * 4}), "'age' takes numbers"),
        (pa.table(COLUMNS | {"city": [b"Oslo"] * 4}), "'city' takes text"),
        (COLUMNS | {"age": np.ones(4, "m8[D]")}, "'age' takes numbers"),
        ([namedtuple("Other", "a b c")(1, "Oslo", 3)], "A row has no column 'age'"),
        ([[10**400, "Oslo", 3]], "too large"),
        (sparse.csr_matrix((2, 4)), "rows of 3 values"),
        (None, "Expected a frame"),
    ],
)
def test_bad_data_is_named(fast, data, message):
    for model in (MODEL, fast):
        with pytest.raises(tc.TreecompileError, match=message):
            model.predict(data)


def test_a_refusal_counts_the_rows_of_earlier_blocks(monkeypatch):
    monkeypatch.setattr(arrow, "_CELLS_PER_TABLE", 1000)
    model = model_of(Split(0, [0], 1, 2), features=[Feature("x", refuses_missing=True)])
    for each in (model, tc.compile(model)):
        with pytest.raises(tc.TreecompileError, match="Row 2,501 "):
            each.predict(pa.table({"x": [1.0] * 2500 + [None]}))


def test_a_sparse_matrix_is_never_dense_as_a_whole():
    features = [Feature(f"x{index}") for index in range(3000)]
    fast = tc.compile(model_of(Split(2999, [0.5], 0, 1), features=features))
    matrix = sparse.coo_array((np.ones(3), ([0, 700, 19_999], [2999] * 3)), (20_000, 3000))
    tracemalloc.start()
    try:
        assert np.flatnonzero(fast.predict(matrix)).tolist() == [0, 700, 19_999]
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
