"""The way to each leaf as one sentence, with a single clause for each feature on it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import NamedTuple, TypeAlias

import numpy as np

from treecompile.formatting import legible, number
from treecompile.ir import LEAF, Feature, Label, Model
from treecompile.lowering.conditions import Bound, Interval, bounded_side_is_right, side_condition
from treecompile.lowering.formula_words import named_by_formulas

Rounding: TypeAlias = Callable[[Interval], Interval]

# Generated code holds a rule for every leaf, so whole lists would grow as leaves times categories.
MOST_CATEGORIES_IN_CODE = 100

_ALL_NUMBERS = Interval(None, None)


@dataclass(frozen=True)
class _Values:
    """Some of one feature's values."""

    intervals: tuple[Interval, ...]
    codes: int  # a bit for each category, and one for unknown
    missing: bool

    def __and__(self, other: "_Values") -> "_Values":
        overlaps = (_overlap(mine, theirs) for mine in self.intervals for theirs in other.intervals)
        return _Values(
            tuple(filter(None, overlaps)), self.codes & other.codes, self.missing and other.missing
        )


class _Clause(NamedTuple):
    values: _Values  # of one feature, that reach a node
    text: str


def leaf_rules(model: Model, tree: int = 0) -> dict[int, str]:
    """Write each leaf's rule for generated code, such as `30 < Age <= 50.5 and BP is HIGH`."""
    return dict(node_rules(model, tree, most_categories=MOST_CATEGORIES_IN_CODE))


def node_rules(
    model: Model,
    tree: int,
    max_depth: int | None = None,
    rounded: Rounding | None = None,
    most_categories: int | None = None,
) -> Iterator[tuple[int, str]]:
    """Yield each leaf and its rule from left to right, as if the tree ended at `max_depth`."""
    for node, depth, clauses in _paths(model, tree, max_depth, rounded, most_categories):
        if model.forest.feature[node] == LEAF or depth == max_depth:
            yield node, _sentence(list(clauses.values()))


def branch_clauses(model: Model) -> dict[int, str]:
    """Write each node's clause on the feature that its parent tests, for the first tree.

    A leaf's rule joins the last clause for each feature on its path.
    """
    forest = model.forest
    return {
        node: clauses[int(forest.feature[forest.parent[node]])].text
        for node, depth, clauses in _paths(model, 0, None, None, MOST_CATEGORIES_IN_CODE)
        if depth
    }


def category_list(feature: Feature, codes: Sequence[int], most: int | None) -> str:
    """List categories as `a, b or c`, and count those past the first `most`."""
    words = [category_word(feature.categories[code]) for code in codes[:most]]
    if len(codes) > len(words):
        words.append(f"{len(codes) - len(words):,} others")
    return _alternatives(words)


def category_word(category: Label) -> str:
    """Write a category with no quotes, unless it is empty."""
    return legible(str(category)) or "''"


def value_words(feature: Feature) -> Callable[[float], str]:
    """Choose how a feature's numbers are written: as themselves, or as the dates that they are."""
    return _date_words if feature.is_date else number


def _date_words(seconds: float) -> str:
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    except OverflowError:
        return number(seconds)
    return str(moment.date() if moment.time() == time.min else moment)


def _alternatives(words: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _paths(
    model: Model, tree: int, max_depth: int | None, rounded: Rounding | None, most: int | None
) -> Iterator[tuple[int, int, dict[int, _Clause]]]:
    """Yield each node, its depth, and a clause for each feature that is tested above it."""
    model = named_by_formulas(model)
    forest = model.forest
    pending: list[tuple[int, int, dict[int, _Clause]]] = [(tree, 0, {})]
    while pending:
        node, depth, clauses = pending.pop()
        yield node, depth, clauses
        index = int(forest.feature[node])
        if index == LEAF or depth == max_depth:
            continue
        feature = model.features[index]
        before = clauses[index].values if index in clauses else _accepted(feature)
        for right in (True, False):
            values = before & _side(model, node, right)
            clause = _Clause(values, _clause(feature, values, rounded, most))
            pending.append((int(forest.left[node]) + right, depth + 1, {**clauses, index: clause}))


def _sentence(clauses: list[_Clause]) -> str:
    if not all(values.intervals or values.codes or values.missing for values, _ in clauses):
        return "never"
    return " and ".join(text for _, text in clauses if text) or "always"


def _accepted(feature: Feature) -> _Values:
    if not feature.is_category:
        return _Values((_ALL_NUMBERS,), 0, not feature.refuses_missing)
    highest = feature.unknown_code - 1 if feature.refuses_unknown else feature.unknown_code
    return _Values((), _codes_up_to(highest), not feature.refuses_missing)


def _side(model: Model, split: int, right: bool) -> _Values:
    forest = model.forest
    feature, cuts = model.features[forest.feature[split]], forest.cuts[split].tolist()
    missing = bool(forest.missing_right[split]) == right
    if feature.is_category:
        bounded = _bounded_codes(cuts)
        is_bounded = right == bounded_side_is_right(forest, split)
        return _Values((), bounded if is_bounded else _accepted(feature).codes & ~bounded, missing)
    if not cuts:
        return _Values(() if right else (_ALL_NUMBERS,), 0, missing)
    return _Values(side_condition(model, split, right).intervals, 0, missing)


def _codes_up_to(highest: int) -> int:
    return (1 << (highest + 1)) - 1


def _bounded_codes(cuts: Iterable[float]) -> int:
    """Find the codes on a split's bounded side: those with an odd number of cuts at or above."""
    codes = 0
    for cut in cuts:
        codes ^= _codes_up_to(int(cut))
    return codes


def _listed(codes: int) -> list[int]:
    packed = np.frombuffer(codes.to_bytes(codes.bit_length() // 8 + 1, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little").view(bool)).tolist()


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


def _clause(feature: Feature, values: _Values, rounded: Rounding | None, most: int | None) -> str:
    """Put some of a feature's values into words, which are empty if they hold for every row."""
    name, accepted = legible(feature.name), _accepted(feature)
    if values == accepted:
        return ""
    unknown = 1 << feature.unknown_code
    is_unseen_boolean = feature.is_boolean and values.codes == unknown
    if not (values.intervals or values.codes) or (is_unseen_boolean and values.missing):
        return f"{name} is missing"
    if (values.intervals, values.codes) == (accepted.intervals, accepted.codes):
        return f"{name} is present"
    extras = ["missing"] if values.missing else []
    members, others = values.codes & ~unknown, accepted.codes & ~values.codes
    if not feature.is_category:
        spans = [_span(feature, rounded(span) if rounded else span) for span in values.intervals]
        text = spans[0] if len(spans) == 1 else f"({' or '.join(spans)})"
    elif not members:
        text = f"{name} is unseen"
    elif values.codes & unknown and others.bit_count() < members.bit_count():
        text = f"{name} is not {category_list(feature, _listed(others), most)}"
    else:
        text = f"{name} is {category_list(feature, _listed(members), most)}"
        if values.codes & unknown and not feature.is_boolean:
            extras.append("unseen")
    return f"{text} (or {_alternatives(extras)})" if extras else text


def _span(feature: Feature, interval: Interval) -> str:
    name, literal = legible(feature.name), value_words(feature)
    low, high = interval
    if low and high:
        if low.value == high.value:
            return f"{name} = {literal(low.value)}"
        name = f"{literal(low.value)} <{low.or_equal} {name}"
        interval = Interval(None, high)
    return interval.comparisons(name, literal)[0]
