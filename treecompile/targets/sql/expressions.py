"""Conditions, values and CASE expressions in SQL's spelling."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache

from treecompile.errors import TreecompileError
from treecompile.ir import Feature, Label, Model
from treecompile.ir.inputs import unpadded_codes
from treecompile.lowering.conditions import Condition, Interval, accepted_values
from treecompile.lowering.outline import Arm
from treecompile.targets.sql.dialect import BoundedNumber, Dialect
from treecompile.targets.sql.lines import INDENT, Lines

_LONGEST_CHAIN = 100  # of ORs, or of the arguments of one call
_MOST_POOLED_CUTS = 10_000  # which take SQLite up to a second to plan
_MOST_READ_TREES = 9  # past this, speed matters more than the plainest spelling


class Expressions:
    """Over the user's own columns, or over those that an earlier stage has `prepared`."""

    def __init__(
        self, model: Model, dialect: Dialect, prepared: Mapping[int, str] | None = None
    ) -> None:
        self._model = model
        self.dialect = dialect
        self.prepared = prepared or {}
        self.double = cache(self._double)
        self._category = lru_cache(None, typed=True)(self._spell_category)
        self.favours_speed = model.forest.n_trees > _MOST_READ_TREES
        # With one operator throughout, the processor guesses an interpreter's next step better.
        is_alike = self.favours_speed and dialect.walks_row_by_row
        self._comparisons = Interval.at_most_comparisons if is_alike else Interval.comparisons
        self._cut = dialect.unpooled_cut if len(model.forest.splits) > _MOST_POOLED_CUTS else "{0}"

    def _double(self, value: float) -> str:
        if 0 < abs(value) < self.dialect.smallest_double:
            raise TreecompileError(
                f"This model holds the number {value!r}, and {self.dialect.title} reads any under "
                f"{self.dialect.smallest_double:.3g} as 0. Use --target python or --target c."
            )
        return self.dialect.double(value)

    def _bound(self, value: float) -> str:
        """A double to compare with another, from which it takes its type."""
        return self.double(value).removesuffix(self.dialect.needless_cast)

    def column(self, feature: int) -> str:
        return self.prepared.get(feature) or self.dialect.name(self._model.features[feature].name)

    def value(self, feature: int) -> str:
        """The feature as a double or as text, and NULL if it is missing."""
        if feature in self.prepared:
            return self.column(feature)
        return self._reading(feature).format(self.column(feature))

    def _reading(self, index: int) -> str:
        feature, dialect = self._model.features[index], self.dialect
        if feature.is_text:
            return dialect.read_text.format(dialect.trim) if feature.trims else dialect.read_text
        if bounded := self._bounded(feature):
            return bounded.read
        return (dialect.read_boolean if _holds_booleans(feature) else None) or dialect.read_number

    def _bounded(self, feature: Feature) -> BoundedNumber | None:
        is_bounded = feature.refuses_missing and all(map(math.isfinite, feature.limits))
        return self.dialect.bounded_number if is_bounded and not _holds_booleans(feature) else None

    def _value_under_bound(self, feature: int) -> str:
        """NaN fails an upper bound in every engine, as NULL does, so it can stay NaN."""
        if feature in self.prepared or self._reading(feature) != self.dialect.read_number:
            return self.value(feature)
        return f"CAST({self.column(feature)} AS {self.dialect.number_type})"

    def label(self, label: Label) -> str:
        if isinstance(label, bool):
            return self.dialect.true if label else self.dialect.false
        if isinstance(label, str):
            return self.dialect.text(label)
        return self.double(label) if isinstance(label, float) else str(label)

    def test(self, condition: Condition, negated: bool = False) -> str:
        feature, value = self._model.features[condition.feature], self.value(condition.feature)
        bounded = self._value_under_bound(condition.feature)

        def bound(number: float) -> str:
            return self._cut.format(self._bound(number), value)

        options = [
            " AND ".join(self._comparisons(span, bounded if span.high else value, bound))
            for span in condition.intervals
        ]
        members = [self._category(feature.categories[code]) for code in condition.codes]
        if len(members) == 1:
            options.append(f"{value} = {members[0]}")
        elif members:
            options.append(f"{value} IN ({', '.join(members)})")
        if condition.present:
            return f"{value} IS {'NULL' if negated else 'NOT NULL'}"
        if condition.missing:
            options.append(f"{value} IS NULL")
        test = _in_groups(options, lambda group: f"({' OR '.join(group)})")
        if not negated:
            return test
        opposite = f"NOT {test if len(options) > 1 else f'({test})'}"
        return opposite if condition.missing else f"({opposite} OR {value} IS NULL)"

    def _spell_category(self, label: Label) -> str:
        if isinstance(label, str):
            return self.dialect.category.format(self.dialect.text(label))
        return self.label(int(label) if isinstance(label, bool) else label)

    def refusals(self) -> list[str]:
        """Tests for the rows that get no answer."""
        accepted = {condition.feature: condition for condition in accepted_values(self._model)}
        read = sorted({*self._model.forest.used_features, *accepted})
        return [test for index in read for test in self._refusals(index, accepted.get(index))]

    def _refusals(self, index: int, accepted: Condition | None) -> Iterator[str]:
        feature, column = self._model.features[index], self.column(index)
        if bounded := self._bounded(feature):
            low, high = feature.limits
            test = (low == -high and bounded.is_refused_about_zero) or bounded.is_refused
            yield test.format(column, self._bound(low), self._bound(high))
            return
        if (junk := self.dialect.not_a_number) and not feature.is_text:
            if _holds_booleans(feature):
                text = f"lower(CAST({{0}} AS {self.dialect.text_type}))"
                junk += f" AND {text} NOT IN ('true', 'false')"
            yield junk.format(column)
        if accepted:
            yield from self._fails(accepted)
        if codes := unpadded_codes(feature):  # a column of integers has dropped their zeros
            yield f"{self.value(index)} IN ({', '.join(map(self._category, codes))})"

    def _fails(self, accepted: Condition) -> list[str]:
        """Every row pays for these tests, so a range reads its column as few times as it can."""
        low, high = accepted.intervals[0] if accepted.intervals else (None, None)
        if low is None or high is None:
            return [self.test(accepted, negated=True)]
        value = self.value(accepted.feature)
        outside = f"{value} NOT BETWEEN {self.double(low.value)} AND {self.double(high.value)}"
        return [outside] if accepted.missing else [outside, f"{value} IS NULL"]

    def greatest(self, values: Sequence[str]) -> str:
        return _in_groups(values, lambda group: f"{self.dialect.greatest}({', '.join(group)})")

    def product(self, coefficient: float, feature: int) -> str:
        value = self.value(feature)
        product = f"{self.double(coefficient)} * {value}"
        if not self.dialect.underflow_fails or not 0 < abs(coefficient) <= 0.5:
            return product
        vanishing = self.double(_largest_vanishing(coefficient))
        return f"CASE WHEN abs({value}) <= {vanishing} THEN 0 ELSE {product} END"

    def total(self, values: Sequence[str]) -> str:
        """A sum whose order does not matter."""
        return _in_groups(values, lambda group: f"({' + '.join(group)})")

    def case(self, arms: Iterable[Arm], value_of: Callable[[int], str]) -> Lines:
        """A tree. Chains too deep to nest join their parent's, with their tests joined by AND."""
        lines = ["CASE"]
        unnested: list[str] = []
        for arm in arms:
            indent = INDENT * (2 * min(arm.depth, self.dialect.deepest_case - 1) + 1)
            tests = unnested + ([self.test(arm.condition, arm.negated)] if arm.condition else [])
            if arm.value_row is None and arm.depth + 1 >= self.dialect.deepest_case:
                unnested = tests
            elif arm.value_row is None:
                lines += [f"{indent}WHEN {tests[0]} THEN", f"{indent}{INDENT}CASE"]
            elif tests:
                value = value_of(arm.value_row).removesuffix(self.dialect.needless_cast)
                lines.append(f"{indent}WHEN {' AND '.join(tests)} THEN {value}")
                unnested = unnested if arm.condition else unnested[:-1]
            elif arm.is_first:
                return [value_of(arm.value_row)]
            else:
                lines += [f"{indent}ELSE {value_of(arm.value_row)}", f"{indent[len(INDENT) :]}END"]
        return lines


def _holds_booleans(feature: Feature) -> bool:
    return feature.is_boolean or feature.dtype == "bool"


def _largest_vanishing(coefficient: float) -> float:
    """The largest number whose product with `coefficient` rounds to zero."""
    value = math.nextafter(math.ulp(0) / (2 * abs(coefficient)), math.inf)
    while value * coefficient:
        value = math.nextafter(value, 0)
    return value


def _in_groups(items: Sequence[str], combine: Callable[[Sequence[str]], str]) -> str:
    """Combine any number of items, without passing an engine's limit on one chain."""
    while len(items) > 1:
        groups = [items[i : i + _LONGEST_CHAIN] for i in range(0, len(items), _LONGEST_CHAIN)]
        items = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return items[0]
