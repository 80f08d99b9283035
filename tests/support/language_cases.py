"""The models that each of the five languages must reproduce, in groups that are built together."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

import treecompile as tc
from tests.support import programs
from tests.support.languages import PROGRAMS, Case
from tests.support.models import Split, balanced, draft_of, model_of, symmetric
from tests.support.random_models import random_model
from tests.targets.test_grid import MODELS, model_and_data
from tests.targets.test_hostile_text import TEXTS, hostile_model
from treecompile.ir import Decision, Derived, Draft, Feature, LinearLeaves, Output, Ragged, Target
from treecompile.ir.program import steps

LAYOUTS = ("nested", "tables")
# Text that means something in a comment, a string or a tag of one of these languages.
MORE_TEXTS = ("a\0b", "\\u000a", "\\é", "`", "${x}", "</script>", "__proto__", "{0}", "-", "<&>")


def grid():
    return [Case(name, model_and_data(name)[0], "auto", model_and_data(name)[1]) for name in MODELS]


def random_models(seeds=range(10)):
    return [Case(f"seed {s}", random_model(s)[0], layout) for s in seeds for layout in LAYOUTS]


def operators():
    rows = programs.special_rows()
    names = programs.COLUMN_OPERATORS
    each = [Case(name, programs.operator_model(name), "nested", rows) for name in names]
    return [*each, Case("ends of the doubles", at_the_ends(), data=[[5e-324], [1e-310], [709.5]])]


def at_the_ends():
    """Go's library takes a subnormal number for a far larger one, and overflows too soon."""
    (x,) = Derived.builder(1).inputs
    values = {"log": np.log(x), "log2": np.log2(x), "power": x**0.3, "exp": np.exp(x)}
    columns = [Feature(name) for name in values]
    cuts = [-712.0, -1027.0, 1e-95, 1.7e308]
    trees = [Split(k, [cut], 0, 2**k) for k, cut in enumerate(cuts, 1)]
    model = model_of(*trees, features=[Feature("x"), *columns])
    pairs = list(zip(columns, values.values(), strict=True))
    return programs.with_derived(model, [Feature("x")], pairs)


def formulas():
    models = {name: programs.stepped_model(name) for name in programs.STEPPED_TARGETS}
    models |= {f"derived {seed}": programs.derived_model(seed) for seed in range(4)}
    both = [Case(name, model, layout) for name, model in models.items() for layout in LAYOUTS]
    long = [Case("long formulas", long_formulas()), Case("one long one", one_long_formula(200))]
    return [*both, Case("constants", on_constants()), *long]


def on_constants():
    """Go computes 0.1 + 0.2 in a constant exactly, and so gets less than a double does."""
    builder = Derived.builder(1)
    value = builder.inputs[0] * 0 + (builder.constant(0.1) + 0.2) * -(builder.constant(0) - 1)
    trees = model_of(Split(1, [0.3], 1, 2), features=[Feature("x"), Feature("d")])
    return programs.with_derived(trees, [Feature("x")], [(Feature("d"), value)])


def long_formulas():
    """More operations than one function takes, and more numbers than stand as literals."""
    features, random = [Feature(f"x{k}") for k in range(30)], np.random.default_rng(0)
    inputs = Derived.builder(30).inputs
    sums = [sum(x * random.normal() for x in inputs) for _ in range(36)]
    columns = [Feature(f"d{k}", limits=(-1e9 - k, 1e9)) for k in range(36)]
    trees = [Split(30 + k, [0.25], 0, k) for k in range(36)]
    model = model_of(*trees, features=features + columns)
    return programs.with_derived(model, features, list(zip(columns, sums, strict=True)))


def one_long_formula(n_terms):
    """A column that rests on many look-ups, and on a test that is read again at its far end."""
    (x,) = Derived.builder(1).inputs
    is_small, value = abs(x) < 1, x
    for k in range(n_terms):
        value = value * 0.5 + x.apply("search", [-k / n_terms, k / n_terms]) * (k + 0.5)
    value = np.where(is_small, np.where(is_small & (x > 0), value, -value), x)
    cuts = np.linspace(-4 * n_terms, 4 * n_terms, 40).tolist()
    trees = [Split(1, [cut], 0, 1) for cut in cuts]
    model = model_of(*trees, features=[Feature("x"), Feature("d")])
    return programs.with_derived(model, [Feature("x")], [(Feature("d"), value)])


def long_steps(decision):
    """Each of many classes has a calibration of its own, with a softmax before and after."""
    n = 110
    each = [
        (steps.Affine(3, 1 + k / n, (k / 999,)), programs.LOGISTIC, programs.ISOTONIC)
        for k in range(n)
    ]
    members = steps.Members(tuple(steps.Member(k, k + 1, own) for k, own in enumerate(each)))
    own = (programs.SOFTMAX, members, programs.SOFTMAX)
    target = Target("y", tuple(range(n)), n, own, decision, decided_after=len(own))
    forest = Draft.join([draft_of(Split(0, [k / n], 9 - k % 7, k / 9), k) for k in range(0, n, 3)])
    return replace(model_of(0.0), forest=forest.finish(), output=Output((target,)))


def texts():
    words = (*TEXTS, *MORE_TEXTS)
    short = tuple(text for text in words if len(text) < 100)
    return [
        Case("hostile text", hostile_model(short), "nested"),
        Case("hostile text, packed", hostile_model(("", *words[-14:], "😀" * 20_000)), "tables"),
        Case("wide", wide()),
        Case("the code's own names", named_as_the_code_is()),
        Case("labels of several types", with_targets(("a", "b"), (1, 2), (False, True))),
        Case("huge labels", with_targets((2**70, -1))),
        Case("many alike targets", with_targets(*[(0, 1)] * 20)),
    ]


def named_as_the_code_is():
    """A feature for each word of some generated code, which must hide none of them."""
    models = [programs.derived_model(0), wide(), programs.stepped_model("soft vote")]
    files = [tc.emit(m, target, layout="tables") for m in models for target in PROGRAMS]
    code = "".join(text for each in files for text in each.values())
    code = re.sub(r"//.*|/?\*[* ].*|[A-Za-z0-9+/=]{40,}|\w*\d\w*", " ", code)
    found = re.findall(r"[A-Za-z_]{2,}", code)
    names = sorted({re.sub("(?<=[a-z])(?=[A-Z])", "_", word).lower() for word in found})
    base = models[0]
    more = tuple(Feature(name) for name in names if name not in base.feature_names)
    assert 300 < len(more) < 990
    trees = [Split(k, [0], 0, 1) for k in [2] + [len(base.features)] * 256]
    return model_of(*trees, features=base.features + more, target=Target.linked("y", link="exp"))


def wide():
    """Too many features for a row with fields, of every type, and with many kinds of refusal."""
    kinds = [
        Feature("colour", "category", ("red", "blue"), trims=True),
        Feature("code", "category", ("a ", "b"), refuses_unknown=True),
        Feature("flag", "category", (False, True)),
        Feature("when", "date"),
    ]
    features = kinds + [Feature(f"f{k}", limits=(-1e9 - k, 1e9)) for k in range(105)]
    features += [Feature(f"g{k}") for k in range(896)]
    trees = [Split(k, [0], 0, k + 1) for k in [0, 1, 2, 3, 500, 1004]]
    return model_of(*trees, features=features)


def with_targets(*classes):
    targets = [
        Target.linked(f"y{k}", own, 1, "logistic", 1, Decision(1, 0))
        for k, own in enumerate(classes)
    ]
    forest = Draft.join([draft_of(Split(0, [k % 5], -1, 2), k) for k in range(len(targets))])
    return replace(model_of(0.0), forest=forest.finish(), output=Output(tuple(targets)))


def random_tree(random, n_leaves, n_features, leaf, cuts=lambda random: [random.normal()]):
    if n_leaves == 1:
        return leaf()
    n_left = int(random.integers(1, n_leaves))
    sides = [random_tree(random, n, n_features, leaf, cuts) for n in (n_left, n_leaves - n_left)]
    return Split(int(random.integers(n_features)), cuts(random), *sides, random.random() < 0.5)


def with_searched_sets(n_categories=3000):
    """Too many sets for each to have a bit for every category."""
    random = np.random.default_rng(0)

    def cuts(random):
        return np.sort(random.choice(n_categories, 4, replace=False)).tolist()

    feature = Feature("x", "category", tuple(range(n_categories)))
    return model_of(random_tree(random, 3000, 1, random.normal, cuts), features=[feature])


def kernels():
    """Shapes on either side of each width at which a kernel or its packing changes."""
    random = np.random.default_rng(0)

    def forest(n_trees, n_leaves, n_features=3, leaf=random.normal, target=None, **details):
        trees = [random_tree(random, n_leaves, n_features, leaf, **details) for _ in range(n_trees)]
        features = [Feature(f"x{k}", limits=(-1e100, 1e100)) for k in range(n_features)]
        return model_of(*trees, features=features, target=target)

    def ranges(random):
        return np.unique(random.normal(size=3).round(1))

    def symmetric_forest(depth, n_trees=3, n_features=2):
        def tree():
            columns = random.integers(n_features, size=depth).tolist()
            tests = [(column, [random.normal()], column % 2 == 0) for column in columns]
            return symmetric(tests, iter(random.normal(size=2**depth).tolist()))

        features = [Feature(f"x{k}") for k in range(n_features)]
        return model_of(*(tree() for _ in range(n_trees)), features=features)

    def limited_forest(depth):
        def tree(depth, stops):
            if depth == 0 or random.random() < stops:
                return random.normal()
            sides = tree(depth - 1, stops), tree(depth - 1, stops)
            return Split(depth - 1, [random.normal()], *sides, random.random() < 0.5)

        trees = [tree(depth, stops) for stops in (0, 0.1, 0.2, 1, 0.1, 0, 0.3)]
        return model_of(*trees, features=[Feature(f"x{k}") for k in range(depth)])

    def linear(model):
        n = len(model.forest.values)
        terms = Ragged.of([[0, 2]] * n, int), Ragged.of(random.normal(size=(n, 2)))
        return replace(model, forest=replace(model.forest, linear=LinearLeaves(np.ones(n), *terms)))

    three = {"leaf": lambda: random.normal(size=3).tolist(), "target": Target("y", (0, 1, 2), 3)}
    models = {f"{n} leaves": forest(11, n, 40) for n in (8, 32, 33, 64, 65, 256, 257)}
    models |= {f"symmetric, depth {depth}": symmetric_forest(depth) for depth in (2, 8, 9)}
    models |= {
        "symmetric, many features": symmetric_forest(3, 40, 60),
        "many small trees": forest(300, 12, 7, cuts=lambda r: [round(r.normal(), 1)]),
        "twigs": limited_forest(6),
        "one twig": limited_forest(3),
        "uneven trees": model_of(
            *(random_tree(random, n, 3, random.normal) for n in (40, 3, 17, 8, 40, 9, 1, 25)),
            features=[Feature(f"x{k}") for k in range(3)],
        ),
        "cuts of every size": forest(20, 30, 2, cuts=lambda r: [r.normal() * 10 ** r.normal(0, 2)]),
        "crowded cuts": forest(20, 30, 2, cuts=lambda r: [1e9 + r.normal() * 1e-3]),
        "sets": forest(3, 600, 20, cuts=ranges),
        "sets that are searched": with_searched_sets(),
        "rows of values": forest(3, 900, 30, **three),
        "linear, sliced": linear(forest(9, 20)),
        "linear, walked": linear(forest(2, 900, 30)),
        "paired nodes": model_of(
            balanced(13),
            *(Split(k, [0], 0, 1) for k in range(1, 40)),
            features=[Feature(f"x{k}") for k in range(40)],
        ),
    }
    return [Case(name, model, "tables") for name, model in models.items()]


GROUPS = {
    group.__name__: cache(group)
    for group in (grid, random_models, operators, formulas, texts, kernels)
}
