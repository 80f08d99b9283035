"""Random models that use everything the IR can say, and Hypothesis strategies for them."""

import math
import sys
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from tests.support.models import Split, draft_of
from treecompile.ir import Decision, Draft, Feature, LinearLeaves, Model, Output, Ragged, Target

AWKWARD_NUMBERS = [
    *(0.0, 1.0, -1.0, -2.0, 0.1, 0.5, 14.8285, -1e-6, 1e-12, 1700000000.5, 2.0**53, 1e22),
    *(5e-324, -5e-324, 1e-300, 1e300, sys.float_info.max, -sys.float_info.max),
    *(math.nextafter(3, 0), float(np.float32(0.1)), 1.0000000180025095e-35),
]
AWKWARD_TEXTS = [
    *("a", "A", "a ", "", "NULL", "None", "7995", "it's", '"q"', "back\\slash\\", "two\nlines"),
    *(
        "a,b]",
        "*/ /*",
        "--",
        "??/",
        "é",
        "e",
        "日本語",
        "😀",
        "{{ x }}",
        "%s",
        "\t",
        "\r",
        "\u202e",
    ),
]
AWKWARD_NAMES = [
    *(
        "class",
        "int",
        "select",
        "row",
        "score",
        "score_0",
        "prediction_",
        "predict",
        "isnan",
        "true",
    ),
    *(
        "1st",
        "a b",
        "a_b",
        "a-b",
        "*/",
        "é",
        "日本",
        'q"q',
        "b`t",
        "x\ny",
        "inputs",
        "tree_1",
        "raw_0",
    ),
    *("N_FEATURES", "feature", "is_valid", "kept_1", "nan", "exp", "type", "{x}", "?", "back\\"),
]
# Each is also part of the name of a column in SQL.
AWKWARD_CLASSES = [text for text in AWKWARD_TEXTS if text not in ("A", "\r")]
CLASS_SETS = [(3, 7, 42), (-1, 1), (False, True), ("no", "yes"), (0.5, 1.5, 2.5), ("only",)]


def _pick(random, choices):
    return choices[random.integers(len(choices))]


def _sample(random, choices, size):
    return tuple(choices[i] for i in random.permutation(len(choices))[:size])


def random_feature(random, name, refusals):
    flags = {"refuses_missing": bool(refusals and random.random() < 0.3)}
    kind = _pick(random, ["number", "number", "text", "code", "boolean"])
    if kind == "number":
        limits = _pick(random, [(-3.5e38, 3.5e38), (-1.0, math.inf), (-math.inf, math.inf)])
        return Feature(name, **flags, **({"limits": limits} if refusals else {}))
    choices = {"text": AWKWARD_TEXTS, "code": [30, 10, -5, 0, 0.25, 2**24 + 1, 7, 1000]}
    size = random.integers(1, 12)
    categories = _sample(random, choices[kind], size) if kind in choices else (False, True)
    refuses_unknown = bool(refusals and random.random() < 0.3)
    flags["trims"] = kind == "text" and "a " not in categories and len(categories) % 3 == 0
    return Feature(name, "category", categories, refuses_unknown=refuses_unknown, **flags)


def random_target(random, name, is_classifier):
    link_scale = _pick(random, [1.0, 1.0, 2.5])
    if not is_classifier:
        links = ["identity"] * 4 + ["logistic", "exp", "softplus", "signed_square", "step"]
        link = _pick(random, links)
        return Target.linked(name, link=link, link_scale=1.0 if link == "identity" else link_scale)
    classes = _pick(random, [*CLASS_SETS, _sample(random, AWKWARD_CLASSES, 9)])
    cut = _pick(random, [0.0, -5e-324, 0.5])
    if len(classes) == 2 and random.random() < 0.6:
        link = _pick(random, ["logistic", "identity", "step", "isolation"])
        return Target.linked(name, classes, 1, link, link_scale, Decision(1, cut))
    is_decided = len(classes) > 1 and random.random() < 0.25
    decision = Decision(int(random.integers(len(classes))), cut) if is_decided else None
    link = _pick(random, ["identity", "identity", "softmax", "logistic"])
    return Target.linked(
        name, classes, len(classes), link, 1.0 if link == "identity" else link_scale, decision
    )


def random_tree(random, features, leaf, depth):
    if depth == 0 or random.random() < 0.15:
        return leaf()
    index = int(random.integers(len(features)))
    n_cuts = _pick(random, [0, 1, 1, 1, 1, 2, 3, 9])
    pool = list(range(len(features[index].categories))) or [
        *AWKWARD_NUMBERS,
        *random.normal(size=30),
    ]
    children = [random_tree(random, features, leaf, depth - 1) for _ in range(2)]
    return Split(index, sorted(_sample(random, pool, n_cuts)), *children, random.random() < 0.5)


def random_model(seed, most_trees=9, depth=5):
    """The model, and its trees as nested tuples with the raw score that each starts at."""
    random = np.random.default_rng(seed)
    refusals, is_classifier, several, is_linear = random.random(4) < [0.3, 0.6, 0.2, 0.15]
    names = _sample(random, AWKWARD_NAMES, random.integers(1, 7))
    features = tuple(random_feature(random, name, refusals) for name in names)
    targets = tuple(random_target(random, name, is_classifier) for name in "yz"[: 1 + several])
    n_raw = sum(target.n_raw for target in targets)
    width = 1 if is_linear else _pick(random, [1, n_raw, n_raw])
    style = _pick(random, ["halves", "real", "pure"])

    def leaf():
        if style == "pure":
            return np.eye(width)[random.integers(width)].tolist()
        values = (
            random.integers(-1, 3, width) / 2 if style == "halves" else random.normal(size=width)
        )
        return values.tolist()

    trees = [
        (random_tree(random, features, leaf, depth), int(random.integers(n_raw - width + 1)))
        for _ in range(_pick(random, [1, int(random.integers(1, most_trees + 1))]))
    ]
    draft = Draft.join([draft_of(*tree) for tree in trees])
    numbers = [index for index, feature in enumerate(features) if not feature.is_category]
    if is_linear and numbers and style == "real":
        terms = [_sample(random, numbers, random.integers(3)) for _ in draft.values]
        features = tuple(
            f if f.is_category else replace(f, limits=(-1e100, 1e100)) for f in features
        )
        coefficients = Ragged.of([random.normal(size=len(each)) for each in terms])
        constants = random.normal(size=len(terms))
        draft = replace(draft, linear=LinearLeaves(constants, Ragged.of(terms, int), coefficients))
    output = Output(targets)
    if random.random() < 0.5:
        start, bias = random.normal(size=(2, n_raw)).round(1)
        output = Output(targets, tuple(start), len(trees), _pick(random, [1, -0.3]), tuple(bias))
    return Model(features, draft.finish(), output, "random model"), trees


seeds = st.integers(0, 2**32)
models = seeds.map(lambda seed: random_model(seed)[0])


def awkward_values(feature):
    """Raw values for one feature, as a user might give them."""
    if feature.is_text:
        return st.none() | st.sampled_from([*feature.categories, *AWKWARD_TEXTS])
    near = st.sampled_from([*AWKWARD_NUMBERS, *map(float, feature.categories)])
    beside = st.builds(math.nextafter, near, st.sampled_from([-math.inf, math.inf]))
    return near | beside | st.floats()


def awkward_rows(model):
    return st.lists(st.tuples(*map(awkward_values, model.features)), min_size=1, max_size=30)
