"""SHAP values: the reference against its definition and the libraries, and the code against it."""

from dataclasses import replace
from itertools import combinations
from math import comb

import lightgbm
import numpy as np
import pytest
import xgboost
from hypothesis import assume, given, settings
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import treecompile as tc
from tests.support.models import Split, chain, model_of
from tests.support.random_models import random_model, seeds
from tests.support.running import COMPILERS, STRICT_C, python_module
from tests.support.tables import classes_of, mixed_table
from treecompile.ir import LEAF, Decision, Feature, Output, Target
from treecompile.ir.predicting.shapley import shap_values
from treecompile.probing import make_probes
from treecompile.targets import job_for
from treecompile.verification import Verifier

FRAME, AMOUNT = mixed_table()
CODED = FRAME.rename(columns={"Monthly Charges": "charges"}).astype({"city": "category"})
GRADE = classes_of(AMOUNT, [0, 1, 2])


def weighted_model(seed):
    """A random model whose leaves have uneven weights, some of them zero."""
    model = random_model(seed, most_trees=3, depth=4)[0]
    assume(model.forest.linear is None)
    forest = model.forest
    weight = np.random.default_rng(seed).integers(0, 5, forest.n_nodes).astype(float)
    for splits in reversed(forest.splits_by_level):
        weight[splits] = weight[forest.left[splits]] + weight[forest.left[splits] + 1]
    return replace(model, forest=replace(forest, weight=weight))


def expected_scores(model, row, known):
    """The raw scores when the other features follow the training weight."""
    forest = model.forest

    def value(node):
        if forest.feature[node] == LEAF:
            return forest.values[forest.value_row[node]]
        left, feature = forest.left[node], forest.feature[node]
        if feature in known:
            return value(left + forest.goes_right(np.array([node]), row[[feature]])[0])
        share = forest.weight[left] / forest.weight[node] if forest.weight[node] else 0.5
        return share * value(left) + (1 - share) * value(left + 1)

    sums = np.array(model.output.start)
    for tree, first in enumerate(forest.first_score):
        sums[first : first + forest.width] += value(tree)
    return model.output.raw_scores(sums)


@settings(max_examples=60)
@given(seeds)
def test_the_reference_gives_shapley_values(seed):
    model = weighted_model(seed)
    row, n = make_probes(model, 100).encoded[0], len(model.features)
    subsets = [frozenset(s) for size in range(n + 1) for s in combinations(range(n), size)]
    worth = {subset: expected_scores(model, row, subset) for subset in subsets}
    values = [
        sum((worth[s | {f}] - worth[s]) / (n * comb(n - 1, len(s))) for s in subsets if f not in s)
        for f in range(n)
    ]
    expected = np.stack([*values, worth[frozenset()]], axis=1)
    np.testing.assert_allclose(shap_values(model, row[None])[0], expected, atol=1e-12)


@pytest.mark.parametrize("target", ["python", "c"])
@settings(max_examples=20)
@given(seeds)
def test_the_code_gives_the_references_values(target, seed):
    report = tc.verify(weighted_model(seed), targets=target, explain=True)
    assert report.ok, str(report)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("bits", [64, 128, 256])
def test_each_instruction_set(monkeypatch, compiler, bits):
    monkeypatch.setenv("CC", " ".join([compiler, *STRICT_C, f"-DTREECOMPILE_VECTOR_BITS={bits}"]))
    report = tc.verify(tc.DecisionTreeRegressor().fit(FRAME, AMOUNT), targets="c", explain=True)
    assert report.ok, str(report)


@pytest.mark.parametrize(("target", "old"), [("python", "-sum(["), ("c", "-1 / (1 - t)")])
def test_the_verifier_catches_wrong_explanations(target, old):
    model = tc.load(tc.DecisionTreeRegressor(max_depth=3).fit(FRAME, AMOUNT))
    files = {n: t.replace(old, old[1:]) for n, t in tc.emit(model, target, explain=True).items()}
    assert "SHAP values differ" in Verifier(model).check(job_for(target), files).detail


@pytest.mark.parametrize("labels", [AMOUNT, GRADE], ids=["regression", "three classes"])
def test_against_lightgbm(labels):
    kind = lightgbm.LGBMRegressor if labels is AMOUNT else lightgbm.LGBMClassifier
    fitted = kind(n_estimators=20, min_data_per_group=5, n_jobs=1, verbose=-1).fit(CODED, labels)
    fast = tc.compile(tc.load(fitted, sample=CODED), explain=True)
    values = fast.explain(CODED)
    np.testing.assert_allclose(
        values.reshape(len(CODED), -1), fitted.predict(CODED, pred_contrib=True), atol=1e-11
    )
    np.testing.assert_allclose(values.sum(axis=-1), fast.predict_raw(CODED), atol=1e-11)
    np.testing.assert_allclose(fast.explain(CODED.iloc[5].to_dict()), values[5], atol=1e-12)


def test_against_xgboost():
    rows = CODED[["age", "charges", "city", "member"]]
    fitted = xgboost.XGBClassifier(n_estimators=20, enable_categorical=True, n_jobs=1).fit(
        rows, GRADE
    )
    matrix = xgboost.DMatrix(rows, enable_categorical=True)
    expected = fitted.get_booster().predict(matrix, pred_contribs=True)
    np.testing.assert_allclose(tc.compile(fitted, explain=True).explain(rows), expected, atol=1e-5)


def test_against_the_shap_package():
    shap = pytest.importorskip("shap")
    rows = np.random.default_rng(0).normal(size=(200, 12))
    fitted = RandomForestClassifier(5, random_state=0).fit(rows, GRADE[:200])
    explainer, values = shap.TreeExplainer(fitted), tc.compile(fitted, explain=True).explain(rows)
    np.testing.assert_allclose(
        values[..., :-1], explainer.shap_values(rows).swapaxes(1, 2), atol=1e-11
    )
    np.testing.assert_allclose(values[0, :, -1], explainer.expected_value, atol=1e-11)


def test_a_one_hot_pipeline_has_one_value_for_each_raw_column():
    rows = FRAME[["city", "age"]]
    encoder = make_column_transformer((OneHotEncoder(), ["city"]), remainder="passthrough")
    pipeline = make_pipeline(encoder, RandomForestClassifier(5, random_state=0)).fit(rows, GRADE)
    values = tc.compile(pipeline, explain=True).explain(rows)
    assert values.shape == (len(rows), 3, 2 + 1)
    np.testing.assert_allclose(values.sum(axis=-1), pipeline.predict_proba(rows), atol=1e-12)


def test_reasons_and_the_rule():
    features = [Feature("unused"), Feature("age"), Feature("BP", "category", ("HIGH", "LOW"))]
    tree = Split(1, [50], [1, 0], Split(2, [0], [0, 1], [0.75, 0.25], True), True)
    module = python_module(
        model_of(tree, features=features, target=Target("y", ("a", "b"), 2)), explain=True
    )
    reasons = module.reasons([0, 60, "HIGH"])
    assert [(name, value) for name, value, _ in reasons] == [("age", 60), ("BP", "HIGH")]
    assert [gain for *_, gain in reasons] == pytest.approx([0.40625, 0.28125])
    assert module.reasons([0, 60, "HIGH"], most=1) == reasons[:1]
    assert "BP is HIGH" in module.rule([0, 60, "HIGH"])
    assert module.rule([0, 20, "HIGH"]) == "age <= 50"


@pytest.mark.parametrize("n_targets", [1, 2])
def test_reasons_favour_the_predicted_class_where_two_share_a_score(n_targets):
    targets = [
        Target.linked(name, ("no", "yes"), 1, "logistic", 1, Decision(1, 0)) for name in "ab"
    ]
    tree = Split(0, [0], [-1, 3][:n_targets], [1, -3][:n_targets])
    model = model_of(tree, target=Target("y", tuple(range(n_targets)), n_targets))
    module = python_module(replace(model, output=Output(tuple(targets[:n_targets]))), explain=True)
    for x in (-5, 5):
        assert module.reasons([x]) == [("x", x, pytest.approx(1))]
        if n_targets == 2:
            assert module.reasons([x], target=1) == [("x", x, pytest.approx(3))]


def test_c_explains_thousands_of_features():
    features = [Feature(f"f{k}") for k in range(5000)]
    fast = tc.compile(model_of(Split(4999, [0], -1, 1), features=features), explain=True)
    expected = np.eye(1, 5001, 4999)
    np.testing.assert_allclose(fast.explain(np.ones(5000)), expected[0], atol=1e-12)
    np.testing.assert_allclose(fast.explain(np.ones((9, 5000))), expected.repeat(9, 0), atol=1e-12)


def test_what_cannot_be_explained_is_refused():
    with pytest.raises(tc.TreecompileError, match="explain=True"):
        tc.compile(model_of(1)).explain([0])
    with pytest.raises(tc.TreecompileError, match="too deep"):
        tc.emit(model_of(chain(1500)), "c", explain=True)
    linear = lightgbm.LGBMRegressor(n_estimators=3, linear_tree=True, n_jobs=1, verbose=-1)
    with pytest.raises(tc.TreecompileError, match="linear leaves"):
        tc.emit(linear.fit(CODED[["age"]], AMOUNT), "python", explain=True)
