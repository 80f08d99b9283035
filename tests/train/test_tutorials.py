"""Trees that are known from published tutorials."""

import pandas as pd
import pytest

from treecompile.train import DecisionTreeClassifier, held_out_score

SEED_COLUMNS = ["area", "perimeter", "compactness", "length", "width", "asymmetry", "length_groove"]


def root_of(model):
    return model.feature_names[model.forest.feature[0]], model.forest.cuts[0].tolist()


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_drugs(shared_data, criterion):
    frame = pd.read_csv(shared_data / "tutorial" / "drug200.csv")
    labels = frame.pop("Drug")
    tree = DecisionTreeClassifier(criterion=criterion, random_state=0).fit(frame, labels)
    assert root_of(tree.model_) == ("Na_to_K", [14.8285])
    assert len(tree.model_.forest.leaves) == 6
    assert tree.score(frame, labels) == 1
    score = held_out_score(tree, frame, labels)
    assert score.value > 0.97
    assert score.baseline == 0.455


@pytest.mark.parametrize(
    ("limits", "n_right"), [({}, 210), ({"max_depth": 2}, 193), ({"min_samples_leaf": 10}, 201)]
)
def test_seeds(shared_data, limits, n_right):
    path = shared_data / "tutorial" / "seeds_dataset.txt"
    frame = pd.read_csv(path, sep=r"\s+", names=[*SEED_COLUMNS, "variety"])
    labels = frame.pop("variety")
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0, **limits).fit(frame, labels)
    assert root_of(tree.model_) == ("length_groove", [5.5755])
    assert (tree.predict(frame) == labels).sum() == n_right
    assert (len(tree.model_.forest.leaves) == 4) == ("max_depth" in limits)
