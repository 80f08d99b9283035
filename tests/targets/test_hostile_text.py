"""Users' names, categories and labels stay text in generated Python and C."""

import builtins
import keyword
import re
from collections import namedtuple
from dataclasses import replace

import pytest

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.random_models import AWKWARD_TEXTS
from tests.support.running import COMPILERS, STRICT_C, python_module
from treecompile.ir import Decision, Feature, Target

TEXTS = (
    *AWKWARD_TEXTS,
    *('"""', "'''", "x\nraise SystemExit", "coding: utf-7", "+AAo-", "type: int", "\\N{BULLET}"),
    *("*\\\n/", "*??/\n/", "/*/", "???)", "\n#error", "\\u002a/", "\x01" + "7", "\x1a", "\x7f"),
    *("\u2066", "\u2028", "\x85", "\x0c", "\ufeff", "errno", "EOF", "NAN", "H", "x" * 5000),
)
LAYOUTS = pytest.mark.parametrize("layout", ["nested", "tables"])


def hostile_model(texts):
    """One tree, so that its rules are printed too."""
    features = [Feature(text, "category", texts, note=text) for text in texts if text]
    features[0] = replace(features[0], refuses_unknown=True)
    tree = [1] + [0] * (len(texts) - 1)
    for k in range(len(features)):
        tree = Split(k, [k, k + 1], tree, [c == k for c in range(len(texts))])
    words = "".join(texts)
    target = Target(words, texts, len(texts), decision=Decision(1, 0.5, words))
    return replace(model_of(tree, features=features, target=target), origin=words + "\\")


def assert_is_inert(model, target, **options):
    for text in tc.emit(model, target, explain=True, **options).values():
        assert text.replace("\n", "").isprintable()
    report = tc.verify(model, targets=target, **options)
    assert report.ok, str(report)


@LAYOUTS
def test_python(layout):
    model = hostile_model((*TEXTS, "a\0b"))
    assert_is_inert(model, "python", layout=layout)
    # As bytes, since only then does Python heed a line that names an encoding.
    names = {"__name__": "predict"}
    exec(tc.emit(model, "python", layout=layout, explain=True)["predict.py"].encode(), names)
    assert (names["FEATURES"], names["CLASSES"]) == (model.feature_names, (*TEXTS, "a\0b"))


@LAYOUTS
@pytest.mark.parametrize("compiler", COMPILERS)
def test_c(monkeypatch, compiler, layout):
    monkeypatch.setenv("CC", " ".join([compiler, *STRICT_C, "-DTREECOMPILE_VECTOR_BITS=64"]))
    assert_is_inert(hostile_model(TEXTS), "c", layout=layout)


@LAYOUTS
def test_features_may_take_any_name_that_python_or_the_file_uses(layout):
    def named(names):
        features = [Feature(name, refuses_missing=True) for name in names]
        trees = [Split(k, list(range(9)) if k % 2 else [0], 0, 1) for k in range(len(names))]
        return model_of(*trees, features=features, target=Target.linked("y", link="exp"))

    code = tc.emit(named(["a", "b"]), "python", layout=layout, explain=True)["predict.py"]
    names = sorted({*re.findall(r"\b[a-z]\w*", code), *dir(builtins), *keyword.kwlist})
    predict_raw = python_module(named(names), layout=layout).predict_raw
    row = dict.fromkeys(names, 1)
    plain = [name for name in names if name[0] != "_" and not keyword.iskeyword(name)]
    assert predict_raw(row) == predict_raw(list(row.values())) == len(names)
    predict_raw = python_module(named(plain), layout=layout).predict_raw
    assert predict_raw(namedtuple("Row", plain[::-1])(*[1] * len(plain))) == len(plain)
    for bad in ({}, [], [None] * len(plain), ["text"] * len(plain)):
        with pytest.raises(ValueError, match="row|refuses|takes a number"):
            predict_raw(bad)


@pytest.mark.parametrize("name", ["n", "leaf", "shap", "explain"])
def test_a_name_that_the_c_uses_for_itself(monkeypatch, name):
    monkeypatch.setenv("CC", "cc -DTREECOMPILE_VECTOR_BITS=64")
    model = model_of(
        *[Split(0, [k], [1, 0], [0, 1]) for k in range(20)], target=Target("y", (0, 1), 2)
    )
    report = tc.verify(model, targets="c", name=name, layout="tables", explain=True)
    assert report.ok, str(report)
