"""The model's input columns, each with the tests that trees can make on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count

import numpy as np

from treecompile.errors import require
from treecompile.importers.boosters import check_known
from treecompile.importers.catboost import statistics
from treecompile.ir import limits
from treecompile.ir.arrays import Array, Bools, Ints
from treecompile.ir.storage import Json

_PLACE_FIELDS = "feature_id feature_name feature_index flat_feature_index"


@dataclass
class Column:
    name: str  # empty if it has none
    tests: list[Json] = field(default_factory=list)  # each just as a tree's split spells it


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


def refuse_text_features(has_any: object) -> None:
    require(
        not has_any,
        "This CatBoost model computes features from text or embeddings, which trees over raw "
        "columns cannot do. Train it without text_features and embedding_features.",
    )


def read_columns(document: Json) -> list[Column]:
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
    by_index = dict(enumerate(categories))
    for statistic in info.get("ctrs", []):
        column = by_index[statistics.column_of(statistic)]
        _add_statistic(column, statistic, document["ctr_data"], numbering)
    columns: list[Column] = [*numbers, *categories]
    return [columns[index] for index in np.argsort(places)]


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


def _add_statistic(
    column: CategoryColumn, statistic: Json, tables: Json, numbering: "count[int]"
) -> None:
    hashes, values = statistics.values_by_hash(statistic, tables)
    target_class = statistic["target_border_idx"]
    tests = [
        _test(numbering, "OnlineCtr", ctr_target_border_idx=target_class, border=border)
        for border in statistic["borders"] or []
    ]
    column.tests += tests
    column.seen.update(hashes.tolist())
    column.is_counted = True
    limits.PAIRINGS.check(len(column.tests) * len(hashes))
    for border in borders_of(tests):
        passed = values > border
        column.verdicts.append((bool(passed[-1]), hashes[passed[:-1] != passed[-1]]))
