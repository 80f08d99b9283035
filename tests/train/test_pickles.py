"""An estimator that a user pickled opens in every later release."""

import pickle
import pickletools
from pathlib import Path

import pandas as pd
import pytest
from sklearn.base import clone

import treecompile as tc

RELEASED = Path(__file__).parent / "released" / "estimators-0.1.0.pickle"


@pytest.mark.parametrize("is_pickled_again", [False, True])
def test_released_estimators_answer_bit_for_bit(is_pickled_again):
    columns, cases = pickle.loads(RELEASED.read_bytes())
    frame = pd.DataFrame(columns)
    assert len({type(estimator) for estimator, _, _ in cases}) == 8
    for estimator, answers, importances in cases:
        if is_pickled_again:
            estimator = pickle.loads(pickle.dumps(estimator))
        for method, expected in answers.items():
            assert getattr(estimator, method)(frame).tolist() == expected
        assert estimator.feature_importances_.tolist() == importances
        assert tc.load(estimator).predict(frame).tolist() == answers["predict"]
        assert "def predict" in tc.emit(estimator, "python")["predict.py"]
        assert clone(estimator).fit(frame, answers["predict"]).n_features_in_ == 3


def test_a_pickle_names_only_the_estimator_and_the_reader_of_model_json():
    for estimator, _, _ in pickle.loads(RELEASED.read_bytes())[1]:
        estimator.predict([[1.0, "red", True]])
        operations = pickletools.genops(pickle.dumps(estimator, protocol=2))
        named = {argument for operation, argument, _ in operations if operation.name == "GLOBAL"}
        assert {name for name in named if name.startswith("treecompile")} == {
            f"treecompile.train.estimators {type(estimator).__name__}",
            "treecompile.ir.model unpickle_model",
        }
