import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treecompile as tc
from tests.support.models import Split, balanced, model_of
from tests.support.random_models import awkward_rows, models
from tests.support.tables import classes_of, mixed_table
from treecompile.ir import Feature


@pytest.fixture(scope="module")
def forest():
    frame, amount = mixed_table()
    return tc.RandomForestClassifier(n_estimators=12, random_state=0).fit(
        frame, classes_of(amount, list("abc"))
    )


@pytest.fixture(scope="module")
def fast(forest):
    return tc.compile(forest)


@pytest.mark.parametrize("n_rows", [0, 1, 7, 63, 64, 65, 511, 512, 513, 1030, 2000])
def test_batches_of_every_size(forest, fast, n_rows):
    frame = mixed_table(2000, seed=1)[0][:n_rows]
    np.testing.assert_array_equal(fast.predict_proba(frame), forest.predict_proba(frame))
    np.testing.assert_array_equal(fast.predict(frame), forest.predict(frame))


def test_threads_share_one(forest, fast):
    frames = [mixed_table(1500, seed)[0] for seed in range(8)]
    with ThreadPoolExecutor(8) as pool:
        for frame, result in zip(frames, pool.map(fast.predict_proba, frames), strict=True):
            np.testing.assert_array_equal(result, forest.predict_proba(frame))


def test_other_threads_run_during_a_call():
    fast = tc.compile(model_of(*[balanced(8)] * 200))
    rows = np.random.default_rng(0).uniform(0, 256, (1_000_000, 1))
    out = np.full_like(rows, np.nan)
    worker = threading.Thread(target=fast._library.predict_rows, args=(rows, out))
    worker.start()
    saw_half_done = False
    while worker.is_alive() and not saw_half_done:
        saw_half_done = not np.isnan(out[0, 0]) and np.isnan(out[-1, 0])
    worker.join()
    assert saw_half_done


@settings(max_examples=25)
@given(models, st.data())
def test_results_have_the_shapes_and_errors_of_the_model(model, data):
    rows, fast = data.draw(awkward_rows(model)), tc.compile(model)
    for method in ("predict", "predict_proba", "predict_raw"):
        try:
            expected = getattr(model, method)(rows)
        except tc.TreecompileError as error:
            with pytest.raises(tc.TreecompileError) as raised:
                getattr(fast, method)(rows)
            assert str(raised.value) == str(error)
            continue
        got = getattr(fast, method)(rows)
        for a, b in zip(got, expected, strict=True) if isinstance(got, list) else [(got, expected)]:
            assert (a.shape, a.dtype) == (b.shape, b.dtype)
            if a.dtype.kind == "f":
                np.testing.assert_allclose(a, b, rtol=1e-12, atol=1e-12)
            else:
                assert a.tolist() == b.tolist()


def test_a_refused_row_raises():
    fast = tc.compile(model_of(Split(0, [0], 1, 2), features=[Feature("x", refuses_missing=True)]))
    with pytest.raises(tc.TreecompileError, match="Row 2 .* missing value for 'x'"):
        fast.predict(np.array([[0], [np.nan]]))


def test_without_a_compiler_the_message_says_what_to_install(monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(tc.TreecompileError, match="Install gcc or clang"):
        tc.compile(model_of(1))


@pytest.mark.parametrize(
    ("source", "message"),
    [(tc.DecisionTreeRegressor(), "not trained"), (sys, "not a model"), ("no.json", "Cannot read")],
)
def test_what_cannot_be_loaded(source, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.compile(source)
