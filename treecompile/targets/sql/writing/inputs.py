"""Reading the user's columns, whatever their types, with only the care that this model needs."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from treecompile.ir import Feature, Model
from treecompile.ir.arrays import Floats
from treecompile.ir.cell_words import TRUTH_PAIRS, folded, spells_a_number
from treecompile.ir.predicting.inputs import known_numbers, unpadded_codes
from treecompile.lowering.conditions import bounded_side_is_right
from treecompile.lowering.inputs import Accepted, InputPlan
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.dialects.readings import BoundedNumber, Reading
from treecompile.targets.sql.writing.lines import Lines, refusing
from treecompile.targets.sql.writing.trees import Operand, Trees, category, is_beyond_float32

_WHOLE_NUMBER = re.compile("-?[0-9]+")
_BOOLEANS_AS_TEXT = ("true", "false", "1", "0")
_TRUTH_PAIRS = [*TRUTH_PAIRS, {"y", "n"}, {"t", "f"}]
_MOST_BOOLEAN_CUTS = 3  # libraries cut at 0, at a half or at 1, and an ensemble may do all three
_BOOLEAN_CUTS = (-1.0, 3.0)  # XGBoost sets missing apart with a cut a little beyond the values
_AS_GOOD_AS_INFINITE = 1e300  # LightGBM does so with this one
_COARSEST_STEP = 3e-5  # between the doubles that count seconds, up to the year 9999

_ABOUT_FAR_DATES = (
    "Far from 1970, 23:59:59.999999 is moved back so as not to round into the next day."
)
_ABOUT_DATES = "A date is read as its seconds since 1970."
_ABOUT_EMPTY_TEXT = "Among text, '' is missing too."
_ABOUT_NEAR_CUTS = "Near a cut, a number is read as CONCAT prints it, which is what drivers return."
_ABOUT_STRAY_TEXT = "Other text where a number belongs gets no answer."
_ABOUT_STRAY_DATES = "Anything but a date or time with no zone gets no answer."
_ABOUT_DATE_FORMS = "The pipeline would misread a date in any other form of text."
_ABOUT_REFUSALS = "The model refuses these values."
_ABOUT_PADDING = "If the model was trained on text, 07 is not its category 7."
_ABOUT_DOUBT = "A number here shows that the categories were placed on the wrong column."
_ABOUT_RETYPING = "These come from a column of numbers or booleans, and have lost their spelling."
_YEARS = 1900, 2156  # just around those that a column of the type YEAR can hold


@dataclass(frozen=True)
class Input:
    """How one feature is read from its column."""

    column: str  # as SQL writes it
    reading: Reading
    bounded: BoundedNumber | None  # a quicker check of its limits, if one fits
    operand: Operand  # for the tests that read the column itself

    @property
    def lines(self) -> Lines:
        return [line.format(self.column) for line in self.reading.value.split("\n")]


class Inputs:
    """The features that a model reads, by their positions, and the tests that refuse a row."""

    def __init__(self, model: Model, dialect: Dialect) -> None:
        self._model = model
        self._dialect = dialect
        self.plan = InputPlan.of(model)
        n_features, forest = len(model.features), model.forest
        derived = [column - n_features for column in self.plan.derived]
        self.behind_derived = model.derived.features_behind(derived)
        in_leaves = [] if forest.linear is None else forest.linear.features.items.tolist()
        self._computed_with = {*self.behind_derived, *in_leaves}
        self._cuts = _cuts_by_column(model)
        splits = forest.splits
        is_apart = forest.missing_right[splits] == bounded_side_is_right(forest, splits)
        self._missing_is_not_unknown = set(forest.feature[splits[is_apart]].tolist())
        self.by_feature = {index: self._input(index) for index in self.plan.features}

    def _input(self, index: int) -> Input:
        feature, read = self._model.features[index], self._dialect.read
        column, reading = self._dialect.name(feature.name), self._reading(index)
        is_number = reading in (read.number, read.printed_float)
        is_bounded = feature.refuses_missing and all(map(math.isfinite, feature.limits))
        is_bounded &= not feature.is_category
        is_rough_enough = reading == read.number or all(map(is_beyond_float32, feature.limits))
        bounded = read.bounded_number if is_number and is_bounded and is_rough_enough else None
        under_bound = None
        if reading == read.number and bounded and index not in self._computed_with:
            reading = Reading(bounded.value, bounded.comment)
        elif reading == read.number and read.cast_is_exact:
            under_bound = f"CAST({column} AS {self._dialect.number_type})"
        rough = reading.rough and reading.rough.format(column)
        if rough and read.rough_year and _may_be_years(self._cuts[index]):
            rough = read.rough_year.format(column)
        near_a_cut = reading.near_a_cut and reading.near_a_cut.format(column)
        value = _one_line(reading.value).format(column)
        return Input(column, reading, bounded, Operand(value, None, under_bound, rough, near_a_cut))

    def _reading(self, index: int) -> Reading:
        feature, read = self._model.features[index], self._dialect.read
        if feature.is_text:
            return self._text_reading(index)
        if feature.is_date:
            return self._date_reading(index)
        if feature.is_boolean or feature.dtype == "bool":
            return read.boolean
        if read.flag and _may_be_boolean(feature, self._cuts[index]):
            return read.flag
        if read.printed_float and (
            index in self._computed_with or _tells_printed_floats_apart(feature, self._cuts[index])
        ):
            return read.printed_float
        return read.number

    def _date_reading(self, index: int) -> Reading:
        dialect = self._dialect
        if index not in self._computed_with:
            return Reading(dialect.read.date, _ABOUT_DATES)
        text, step = f"CAST({{0}} AS {dialect.text_type})", dialect.number(_COARSEST_STEP)
        is_late = f"{text} LIKE '%.9999%' AND {text} NOT BETWEEN '1698' AND '2242'"
        value = f"{dialect.read.date} - CASE WHEN {is_late} THEN {step} ELSE 0 END"
        return Reading(
            value, f"{_ABOUT_DATES}\n{_ABOUT_FAR_DATES}", rough=_one_line(dialect.read.date)
        )

    def _text_reading(self, index: int) -> Reading:
        feature, read = self._model.features[index], self._dialect.read
        reading = read.text
        if read.padded_text and knows_padded_text(feature):
            reading = read.padded_text
        value = reading.value.replace("{0}", read.trim) if feature.trims else reading.value
        missing_matters = (
            index in self._missing_is_not_unknown
            or index in self._computed_with
            or feature.refuses_missing != feature.refuses_unknown
        )
        if read.empty_text_is_missing and missing_matters and "" not in feature.code_of:
            return Reading(f"NULLIF({value}, '')", f"{reading.comment}\n{_ABOUT_EMPTY_TEXT}")
        return replace(reading, value=value)

    @property
    def operands(self) -> dict[int, Operand]:
        """The way to test each feature straight from its column."""
        return {index: each.operand for index, each in self.by_feature.items()}

    def comments(self, operands: Mapping[int, Operand]) -> list[str]:
        """Collect the comments on the readings that stand inside tests, which have no room."""
        comments = [
            _ABOUT_NEAR_CUTS if each.operand.near_a_cut else each.reading.comment
            for index, each in self.by_feature.items()
            if operands[index].name is None
        ]
        return list(dict.fromkeys(line for each in comments for line in each.splitlines()))

    def refusals(self) -> Lines:
        """Write the arms of a CASE that leave a row without an answer."""
        trees = Trees(self._model, self._dialect, self.operands)
        checks = {check.column: check for check in self.plan.checks}
        by_reason: dict[str, list[str]] = {}
        for index in self.by_feature:
            for reason, test in self._refusals(index, checks.get(index), trees):
                by_reason.setdefault(reason, []).append(test)
        return [line for reason, tests in by_reason.items() for line in refusing(tests, reason)]

    def _refusals(
        self, index: int, check: Accepted | None, trees: Trees
    ) -> Iterator[tuple[str, str]]:
        feature, own, dialect = self._model.features[index], self.by_feature[index], self._dialect
        if own.bounded:
            low, high = feature.limits
            test = (low == -high and own.bounded.is_refused_about_zero) or own.bounded.is_refused
            yield _ABOUT_REFUSALS, test.format(own.column, dialect.bound(low), dialect.bound(high))
            return
        if own.reading.stray:
            yield (
                f"{_ABOUT_STRAY_TEXT}\n{dialect.read.about_stray}",
                own.reading.stray.format(own.column),
            )
        if feature.is_date:
            present = "<> ''" if dialect.read.empty_text_is_missing else "IS NOT NULL"
            seconds = own.operand.rough or own.operand.value
            yield _ABOUT_STRAY_DATES, f"{own.column} {present} AND {seconds} IS NULL"
        if feature.date_formats is not None:
            yield _ABOUT_DATE_FORMS, _is_misread(feature.date_formats, dialect).format(own.column)
        for test in trees.refusals(check) if check else ():
            yield _ABOUT_REFUSALS, test
        for start, numbers in _padded_categories(feature).items():
            listed = ", ".join(category(number, dialect) for number in numbers)
            is_padded = f"CAST({own.column} AS {dialect.text_type}) LIKE '{start}%'"
            yield _ABOUT_PADDING, f"{is_padded} AND {own.operand.value} IN ({listed})"
        if feature.is_text and not feature.refuses_unknown:
            if texts := _retyped_categories(feature):
                listed = ", ".join(category(text, dialect) for text in texts)
                yield _ABOUT_RETYPING, f"{own.operand.value} IN ({listed})"
            if _is_coded_by_numbers(feature):
                yield _ABOUT_RETYPING, f"CAST({own.column} AS {dialect.text_type}) LIKE '%.%'"
            if feature.may_be_numbers:
                yield _ABOUT_DOUBT, _is_unseen_number(feature, own, dialect)


def _may_be_years(cuts: Floats) -> bool:
    return bool(((cuts >= _YEARS[0]) & (cuts <= _YEARS[1])).any())


def _is_unseen_number(feature: Feature, own: Input, dialect: Dialect) -> str:
    """Write the test for a number or a boolean that is none of a text feature's categories."""
    text = f"CAST({own.column} AS {dialect.text_type})"
    test = f"{dialect.read.is_numeral.format(own.column)} OR lower({text}) IN ('true', 'false')"
    known = [category(each, dialect) for each in feature.categories if spells_a_number(str(each))]
    return f"({test}) AND {own.operand.value} NOT IN ({', '.join(known)})" if known else test


def _is_misread(formats: tuple[str, ...], dialect: Dialect) -> str:
    """Write the test for a date that is text in none of the formats."""
    read = dialect.read
    text = read.padded_text.value if read.padded_text else f"CAST({{0}} AS {dialect.text_type})"
    patterns = [re.sub("%[mdHMS]", "__", each.replace("%Y", "____")) for each in formats]
    tests = [f"{text} NOT LIKE '{pattern.replace('%f', '%')}'" for pattern in patterns]
    return " AND ".join([read.is_date_text, *(tests or ["{0} IS NOT NULL"])])


def knows_padded_text(feature: Feature) -> bool:
    return any(str(text).endswith(" ") for text in feature.categories)


def _one_line(template: str) -> str:
    return " ".join(line.strip() for line in template.split("\n"))


def _cuts_by_column(model: Model) -> list[Floats]:
    """Collect the distinct cuts on each column."""
    forest = model.forest
    columns = forest.feature[forest.cuts.owners]
    order = np.argsort(columns, kind="stable")
    edges = np.searchsorted(columns[order], np.arange(1, len(model.columns)))
    return [np.unique(cuts) for cuts in np.split(forest.cuts.items[order], edges)]


def _may_be_boolean(feature: Feature, cuts: Floats) -> bool:
    """Tell whether the feature may have been trained on booleans, which libraries take as 0 and 1.

    The reading that this chooses is right for any number too. It is only slower.
    """
    if feature.is_category:
        return set(feature.categories) <= {0, 1}
    cuts = cuts[np.abs(cuts) < _AS_GOOD_AS_INFINITE]
    n_between = np.count_nonzero((cuts >= -1e-30) & (cuts < 1))
    is_near = (cuts >= _BOOLEAN_CUTS[0]) & (cuts <= _BOOLEAN_CUTS[1])
    return bool(
        is_near.all() and 0 < n_between <= _MOST_BOOLEAN_CUTS and len(cuts) <= n_between + 2
    )


def _tells_printed_floats_apart(feature: Feature, cuts: Floats) -> bool:
    """Tell whether some 4-byte float lies on one side of a cut, and its printed form on the other.

    The printed form rounds back to the float. So a cut is safe if it lies where one float ends and
    the next begins, as those of scikit-learn and XGBoost do, or beside one that prints exactly.
    """
    with np.errstate(over="ignore", under="ignore"):
        if feature.is_category:
            cuts = np.append(known_numbers(feature), np.nextafter(known_numbers(feature), -np.inf))
        low, high = feature.limits
        cuts = np.append(cuts, [np.nextafter(low, -np.inf), high])
        nearest = cuts.astype(np.float32)
        is_between_floats = nearest != np.nextafter(cuts, np.inf).astype(np.float32)
    return any(float(f"{each:.6g}") != each for each in nearest[~is_between_floats].tolist())


def _padded_categories(feature: Feature) -> dict[str, list[int]]:
    """Group the categories that may be text by how each starts when it has a leading zero."""
    by_start: dict[str, list[int]] = {}
    for number in map(int, feature.categories if feature.may_be_text else ()):
        by_start.setdefault("0" if number > 0 else "-0" if number < 0 else "00", []).append(number)
    return by_start


def _retyped_categories(feature: Feature) -> list[str]:
    """List what the categories become in a column of another type: 2134 for 02134, true for yes."""
    texts = {folded(str(text)) for text in feature.categories}
    is_truth = any(texts <= pair for pair in _TRUTH_PAIRS)
    booleans = [text for text in _BOOLEANS_AS_TEXT if is_truth and text not in feature.code_of]
    return [*unpadded_codes(feature), *booleans]


def _is_coded_by_numbers(feature: Feature) -> bool:
    """Tell whether the categories are whole numbers, but for perhaps a word that means missing."""
    others = [text for text in map(str, feature.categories) if not _WHOLE_NUMBER.fullmatch(text)]
    return len(others) < min(2, len(feature.categories)) and "." not in "".join(others)
