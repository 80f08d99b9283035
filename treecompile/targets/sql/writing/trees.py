"""Conditions and trees in SQL's spelling."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

from treecompile.errors import option, require
from treecompile.ir import Label, Model
from treecompile.lowering.conditions import Condition, Interval, accepted_condition
from treecompile.lowering.inputs import Accepted
from treecompile.lowering.outline import Arm
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas.spellings import finite_number
from treecompile.targets.sql.writing.lines import INDENT, Lines, in_groups

MOST_POOLED_CUTS = 10_000  # which take SQLite up to a second to plan
_MOST_READ_TREES = 9  # past this, speed matters more than the plainest spelling
_LARGEST_FLOAT32 = 3.4028234663852886e38
_ROUGH_ERROR = 2e-5  # more than the share that rounding to six digits takes off or adds


@dataclass(frozen=True)
class Operand:
    """How the tests read one column."""

    value: str  # a double or text, and NULL if it is missing
    name: str | None = None  # of the stage's column that holds it, if one does
    under_bound: str | None = None  # quicker, but may be NaN, which fails an upper bound too
    rough: str | None = None  # quicker, but right to only six digits
    near_a_cut: str | None = None  # to compare where `rough` is too near a cut to settle it


def category(label: Label, dialect: Dialect) -> str:
    """Write a category, to compare with a column that was read."""
    if isinstance(label, str):
        return dialect.category.format(dialect.text(label))
    return dialect.label(int(label) if isinstance(label, bool) else label)


def is_beyond_float32(limit: float) -> bool:
    """Tell whether a limit holds every 4-byte float, however that is read."""
    return abs(limit) >= _LARGEST_FLOAT32


class Trees:
    """Writes a model's conditions and trees, over an operand for each column that they read."""

    def __init__(self, model: Model, dialect: Dialect, operands: Mapping[int, Operand]) -> None:
        self._model = model
        self.dialect = dialect
        self.operands = operands
        self.number = cache(dialect.number)
        self._bound = cache(dialect.bound)
        self._category = lru_cache(None, typed=True)(lambda label: category(label, dialect))
        self.favours_speed = model.forest.n_trees > _MOST_READ_TREES
        # With one operator throughout, the processor guesses an interpreter's next step better.
        is_alike = self.favours_speed and dialect.walks_row_by_row
        self._comparisons = Interval.at_most_comparisons if is_alike else Interval.comparisons
        is_large = len(model.forest.splits) > MOST_POOLED_CUTS
        self._cut = (dialect.unpooled_cut if is_large else None) or "{0}"

    @property
    def reads(self) -> list[str]:
        """The columns of earlier stages that the trees read."""
        names = (self.operands[index].name for index in self._model.forest.used_features)
        return [name for name in names if name]

    def test(self, condition: Condition, negated: bool = False) -> str:
        feature, operand = self._model.columns[condition.feature], self.operands[condition.feature]
        value, nullable = operand.value, operand.rough or operand.value
        if condition.present:
            return f"{nullable} IS {'NULL' if negated else 'NOT NULL'}"
        options = [self._within(condition.feature, span) for span in condition.intervals]
        members = [self._category(feature.categories[code]) for code in condition.codes]
        if len(members) == 1:
            options.append(f"{value} = {members[0]}")
        elif members:
            options.append(f"{value} IN ({', '.join(members)})")
        if condition.missing:
            options.append(f"{nullable} IS NULL")
        test = in_groups(options, lambda group: f"({' OR '.join(group)})")
        if not negated:
            return test
        opposite = f"NOT {test if len(options) > 1 else f'({test})'}"
        return opposite if condition.missing else f"({opposite} OR {nullable} IS NULL)"

    def _within(self, index: int, span: Interval) -> str:
        operand = self.operands[index]
        if operand.near_a_cut:
            return " AND ".join(self._rough_comparisons(operand, span))

        def bound(number: float) -> str:
            return self._cut.format(self._bound(self._finite(index, number)), operand.value)

        value = (span.high and operand.under_bound) or operand.value
        return " AND ".join(self._comparisons(span, value, bound))

    def _finite(self, index: int, cut: float) -> float:
        is_derived = index >= len(self._model.features)
        return finite_number(cut, self.dialect) if is_derived else cut

    def _rough_comparisons(self, operand: Operand, span: Interval) -> list[str]:
        """Compare the rough value, and the exact one only if that is near the cut."""
        tests = []
        for sign, bound in ((">", span.low), ("<", span.high)):
            if bound is None:
                continue
            exact = f"{sign}{bound.or_equal} {self._bound(bound.value)}"
            if bound.value == 0 or abs(bound.value) > 10 * _LARGEST_FLOAT32:
                tests.append(f"{operand.rough} {exact}")
                continue
            margin = abs(bound.value) * (_ROUGH_ERROR if sign == "<" else -_ROUGH_ERROR)
            maybe, surely = (
                f"{operand.rough} {sign} {self._bound(float(f'{edge:.6g}'))}"
                for edge in (bound.value + margin, bound.value - margin)
            )
            tests.append(f"{maybe} AND ({surely} OR {operand.near_a_cut} {exact})")
        return tests

    def refusals(self, check: Accepted) -> list[str]:
        """Write the tests that a refused value passes. A range reads its column only once."""
        accepted, operand = accepted_condition(check), self.operands[check.column]
        low, high = accepted.intervals[0] if accepted.intervals else (None, None)
        if low is None or high is None:
            return [self.test(accepted, negated=True)]
        ends = [self._finite(check.column, end.value) for end in (low, high)]
        rough = operand.rough or operand.value
        value = rough if all(map(is_beyond_float32, ends)) else operand.value
        outside = f"{value} NOT BETWEEN {self._bound(ends[0])} AND {self._bound(ends[1])}"
        return [outside] if accepted.missing else [outside, f"{rough} IS NULL"]

    def case(self, arms: Iterable[Arm], value_of: Callable[[int], str]) -> tuple[Lines, int]:
        """Write a tree, and count its WHEN clauses.

        A chain that is too deep to nest joins its parent's, with their tests joined by AND.
        """
        lines, n_tests, deepest = ["CASE"], 0, self.dialect.deepest_case
        unnested: list[str] = []
        for arm in arms:
            indent = INDENT * (2 * min(arm.depth, deepest - 1) + 1)
            tests = unnested + ([self.test(arm.condition, arm.negated)] if arm.condition else [])
            if arm.value_row is None and arm.depth + 1 >= deepest:
                unnested = tests
            elif arm.value_row is None:
                lines += [f"{indent}WHEN {tests[0]} THEN", f"{indent}{INDENT}CASE"]
                n_tests += 1
            elif tests:
                value = value_of(arm.value_row).removesuffix(self.dialect.needless_cast)
                lines.append(f"{indent}WHEN {' AND '.join(tests)} THEN {value}")
                n_tests += 1
                unnested = unnested if arm.condition else unnested[:-1]
            elif arm.is_first:
                return [value_of(arm.value_row)], 0
            else:
                lines += [f"{indent}ELSE {value_of(arm.value_row)}", f"{indent[len(INDENT) :]}END"]
        require_short_column(n_tests, self.dialect)
        return lines, n_tests


def require_short_column(n_tests: int, dialect: Dialect) -> None:
    """Refuse more WHEN clauses than the engine compiles in one expression."""
    most = dialect.most_tests_in_a_column
    require(
        most is None or n_tests <= most,
        f"One expression would hold {n_tests:,} WHEN clauses, and {dialect.title} compiles about "
        f"{most or 0:,}. A whole query ({option('table')}) has one for each tree, and "
        f"{option('max_depth')} makes those smaller. Otherwise use {option('target', 'c')}.",
    )
