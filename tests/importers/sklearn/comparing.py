"""Small data to fit on, and the comparison of an import with scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.utils.fixes import parse_version

import treecompile as tc
from tests.support.tables import classes_of, mixed_table
from treecompile.ir.predicting.inputs import refused_cells
from treecompile.ir.predicting.reference import find_leaves
from treecompile.probing import make_probes

_TABLE, AMOUNT = mixed_table(200)
NUMBERS = pd.DataFrame(
    {
        "constant": 1.0,
        "age": _TABLE["age"],
        "Monthly Charges": _TABLE["Monthly Charges"].fillna(60),
        "size": _TABLE["size"].cat.codes,
        "member": _TABLE["member"],
    }
).astype(float)
GAPS = NUMBERS.mask(np.random.default_rng(0).random(NUMBERS.shape) < 0.15)
TWO, THREE = classes_of(AMOUNT, ["no", "yes"]), classes_of(AMOUNT, [42, 3, 7])


def is_at_least(release):
    return parse_version(sklearn.__version__) >= parse_version(release)


def since(release):
    return pytest.mark.skipif(not is_at_least(release), reason=f"needs scikit-learn {release}")


def column(*values):
    return np.array(values, float)[:, None]


def probe_rows(model):
    """Rows on and beside the thresholds of a model over numbers."""
    rows = make_probes(model, 400).encoded
    rows = rows[~refused_cells(model.features, rows).any(axis=1)]
    return rows if model.positional else pd.DataFrame(rows, columns=model.feature_names)


def assert_equal_answers(estimator, rows, model=None):
    """Sums are equal bit for bit. Only a link may round differently."""
    model = model or tc.load(estimator)
    tolerance = 1e-13 * model.output.has_link
    if not model.classes:
        np.testing.assert_allclose(model.predict(rows), estimator.predict(rows), rtol=tolerance)
        return
    assert model.predict(rows).tolist() == estimator.predict(rows).tolist()
    if hasattr(estimator, "score_samples"):
        ours, theirs = model.predict_proba(rows)[:, 0], -estimator.score_samples(rows)
    else:
        ours, theirs = model.predict_proba(rows), estimator.predict_proba(rows)
    if isinstance(theirs, list):
        ours, theirs = np.hstack(ours), np.hstack(theirs)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def assert_same_leaves(estimator, rows, model):
    """Our leaves are numbered differently, so each of theirs must pair with just one of ours."""
    ours = find_leaves(model.forest, model.encode(rows), np.arange(model.forest.n_trees))
    theirs = estimator.apply(rows if hasattr(estimator, "tree_") else np.asarray(rows))
    for mine, given in zip(ours, theirs.reshape(len(rows), -1).T, strict=True):
        assert len(set(zip(mine, given, strict=True))) == len(set(mine)) == len(set(given))
