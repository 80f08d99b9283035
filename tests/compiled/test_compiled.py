import pickle
import re
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treecompile as tc
from tests.support.models import Split, balanced, model_of
from tests.support.random_models import awkward_rows, models
from tests.support.tables import classes_of, mixed_table
from treecompile.compiled import native
from treecompile.compiled.native import OUTPUTS, Binary
from treecompile.ir import Feature
from treecompile.ir.predicting.binding import bind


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
    call = fast._native.calls[rows.dtype].rows
    worker = threading.Thread(target=fast._native._fill, args=(rows, OUTPUTS, out, call))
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
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(tc.TreecompileError, match="Install gcc or clang.*pip install ziglang"):
        tc.compile(model_of(1))


@pytest.mark.parametrize(
    ("source", "message"),
    [(tc.DecisionTreeRegressor(), "not trained"), (sys, "not a model"), ("no.json", "Cannot read")],
)
def test_what_cannot_be_loaded(source, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.compile(source)


def test_the_ziglang_package_stands_in_for_a_compiler(monkeypatch, forest):
    pytest.importorskip("ziglang")
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", "")
    report = tc.verify(forest, targets="c")
    assert report.ok, str(report)
    assert "built with zig" in str(report)


@pytest.mark.parametrize("n_jobs", [2, 3, -1, 50])
@pytest.mark.parametrize("order", "CF")
def test_threads_give_the_same_answers(n_jobs, order):
    model = model_of(balanced(9), balanced(5), features=[Feature("x"), Feature("unused")])
    rows = np.random.default_rng(0).uniform(0, 512, (10_001, 2)).copy(order)
    np.testing.assert_array_equal(tc.compile(model).predict(rows, n_jobs), model.predict(rows))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("arrange", [np.asarray, np.asfortranarray, pd.DataFrame])
def test_float_rows_are_not_copied(dtype, arrange):
    features = [Feature(str(k)) for k in range(50)]
    fast = tc.compile(model_of(balanced(3), features=features))
    rows = arrange(np.ones((20_000, 50), dtype))
    tracemalloc.start()
    try:
        fast.predict(rows)
        assert tracemalloc.get_traced_memory()[1] < 20_000 * 50
    finally:
        tracemalloc.stop()


@settings(max_examples=25)
@given(models, st.data())
def test_a_single_row_in_any_form_gives_that_rows_answer(model, data):
    fast, names = tc.compile(model), model.feature_names
    methods = ["predict", "predict_raw"] + ["predict_proba"] * model.output.is_classifier
    for row in data.draw(awkward_rows(model))[:5]:
        named, numeric = dict(zip(names, row, strict=True)), bind(model.features, [row])[0]
        for form, method in product([row, named, pd.Series(named, dtype=object), numeric], methods):
            try:
                batch = getattr(fast, method)([row])
            except tc.TreecompileError as error:
                with pytest.raises(tc.TreecompileError, match=re.escape(str(error))):
                    getattr(fast, method)(form)
            else:
                expected = [each[0] for each in batch] if isinstance(batch, list) else batch[0]
                np.testing.assert_equal(getattr(fast, method)(form), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"age": "30"}, "'age' takes numbers"),
        ({"city": 7}, "'city' takes text"),
        ({"city": []}, "'city'"),
    ],
)
def test_a_bad_single_row_is_named(fast, change, message):
    row = mixed_table()[0].iloc[0].to_dict()
    with pytest.raises(tc.TreecompileError, match=message):
        fast.predict(row | change)
    del row["zone"]
    with pytest.raises(tc.TreecompileError, match="no column 'zone'"):
        fast.predict(row)


def test_a_pickle_needs_no_compiler(monkeypatch, forest, fast):
    frame, _ = mixed_table()
    monkeypatch.setenv("CC", "no-such-compiler")
    assert (pickle.loads(pickle.dumps(fast)).predict(frame) == forest.predict(frame)).all()


def test_a_pickle_from_another_kind_of_machine_builds_again(monkeypatch, forest, fast):
    frame, _ = mixed_table()
    monkeypatch.setattr(fast._native, "binary", Binary("Plan 9 mips", b"not for us"))
    assert (pickle.loads(pickle.dumps(fast)).predict(frame) == forest.predict(frame)).all()


def test_a_pickle_from_a_release_with_other_calls_builds_again(monkeypatch, fast):
    pickled, render = pickle.dumps(fast), native.render
    assert b"COptions" not in pickled
    monkeypatch.setattr(native, "render", lambda *a, **k: render(*a, **k) + "/* newer */\n")
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(tc.TreecompileError, match="no-such-compiler"):
        pickle.loads(pickled)


def test_it_runs_in_worker_processes(forest, fast):
    frames = [mixed_table(seed=seed)[0] for seed in range(2)]
    results = joblib.Parallel(2)(joblib.delayed(fast.predict_proba)(frame) for frame in frames)
    np.testing.assert_array_equal(results, [forest.predict_proba(frame) for frame in frames])
