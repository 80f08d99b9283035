"""Conditions and values in Python's spelling."""

import keyword
import math
import re
from collections.abc import Callable, Iterable, Sequence

from treecompile.formatting import number, shown
from treecompile.ir import Feature, Model
from treecompile.lowering.conditions import Condition, Interval
from treecompile.lowering.identifiers import Names, words

# What the functions that hold the features' variables need for themselves.
_RESERVED = re.compile(
    r"bisect_left|bytes|error|hasattr|isinstance|isnan|l|len|list|map|row|score(_\d+)?|str|tuple|type|zip"
)
_MOST_INTERVALS = 3  # past this, a binary search is quicker than the comparisons


class Expressions:
    """Each feature is a local variable: a float that may be NaN, or text that may be None."""

    def __init__(self, model: Model) -> None:
        self._features = model.features
        names = Names()
        self.variables = [names.claim(_variable(f, i)) for i, f in enumerate(model.features)]
        self.imports: set[str] = set()
        # A lone tree is for reading. A forest is quicker when it compares floats with floats.
        self._literal: Callable[[float], str] = number if model.forest.n_trees == 1 else repr

    def test(self, condition: Condition, negated: bool = False) -> str:
        name, feature = self.variables[condition.feature], self._features[condition.feature]
        options = self._interval_tests(name, condition.intervals)
        labels = [feature.categories[code] for code in condition.codes]
        members = [shown(int(label) if feature.is_boolean else label) for label in labels]
        if members:
            is_one = len(members) == 1
            options.append(
                f"{name} == {members[0]}" if is_one else f"{name} in {{{_csv(members)}}}"
            )
        if condition.present:
            options.append(f"{name} is not None" if feature.is_text else f"not isnan({name})")
        if condition.missing:
            options.append(f"{name} is None" if feature.is_text else f"isnan({name})")
        if (condition.present or condition.missing) and not feature.is_text:
            self.imports.add("isnan")
        test = " or ".join(options)
        return _opposite(test, name, len(options)) if negated else test

    def _interval_tests(self, name: str, intervals: Sequence[Interval]) -> list[str]:
        if len(intervals) <= _MOST_INTERVALS:
            return [_within(name, interval, self._literal) for interval in intervals]
        self.imports |= {"bisect_left", "isnan"}
        bounds = [
            (bound, is_low)
            for pair in intervals
            for bound, is_low in zip(pair, (True, False), strict=True)
        ]
        cuts = [
            math.nextafter(bound.value, -math.inf) if bound.inclusive == is_low else bound.value
            for bound, is_low in bounds
            if bound is not None
        ]
        parity = int(intervals[0].low is not None)
        search = f"bisect_left({tuple_of(map(self._literal, cuts))}, {name}) % 2 == {parity}"
        return [search if parity else f"({search} and not isnan({name}))"]


def tuple_of(items: Iterable[str]) -> str:
    items = list(items)
    return f"({items[0]},)" if len(items) == 1 else f"({_csv(items)})"


def _csv(items: Iterable[str]) -> str:
    return ", ".join(items)


def _variable(feature: Feature, index: int) -> str:
    name = words(feature.name) or f"feature_{index}"
    if keyword.iskeyword(name) or _RESERVED.fullmatch(name):
        return f"{name}_"
    return f"x{name}" if name[0].isdigit() else name


def _within(name: str, interval: Interval, literal: Callable[[float], str]) -> str:
    low, high = interval
    if low is None or high is None:
        return interval.comparisons(name, literal)[0]
    upper = Interval(None, high).comparisons(name, literal)[0]
    return f"{literal(low.value)} <{'=' * low.inclusive} {upper}"


def _opposite(test: str, name: str, n_options: int) -> str:
    flips = {
        f"{name} in ": f"{name} not in ",
        f"{name} == ": f"{name} != ",
        f"{name} is not ": f"{name} is ",
        f"{name} is ": f"{name} is not ",
        "not ": "",
    }
    for start, flipped in flips.items():
        if n_options == 1 and test.startswith(start):
            return flipped + test.removeprefix(start)
    return f"not ({test})"
