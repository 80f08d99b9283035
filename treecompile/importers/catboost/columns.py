"""The model's input columns, each with the tests that trees can make on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count

import numpy as np

from treecompile.errors import require
from treecompile.importers.boosters import check_known
from treecompile.importers.catboost import statistics
from treecompile.importers.catboost.combinations import Combination, read_combination
from treecompile.importers.catboost.hashing import divided, key_factors
from treecompile.ir import limits
from treecompile.ir.arrays import Array, Bools, Ints
from treecompile.ir.storage import Json

_PLACE_FIELDS = "feature_id feature_name feature_index flat_feature_index"


@dataclass
class Column:
    name: str  # empty if it has none
    tests: list[Json]  # each just as a tree's split spells it


@dataclass
class NumberColumn(Column):
    missing_passes: bool = False


@dataclass
class CategoryColumn(Column):
    # For each test, whether unknown categories pass it, and the hashes that do otherwise.
    verdicts: list[tuple[bool, Ints]] = field(default_factory=list)

    seen: set[int] = field(default_factory=set)  # all the hashes that the model holds for it
    is_counted: bool = False  # a statistic has a table for it, with all that training saw

    @cached_property
    def told_apart(self) -> set[int]:
        """The hashes that some test tells from an unknown category."""
        return set(chain.from_iterable(exceptions.tolist() for _, exceptions in self.verdicts))

    def passes(self, hashes: Sequence[int]) -> Bools:
        """Tabulate each test, a row, against each hash and then an unknown one."""
        limits.PAIRINGS.check(len(self.verdicts) * len(hashes))
        table, asked = np.zeros((len(self.verdicts), len(hashes) + 1), bool), np.array(hashes)
        for row, (usual, exceptions) in zip(table, self.verdicts, strict=True):
            row[:-1] = np.isin(asked, exceptions)
            row ^= usual
        return table


@dataclass
class CombinedColumn(Column):
    """A statistic of several columns together. It is named after its type, and is no input."""

    combination: Combination
    keys: Array  # those that training counted
    ranks: Ints  # of the statistic among the borders, for each key and then for any other


@dataclass(frozen=True)
class Columns:
    inputs: list[Column]
    combined: list[CombinedColumn]
    counts_every_category: bool


def refuse_text_features(has_any: object) -> None:
    require(
        not has_any,
        "This CatBoost model computes features from text or embeddings, which trees over raw "
        "columns cannot do. Train it without text_features and embedding_features.",
    )


def read_columns(document: Json) -> Columns:
    """Read the columns and number their tests: borders, then one-hot values, then statistics."""
    info = document["features_info"]
    refuse_text_features(info.keys() & {"text_features", "embedding_features"})
    check_known(info, "float_features categorical_features ctrs cat_features_hash")
    numeric, categorical = info.get("float_features", []), info.get("categorical_features", [])
    for entries in (numeric, categorical):
        indices = [entry["feature_index"] for entry in entries]
        require(indices == list(range(len(entries))), "the features are out of order")
    places = [entry["flat_feature_index"] for entry in (*numeric, *categorical)]
    require(sorted(places) == list(range(len(places))), "the features do not fill their columns")

    numbering = count()
    numbers = [_number_column(entry, numbering) for entry in numeric]
    categories = [_category_column(entry, numbering) for entry in categorical]
    statistics.require_distinct_tables(document)
    columns: list[Column] = [*numbers, *categories]
    inputs = [columns[index] for index in np.argsort(places)]
    is_complete, combined = statistics.counts_every_category(document), []
    for statistic in info.get("ctrs", []):
        combination = read_combination(statistic, places[: len(numbers)], places[len(numbers) :])
        keys, values = statistics.values_by_key(statistic, document["ctr_data"])
        tests = _statistic_tests(statistic, numbering)
        if combination.n_parts > 1:
            combined.append(_combined_column(statistic, combination, tests, keys, values))
        else:
            column = inputs[combination.categories[0]]
            assert isinstance(column, CategoryColumn)
            _add_statistic(column, tests, keys, values)
            column.is_counted = is_complete
    return Columns(inputs, combined, is_complete)


def borders_of(tests: Sequence[Json]) -> Array:
    """Collect the borders. A test passes when the value, as a float32, exceeds its border."""
    with np.errstate(over="ignore"):
        return np.array([float(test["border"]) for test in tests]).astype(np.float32)


def _name(entry: Json) -> str:
    return entry.get("feature_id") or entry.get("feature_name", "")


def _test(numbering: "count[int]", kind: str, **details: object) -> Json:
    return {"split_index": next(numbering), "split_type": kind, **details}


def _number_column(entry: Json, numbering: "count[int]") -> NumberColumn:
    check_known(entry, f"{_PLACE_FIELDS} borders has_nans nan_value_treatment")
    treatment = entry["nan_value_treatment"]
    require(
        treatment in ("AsIs", "AsFalse", "AsTrue"),
        f"The nan_value_treatment {treatment!r} is not supported.",
    )
    tests = [
        _test(numbering, "FloatFeature", float_feature_index=entry["feature_index"], border=border)
        for border in entry["borders"] or []
    ]
    return NumberColumn(_name(entry), tests, bool(entry["has_nans"]) and treatment == "AsTrue")


def _category_column(entry: Json, numbering: "count[int]") -> CategoryColumn:
    check_known(entry, f"{_PLACE_FIELDS} values string_values")
    hashes = entry.get("values") or []
    tests = [
        _test(numbering, "OneHotFeature", cat_feature_index=entry["feature_index"], value=value)
        for value in hashes
    ]
    return CategoryColumn(
        _name(entry), tests, [(False, np.array([value], np.int64)) for value in hashes], set(hashes)
    )


def _statistic_tests(statistic: Json, numbering: "count[int]") -> list[Json]:
    target_class = statistic["target_border_idx"]
    return [
        _test(numbering, "OnlineCtr", ctr_target_border_idx=target_class, border=border)
        for border in statistic["borders"] or []
    ]


def _add_statistic(column: CategoryColumn, tests: list[Json], keys: Array, values: Array) -> None:
    """Turn each test on a statistic of one column into a set of its categories."""
    hashes = divided(keys, key_factors(1)[0]).astype(np.int32).astype(np.int64)
    column.tests += tests
    column.seen.update(hashes.tolist())
    limits.PAIRINGS.check(len(column.tests) * len(hashes))
    for border in borders_of(tests):
        passed = values > border
        column.verdicts.append((bool(passed[-1]), hashes[passed[:-1] != passed[-1]]))


def _combined_column(
    statistic: Json, combination: Combination, tests: list[Json], keys: Array, values: Array
) -> CombinedColumn:
    """Keep of each value only its rank: how many of the borders it exceeds."""
    borders = borders_of(tests)
    require((borders[1:] > borders[:-1]).all(), "the borders of a statistic are out of order")
    ranks = np.where(np.isnan(values), 0, borders.searchsorted(values))
    return CombinedColumn(statistic["ctr_type"], tests, combination, keys, ranks)
