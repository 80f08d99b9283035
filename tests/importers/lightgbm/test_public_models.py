"""Files that other people trained, under many versions."""

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

import treecompile as tc
from tests.importers.lightgbm.oracle import IS_4_0, assert_same_leaves, lightgbm

REFUSED = {
    "mtpl2_small.txt": "lists 1,000 trees, but holds 200",  # LightGBM itself aborts on it
    "lg_dart_breast_cancer.json": "dump.*save_model",
}
INSURANCE = ["gamma_AvgClaimAmount", "poisson_Frequency", "tweedie_PurePremium"]


def libsvm_rows(path, model, absent=0.0):
    sparse = load_svmlight_file(str(path), n_features=len(model.features), zero_based=True)[
        0
    ].tocoo()
    rows = np.full(sparse.shape, absent)
    rows[sparse.row, sparse.col] = sparse.data
    return rows


@pytest.mark.skipif(IS_4_0, reason="LightGBM 4.0 cannot open some of these files")
def test_every_file_matches_the_library(shared_data):
    paths = [p for p in shared_data.glob("models/*/*") if p.read_bytes().startswith(b"tree")]
    assert len(paths) == 21
    for path in paths:
        if path.name not in REFUSED:
            assert_same_leaves(tc.load(path), lightgbm.Booster(model_file=path))


@pytest.mark.parametrize("name", REFUSED)
def test_the_others_are_refused(name, shared_data):
    with pytest.raises(tc.TreecompileError, match=REFUSED[name]):
        tc.load(next(shared_data.glob(f"models/*/{name}")))


def test_lists_of_names_find_their_columns(shared_data):
    model = tc.load(shared_data / "models/lleaves/mtpl2.txt")
    named = {f.name: f.categories[0] for f in model.features if f.is_category}
    assert named == {"Region": "R11", "VehGas": "Diesel"}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        *((f"genlin_fmtp_{kind}", f"genlin_fmtp_{kind}_features.tsv") for kind in INSURANCE),
        ("lg_dart_breast_cancer", "breast_cancer_test.tsv"),
        ("lgmulticlass", "multiclass_test.tsv"),
    ],
)
def test_published_predictions(name, data, shared_data):
    folder = shared_data / "models/leaves"
    model = tc.load(folder / f"{name}.model")
    rows = np.loadtxt(folder / data)[:, -len(model.features) :]
    ours = model.predict_proba(rows) if model.classes else model.predict(rows)
    ours = ours[:, 1] if model.classes == (0, 1) else ours
    np.testing.assert_allclose(ours, np.loadtxt(folder / f"{name}_true_predictions.txt"), 1e-12)


@pytest.mark.parametrize(
    ("name", "data", "expected", "absent"),
    [
        ("leaves/lg_rf_iris.model", "iris_test.libsvm", "lg_rf_iris_true_predictions.txt", 0.0),
        (
            "treelite/toy_categorical_model.txt",
            "toy_categorical.test",
            "toy_categorical.test.pred",
            0.0,
        ),
        (
            "treelite/sparse_categorical_model.txt",
            "sparse_categorical.test",
            "sparse_categorical.test.margin",
            np.nan,
        ),
    ],
)
def test_published_raw_scores(name, data, expected, absent, shared_data):
    path = shared_data / "models" / name
    model = tc.load(path)
    raw = model.predict_raw(libsvm_rows(path.with_name(data), model, absent))
    np.testing.assert_allclose(raw, np.loadtxt(path.with_name(expected)), 1e-12, 1e-12)


def test_published_leaves(shared_data):
    folder = shared_data / "models/leaves"
    path = folder / "lg_breast_cancer.txt"
    booster = lightgbm.Booster(model_file=path)
    leaves = np.loadtxt(folder / "lg_breast_cancer_data_pred_leaves.txt").astype(int)
    values = [
        [booster.get_leaf_output(*pair) for pair in enumerate(row)] for row in leaves.tolist()
    ]
    raw = tc.load(path).predict_raw(np.loadtxt(folder / "lg_breast_cancer_data.txt"))
    np.testing.assert_array_equal(raw, np.cumsum(values, axis=1)[:, -1])
