"""The way to each leaf as one sentence, with a single clause for each feature on it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from treecompile.formatting import number, plain
from treecompile.ir import LEAF, Feature, Model
from treecompile.lowering.conditions import Bound, Interval, side_condition

Rounding: TypeAlias = Callable[[Interval], Interval]

_ALL_NUMBERS = Interval(None, None)


@dataclass(frozen=True)
class _Values:
    """Some of one feature's values."""

    intervals: tuple[Interval, ...]
    codes: frozenset[int]
    missing: bool

    def __and__(self, other: "_Values") -> "_Values":
        overlaps = (_overlap(mine, theirs) for mine in self.intervals for theirs in other.intervals)
        return _Values(
            tuple(filter(None, overlaps)), self.codes & other.codes, self.missing and other.missing
        )


def leaf_rules(model: Model, tree: int = 0) -> dict[int, str]:
    """`30 < Age <= 50.5 and BP is HIGH` for each leaf node, from left to right. Cuts are exact."""
    return dict(node_rules(model, tree))


def node_rules(
    model: Model, tree: int, max_depth: int | None = None, rounded: Rounding | None = None
) -> Iterator[tuple[int, str]]:
    """The same for a tree that ends at `max_depth`, with each interval `rounded` for people."""
    forest = model.forest
    # For each feature tested so far: the values that come this way, and those in words.
    pending: list[tuple[int, int, dict[int, tuple[_Values, str]]]] = [(tree, 0, {})]
    while pending:
        node, depth, tested = pending.pop()
        index = int(forest.feature[node])
        if index == LEAF or depth == max_depth:
            yield node, _sentence(list(tested.values()))
            continue
        feature = model.features[index]
        before = tested[index][0] if index in tested else _accepted(feature)
        for right in (True, False):
            values = before & _side(model, node, right)
            clause = values, _clause(feature, values, rounded)
            pending.append((int(forest.left[node]) + right, depth + 1, {**tested, index: clause}))


def alternatives(words: Sequence[str]) -> str:
    """`a, b or c`"""
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _sentence(clauses: list[tuple[_Values, str]]) -> str:
    if not all(values.intervals or values.codes or values.missing for values, _ in clauses):
        return "never"
    return " and ".join(text for _, text in clauses if text) or "always"


def _accepted(feature: Feature) -> _Values:
    if feature.is_category:
        codes = frozenset(range(feature.unknown_code + (not feature.refuses_unknown)))
        return _Values((), codes, not feature.refuses_missing)
    return _Values((_ALL_NUMBERS,), frozenset(), not feature.refuses_missing)


def _side(model: Model, split: int, right: bool) -> _Values:
    forest = model.forest
    feature, n_cuts = model.features[forest.feature[split]], int(forest.cuts.lengths[split])
    missing = bool(forest.missing_right[split]) == right
    if feature.is_category:
        named_right = n_cuts % 2 == 0
        named = frozenset(side_condition(model, split, named_right).codes)
        return _Values(
            (), named if right == named_right else _accepted(feature).codes - named, missing
        )
    if n_cuts == 0:
        return _Values(() if right else (_ALL_NUMBERS,), frozenset(), missing)
    return _Values(side_condition(model, split, right).intervals, frozenset(), missing)


def _overlap(first: Interval, second: Interval) -> Interval | None:
    low = max(first.low, second.low, key=_least)
    high = min(first.high, second.high, key=_greatest)
    return Interval(low, high) if _least(low) <= _greatest(high) else None


def _least(low: Bound | None) -> float:
    if low is None:
        return -math.inf
    return low.value if low.inclusive else math.nextafter(low.value, math.inf)


def _greatest(high: Bound | None) -> float:
    if high is None:
        return math.inf
    return high.value if high.inclusive else math.nextafter(high.value, -math.inf)


def _clause(feature: Feature, values: _Values, rounded: Rounding | None) -> str:
    """Empty if it would hold for every row."""
    name, accepted = plain(feature.name), _accepted(feature)
    if values == accepted:
        return ""
    is_unseen_boolean = feature.is_boolean and values.codes == {feature.unknown_code}
    if not (values.intervals or values.codes) or (is_unseen_boolean and values.missing):
        return f"{name} is missing"
    if (values.intervals, values.codes) == (accepted.intervals, accepted.codes):
        return f"{name} is present"
    extras = ["missing"] * values.missing
    if feature.is_category:
        members = values.codes - {feature.unknown_code}
        others = accepted.codes - values.codes
        if members == values.codes:
            text = f"{name} is {_categories(feature, members)}"
        elif not members:
            text = f"{name} is unseen"
        elif len(others) < len(members):
            text = f"{name} is not {_categories(feature, others)}"
        else:
            text = f"{name} is {_categories(feature, members)}"
            extras += ["unseen"] * (not feature.is_boolean)
    else:
        spans = [_span(name, rounded(span) if rounded else span) for span in values.intervals]
        text = spans[0] if len(spans) == 1 else f"({' or '.join(spans)})"
    return f"{text} (or {alternatives(extras)})" if extras else text


def _categories(feature: Feature, codes: frozenset[int]) -> str:
    return alternatives([plain(str(feature.categories[c])) or "''" for c in sorted(codes)])


def _span(name: str, interval: Interval) -> str:
    low, high = interval
    if low and high:
        if low.value == high.value:
            return f"{name} = {number(low.value)}"
        name = f"{number(low.value)} <{'=' * low.inclusive} {name}"
        interval = Interval(None, high)
    return interval.comparisons(name, number)[0]
