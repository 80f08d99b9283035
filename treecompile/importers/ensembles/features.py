"""One list of features for several models that read the same table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treecompile.errors import option, require
from treecompile.ir import Feature, Label
from treecompile.ir.arrays import Floats
from treecompile.ir.date_formats import common_formats
from treecompile.ir.feature import NO_LIMITS
from treecompile.ir.predicting.inputs import known_numbers
from treecompile.ir.program import Value


def merged_feature(name: str, versions: Sequence[Feature]) -> Feature:
    """Make the feature that tells apart all that any version does, and refuses what any refuses."""
    require(
        len({(version.is_text, version.is_date, version.trims) for version in versions}) == 1,
        f"The members of this model read {name!r} as different kinds of value, such as text and "
        f"numbers. Give {option('sample')} some rows in which it is not missing. If they still "
        "differ, give the column one kind before the members see it.",
    )
    sensitive = [version for version in versions if version.dtype_matters]
    require(
        len({version.dtype for version in sensitive}) <= 1,
        f"The members of this model do not agree on the dtype of {name!r}. "
        f"Give it with {option('input_dtype')} or {option('sample')}.",
    )
    nulls = {version.null for version in versions if version.null != "any"}
    require(
        len(nulls) <= 1,
        f"Some members of this model take None for a missing {name!r}, and others NaN. Fit them "
        "all on rows with the same one.",
    )
    # A column that one member reads as a number, and another as categories, is a number.
    plain = [version for version in versions if not version.is_category]
    first, absents = (plain or versions)[0], {version.sparse_absent for version in versions}
    if absents == {"folded", "zero"}:  # an absent entry is then 0 for both
        absents = {"folded"}
    roundings = {version.rounded_arrays for version in versions}
    merged = replace(
        first,
        name=name,
        dtype=(sensitive or [first])[0].dtype,
        dtype_matters=bool(sensitive),
        may_overflow=any(version.may_overflow for version in versions),
        widens_integers=bool(sensitive) and all(v.widens_integers for v in sensitive),
        refuses_missing=any(version.refuses_missing for version in versions),
        limits=(max(v.limits[0] for v in versions), min(v.limits[1] for v in versions)),
        note="; ".join(dict.fromkeys(version.note for version in versions if version.note)),
        rounded_arrays=roundings.pop() if len(roundings) == 1 else "disputed",
        sparse_absent=absents.pop() if len(absents) == 1 else "unknown",
        date_formats=common_formats(version.date_formats for version in versions),
        null=nulls.pop() if nulls else "any",
    )
    if plain:
        return merged
    categories = _merged_categories(versions)
    require(categories, f"The members of this model accept no category of {name!r} in common.")
    return replace(
        merged,
        categories=categories,
        ordered=first.ordered and categories == first.categories,
        refuses_unknown=any(version.refuses_unknown for version in versions),
        may_be_text=any(version.may_be_text for version in versions),
        may_be_numbers=any(version.may_be_numbers for version in versions),
        takes_codes=any(version.takes_codes for version in versions),
    )


def _merged_categories(versions: Sequence[Feature]) -> tuple[Label, ...]:
    every = dict.fromkeys(category for version in versions for category in version.categories)
    strict = [version for version in versions if version.refuses_unknown]
    return tuple(c for c in every if all(c in version.code_of for version in strict))


def own_codes(merged: Feature, own: Feature) -> Floats:
    """List a member's code for each of the merged feature's codes, the unknown one included."""
    known = [own.code_of.get(category, own.unknown_code) for category in merged.categories]
    return np.array([*known, own.unknown_code], np.float64)


def as_own(value: Value, merged: Feature, own: Feature) -> Value:
    """Turn the encoded value of a merged feature into that of a member's own version of it."""
    if not own.is_category or merged.categories == own.categories:
        return value
    if merged.is_category:
        return value.apply("lookup", own_codes(merged, own))
    numbers = known_numbers(own)
    order = np.argsort(numbers)
    place = value.apply("search", numbers[order])
    is_known = place.apply("lookup", numbers[order]) == value
    code = value.builder.add("where", is_known, place.apply("lookup", order), own.unknown_code)
    return value.builder.add("where", value.apply("isnan"), value, code)


def code_column(own: Feature) -> Feature:
    """Describe the derived column that holds a member's codes for a column of numbers."""
    limits = (0.0, own.unknown_code - 1.0) if own.refuses_unknown else NO_LIMITS
    return Feature(f"code of {own.name}", limits=limits)
