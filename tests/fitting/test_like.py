"""Retraining on next month's table."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import treecompile as tc
from treecompile.cli.commands import treecompile
from treecompile.ir.storage import to_json

OPTIONS = {
    "label": "left",
    "drop": "noise",
    "categorical": "region",
    "ordered": {"size": ["small", "large"]},
    "numeric": "seats",
    "weight": "w",
    "na": -1,
    "model": "forest",
    "n_estimators": 3,
    "class_weight": {1: 2},
    "threshold": 0.3,
    "positive_class": 1,
    "random_state": 5,
}


def month(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "left": rng.integers(2, size=80),
            "spend": np.where(rng.random(80) < 0.1, -1, rng.normal(50, 9, 80).round(1)),
            "region": rng.integers(3, size=80),
            "size": rng.choice(["small", "large"], 80),
            "children": rng.choice(["0", "1", "many", "lots"], 80),
            "seats": rng.permutation(80),
            "day": pd.date_range("2025-01-01", periods=80),
            "noise": rng.random(80),
            "w": rng.integers(1, 3, 80),
        }
    )


@pytest.fixture
def earlier(fit, tmp_path):
    fit(month(0), **OPTIONS).model.save(tmp_path / "earlier.json")
    return tmp_path / "earlier.json"


def test_it_is_the_same_as_giving_every_option_again(fit, earlier, tmp_path):
    expected = to_json(fit(month(1), **OPTIONS).model)
    assert to_json(fit(month(1), like=earlier).model) == expected
    command = ["train", tmp_path / "table.csv", "--like", earlier, "-o", earlier]
    assert CliRunner().invoke(treecompile, list(map(str, command))).exit_code == 0
    assert earlier.read_text("utf-8") == expected


def test_the_columns_keep_their_order(fit, earlier):
    reversed_file = fit(month(1).iloc[:, ::-1], like=earlier)
    assert reversed_file.model.feature_names == tc.load(earlier).feature_names


def test_options_that_are_given_come_first(fit, earlier):
    assert fit(month(1), like=earlier, n_estimators=2).model.forest.n_trees == 2
    model = fit(month(1), like=earlier, model="tree").model
    assert (model.origin, model.weight_column) == ("decision tree", "w")


def test_kinds_are_kept_and_changes_are_named(fit, earlier):
    changed = month(1).assign(children=["0", "1", "2", "1"] * 20, extra=1.5)
    changed.loc[:3, "left"] = 2
    fitted = fit(changed, like=earlier)
    assert fitted.model.features[3].categories == ("0", "1", "2")
    assert {
        "Left out 'noise', 'extra': the earlier model does not read them.",
        "The label 'left' now has 2.",
        "'children' now has '2'.",
        "'children' no longer has 'lots', 'many'.",
    } <= set(fitted.notes)


def test_a_column_that_is_gone_is_refused_with_a_remedy(fit, earlier):
    renamed = month(1).rename(columns={"spend": "Spend"})
    with pytest.raises(tc.TreecompileError, match="reads 'spend'.*mean 'Spend'.*drop=..spend"):
        fit(renamed, like=earlier)
    assert "spend" not in fit(renamed, like=earlier, drop=["spend"]).model.feature_names


def test_a_column_that_turned_to_text_is_refused_with_a_remedy(fit, earlier):
    changed = month(1).assign(spend=["low", "high"] * 40)
    with pytest.raises(tc.TreecompileError, match="'spend', where a number.*categorical="):
        fit(changed, like=earlier)
    notes = fit(changed, like=earlier, categorical=["spend"]).notes
    assert "'spend' held numbers, and now holds text." in notes


def test_a_model_that_records_no_options_gives_what_it_shows(fit, earlier):
    fitted = fit(month(1), like=replace(tc.load(earlier), training=None))
    assert (fitted.model.origin, fitted.model.features[0].sentinels) == ("random forest", (-1,))
    assert any("does not record its hyperparameters" in note for note in fitted.notes)


def test_an_imported_model_is_refused(fit, earlier):
    with pytest.raises(tc.TreecompileError, match="that treecompile trained"):
        fit(month(1), like=replace(tc.load(earlier), is_imported=True))
