"""Conditions, values and CASE expressions in SQL's spelling."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import TypeAlias

from treecompile.backends.conditions import Condition, accepted_values
from treecompile.backends.outline import Arm
from treecompile.backends.sql.dialects import Dialect
from treecompile.ir import Label, Model

Lines: TypeAlias = list[str]

INDENT = "  "
# SQLite 3.45 parses only about 11 levels of CASE inside a subquery, and users add their own.
DEEPEST_CASE = 7
_LONGEST_CHAIN = 100  # of ORs, or of the arguments of one call


class Expressions:
    """Over the user's own columns, or over those that an earlier stage has `prepared`."""

    def __init__(
        self, model: Model, dialect: Dialect, prepared: Mapping[int, str] | None = None
    ) -> None:
        self._model = model
        self._dialect = dialect
        self.prepared = prepared or {}
        self.double = cache(dialect.double)

    def column(self, feature: int) -> str:
        return self.prepared.get(feature) or self._dialect.name(self._model.features[feature].name)

    def value(self, feature: int) -> str:
        """The feature as a double or as text, and NULL if it is missing."""
        if feature in self.prepared:
            return self.column(feature)
        is_text = self._model.features[feature].is_text
        reading = self._dialect.read_text if is_text else self._dialect.read_number
        return reading.format(self.column(feature))

    def label(self, label: Label) -> str:
        if isinstance(label, bool):
            return self._dialect.true if label else self._dialect.false
        if isinstance(label, str):
            return self._dialect.text(label)
        return self.double(label) if isinstance(label, float) else str(label)

    def test(self, condition: Condition, negated: bool = False) -> str:
        feature, value = self._model.features[condition.feature], self.value(condition.feature)
        # NaN sorts above every number, so it fails an upper bound as NULL does.
        options = [
            " AND ".join(
                span.comparisons(
                    self.column(condition.feature) if span.high else value, self.double
                )
            )
            for span in condition.intervals
        ]
        labels = [feature.categories[code] for code in condition.codes]
        members = [self.label(int(label) if feature.is_boolean else label) for label in labels]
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
        return f"{test if len(options) > 1 else f'({test})'} IS NOT {self._dialect.true}"

    def refusals(self) -> list[str]:
        """Tests for the rows that get no answer."""
        tests = [self.test(condition, negated=True) for condition in accepted_values(self._model)]
        read = {
            *self._model.forest.used_features,
            *(c.feature for c in accepted_values(self._model)),
        }
        junk = self._dialect.not_a_number
        numbers = [index for index in sorted(read) if not self._model.features[index].is_text]
        return [junk.format(self.column(index)) for index in numbers if junk] + tests

    def greatest(self, values: Sequence[str]) -> str:
        return _in_groups(values, lambda group: f"{self._dialect.greatest}({', '.join(group)})")

    def total(self, values: Sequence[str]) -> str:
        """A sum whose order does not matter."""
        return _in_groups(values, lambda group: f"({' + '.join(group)})")

    def case(self, arms: Iterable[Arm], value_of: Callable[[int], str]) -> Lines:
        """A tree. Chains too deep to nest join their parent's, with their tests joined by AND."""
        lines = ["CASE"]
        unnested: list[str] = []
        for arm in arms:
            indent = INDENT * (2 * min(arm.depth, DEEPEST_CASE - 1) + 1)
            tests = unnested + ([self.test(arm.condition, arm.negated)] if arm.condition else [])
            if arm.value_row is None and arm.depth + 1 >= DEEPEST_CASE:
                unnested = tests
            elif arm.value_row is None:
                lines += [f"{indent}WHEN {tests[0]} THEN", f"{indent}{INDENT}CASE"]
            elif tests:
                lines.append(f"{indent}WHEN {' AND '.join(tests)} THEN {value_of(arm.value_row)}")
                unnested = unnested if arm.condition else unnested[:-1]
            elif arm.is_first:
                return [value_of(arm.value_row)]
            else:
                lines += [f"{indent}ELSE {value_of(arm.value_row)}", f"{indent[len(INDENT) :]}END"]
        return lines


def unless(tests: Sequence[str], value: Lines) -> Lines:
    """`value`, or NULL where one of the tests holds."""
    if not tests:
        return value
    arms = [f"{INDENT}WHEN {test} THEN NULL" for test in tests]
    if value[0] == "CASE":
        return ["CASE", *arms, *value[1:]]
    return ["CASE", *arms, *indented(between("ELSE ", value, "")), "END"]


def indented(lines: Lines) -> Lines:
    return [INDENT + line for line in lines]


def between(before: str, lines: Lines, after: str) -> Lines:
    joined = [before + lines[0], *lines[1:]]
    joined[-1] += after
    return joined


def _in_groups(items: Sequence[str], combine: Callable[[Sequence[str]], str]) -> str:
    """Combine any number of items, without passing an engine's limit on one chain."""
    while len(items) > 1:
        groups = [items[i : i + _LONGEST_CHAIN] for i in range(0, len(items), _LONGEST_CHAIN)]
        items = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return items[0]
