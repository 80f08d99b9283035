"""Models with derived columns and with long answer steps, which every target must reproduce."""

import math
from dataclasses import replace

import numpy as np

from tests.support.models import Split, draft_of, model_of
from treecompile.ir import Decision, Derived, Draft, Feature, Model, Output, Target
from treecompile.ir.program import OPERATORS, Builder, composites, steps

DATE_PARTS = [part.__name__ for part in composites.DATE_PARTS]
COLUMN_OPERATORS = [n for n, o in OPERATORS.items() if o.shape == "each" and n != "softmax"]
SPECIAL_NUMBERS = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.5, 7.0, 0.1, 800.0, -800.0, 1e-200, 1e200]
SPECIAL_NUMBERS += [math.inf, -math.inf, math.nan]
FEATURES = (
    Feature("a"),
    Feature("b"),
    Feature("colour", "category", ("red", "green", "blue")),
    Feature("when", "date"),
    Feature("store", "category", (30, 10, 7)),
)


def with_derived(model, features, columns):
    """The same trees over some features and then columns, each given as a Feature and a value."""
    derived = Derived.of(*zip(*columns, strict=True))
    return Model(tuple(features), model.forest, model.output, "test model", derived=derived)


def applied(name, a, b, date):
    """A number that shows the result of an operator."""
    operator, builder = OPERATORS[name], a.builder
    if name == "where":
        return np.where(a > b, a, -b)
    numbers, tests = [date] if name in DATE_PARTS else [a, b], [a > 0, b > 0]
    operands = (tests if "boolean" in operator.operands else numbers)[: len(operator.operands)]
    constants = {"lookup": [4.5, math.nan, -2.0], "search": [-1.0, 0.5, 7.0]}.get(name, ())
    value = builder.add(name, *operands, constants=constants)
    return np.where(value, 1, 0) if value.type == "boolean" else value


def _tree_over(column, cuts, first=0):
    if not cuts:
        return float(first)
    half = len(cuts) // 2
    below = _tree_over(column, cuts[:half], first)
    return Split(
        column, [cuts[half]], below, _tree_over(column, cuts[half + 1 :], first + half + 1)
    )


def operator_model(name):
    """A model over a, b and a date, which predicts the range that an operator's result is in."""
    features = (Feature("a"), Feature("b"), Feature("when", "date"))
    value = applied(name, *Derived.builder(3).inputs)
    cuts = [-1e300, -3.75, -1.25, -0.3, -1e-250, 1e-250, 0.3, 0.9, 1.1, 2.25, 3.25, 6.5, 11.5, 28.5]
    cuts += [59.5, 365.5, 1999.5, 2023.5, 1e300]
    tree = Split(3, [], _tree_over(3, cuts), -1.0, missing_right=True)
    trees = model_of(tree, features=[*features, Feature("result")])
    return with_derived(trees, features, [(Feature("result"), value)])


def ratio_model(**refusals):
    """One tree over debt, income and their ratio."""
    debt, income = Derived.builder(2).inputs
    features, column = [Feature("debt"), Feature("income")], Feature("ratio", **refusals)
    tree = Split(2, [0.35], Split(0, [100], 1, 2), 4, missing_right=True)
    trees = model_of(tree, features=[*features, column])
    return with_derived(trees, features, [(column, debt / income)])


def special_rows():
    """Rows for `operator_model`, with every pair of special numbers."""
    return [[a, b, None] for a in SPECIAL_NUMBERS for b in SPECIAL_NUMBERS]


def derived_model(seed, most_trees=6):
    """A regression over random formulas of FEATURES. Some of them refuse infinity or missing."""
    random = np.random.default_rng(seed)
    a, b, colour, when, store = Derived.builder(len(FEATURES)).inputs
    values = [a, b, a / b, (colour * 4 + store).apply("lookup", random.normal(size=16).round(2))]
    for name in random.choice(COLUMN_OPERATORS, random.integers(1, 10)).tolist():
        first, second = (values[at] for at in random.integers(len(values), size=2))
        values.append(applied(name, first, second * random.choice([1, 0.5, -3]), when))
    chosen = values[2:][-random.integers(1, 6) :]
    refusals = [{}] * 6 + [{"limits": (-3e38, 3e38)}, {"refuses_missing": True}]
    columns = [Feature(f"d{k}", **refusals[random.integers(8)]) for k in range(len(chosen))]
    n_columns = len(FEATURES) + len(columns)

    def tree(depth):
        if depth == 0:
            return float(random.normal())
        column = int(random.choice([0, 2, 3, *list(range(len(FEATURES), n_columns)) * 3]))
        cut = {2: 1.0, 3: 1.6e9}.get(column, round(random.normal() * 3, 2) + 0.003)
        return Split(column, [cut], tree(depth - 1), tree(depth - 1), random.random() < 0.5)

    trees = [tree(3) for _ in range(random.integers(1, most_trees + 1))]
    model = model_of(*trees, features=[*FEATURES, *columns])
    return with_derived(model, FEATURES, list(zip(columns, chosen, strict=True)))


def _formula(function, width=1):
    builder = Builder([width])
    return steps.Formula(builder.finish([function(builder.inputs[0])]))


def _members(width, *each):
    return steps.Members(
        tuple(steps.Member(k * width, (k + 1) * width, own) for k, own in enumerate(each))
    )


LOGISTIC, SOFTMAX, BOTH = steps.Function("logistic"), steps.Function("softmax"), steps.Complement()
ISOTONIC = steps.PiecewiseLinear((-1.0, -0.2, 0.4, 1.5), (0.0, 0.25, 0.25, 1.0))
TWO, THREE = ("no", "yes"), ("a", "b", "c")
_CALIBRATED = (steps.Affine(scale=1.3, shift=(-0.2,)), LOGISTIC, BOTH)
_VOTE = (steps.Vote(2, Decision(1, 0.0)),)
STEPPED_TARGETS = {
    "calibrated": Target("y", TWO, 1, (ISOTONIC, BOTH), decided_after=2),
    "folds": Target(
        "y",
        TWO,
        2,
        (_members(1, _CALIBRATED, (ISOTONIC, BOTH)), steps.WeightedMean((1.0, 1.0))),
        Decision(1, 0.3),
        decided_after=2,
    ),
    "soft vote": Target(
        "y",
        THREE,
        6,
        (_members(3, (SOFTMAX,), (ISOTONIC, steps.Normalise(1 / 3))), steps.WeightedMean((2, 1))),
        decided_after=2,
    ),
    "hard vote": Target(
        "y", TWO, 3, (_members(1, _VOTE, _VOTE, _VOTE), steps.WeightedMean((1, 1, 2))), None, 2
    ),
    "stack": Target(
        "y",
        TWO,
        2,
        (LOGISTIC, steps.Linear(((2.5, -1.25),), (-0.5,)), LOGISTIC, BOTH),
        Decision(1, 0.0),
        decided_after=2,
    ),
    "threshold under softmax": Target("y", THREE, 3, (SOFTMAX,), Decision(1, 0.25), 1),
    "transformed target": Target("y", steps=(_formula(lambda z: np.expm1(z * 0.5) - 3),)),
    "mean": Target(
        "y",
        n_raw=2,
        steps=(_members(1, (steps.Function("exp"),), ()), steps.WeightedMean((0.3, 0.7))),
    ),
}


def stepped_model(name):
    """A model with one of STEPPED_TARGETS, and two small trees for each raw score."""
    target, random = STEPPED_TARGETS[name], np.random.default_rng(0)

    def tree(column):
        leaves, cuts = random.normal(size=4).tolist(), np.sort(random.normal(size=3)).round(2)
        low, high = Split(column, [cuts[0]], *leaves[:2]), Split(1, [cuts[2]], *leaves[2:])
        return Split(column, [cuts[1]], low, high)

    drafts = [draft_of(tree(k % 2), k // 2) for k in range(2 * target.n_raw)]
    model = model_of(0.0, features=FEATURES[:2])
    return replace(model, forest=Draft.join(drafts).finish(), output=Output((target,)))
