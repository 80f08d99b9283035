"""One column: a raw input, or a number that is derived from the inputs."""

import math
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import numpy as np

from treecompile.errors import require
from treecompile.ir.date_formats import DateFormats, common_formats
from treecompile.ir.limits import CATEGORIES

Label: TypeAlias = str | int | float | bool
Kind: TypeAlias = Literal["number", "category", "date"]
# The arrays that a source library rounds to float32: those of integers, or of objects too. With
# "disputed", only some members of an ensemble round integers.
RoundedArrays: TypeAlias = Literal["none", "integers", "integers and objects", "disputed"]
# What an entry that a sparse matrix leaves out is to the source library. With "folded", every split
# already sends 0 where such an entry goes, so the model has no answer for a zero that is stored.
SparseAbsent: TypeAlias = Literal["unknown", "zero", "missing", "folded"]
# What missing is among objects, to a source that treats None and NaN differently.
Null: TypeAlias = Literal["any", "NaN", "None"]

NO_LIMITS = (-math.inf, math.inf)
FINITE = (-sys.float_info.max, sys.float_info.max)  # the limits that refuse only infinity
LARGEST_EXACT_INTEGER = 2**53
_DTYPES = {np.dtype(code).name for code in "?bBhHiIqQefdg"}
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Feature:
    """Splits see a number as itself, and a category as its position in `categories`.

    They see a date as the seconds since 1970-01-01 on a wall clock, with no time zone.
    A value outside `categories` is unknown, and takes the code after the last.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[Label, ...] = ()
    ordered: bool = False
    trims: bool = False  # spaces around a text are no part of it, as in the file it was read from
    may_be_text: bool = False  # its categories may have been text, in which 07 is not 7
    may_be_numbers: bool = False  # it may hold numbers, if its categories are another column's
    dtype: str = "float64"
    dtype_matters: bool = False  # the source's answers change with the dtype of this column
    may_overflow: bool = False  # it computes in the dtype of integers, which is not known
    widens_integers: bool = False  # it computes small integers in their neighbours' float width
    refuses_missing: bool = False
    refuses_unknown: bool = False
    limits: tuple[float, float] = NO_LIMITS  # numbers outside these are refused
    note: str = ""  # what a caller must know, for headers: "12% is the number 12"
    sentinels: tuple[float, ...] = ()  # numbers that every split already treats as missing
    full_percentage: float | None = None  # what 100% was in training: 100 in text, 1 in a workbook
    date_formats: DateFormats = None  # the only text that the source reads as the right date
    # How the source library reads this column from arrays:
    takes_codes: bool = False  # as the positions of categories, even where those are numbers
    rounded_arrays: RoundedArrays = "none"
    sparse_absent: SparseAbsent = "unknown"
    null: Null = "any"

    def __post_init__(self) -> None:
        about = f"feature {self.name!r}"
        flags = (
            self.ordered,
            self.trims,
            self.may_be_text,
            self.may_be_numbers,
            self.dtype_matters,
            self.refuses_missing,
            self.refuses_unknown,
            self.takes_codes,
            self.may_overflow,
            self.widens_integers,
        )
        require(is_text(self.name), f"the name of {about} is not text")
        require(is_text(self.note), f"the note on {about} is not text")
        require(all(isinstance(flag, bool) for flag in flags), f"a flag of {about} is no boolean")
        require(self.dtype in _DTYPES, f"the dtype of {about} is not numeric")
        require(all(map(math.isfinite, self.sentinels)), f"a sentinel of {about} is not finite")
        require(
            self.rounded_arrays in get_args(RoundedArrays)
            and self.sparse_absent in get_args(SparseAbsent)
            and self.null in get_args(Null),
            f"{about} reads arrays in an unknown way",
        )
        check_full_percentage(self.full_percentage, about)
        require(
            self.date_formats is None
            or (self.is_date and self.date_formats == common_formats([self.date_formats])),
            f"{about} has date formats that are unknown, out of order, or not for a date",
        )
        low, high = self.limits
        require(low <= high and low < math.inf and high > -math.inf, f"{about} is empty")
        CATEGORIES.check(len(self.categories), f"The {about}")
        require(
            not self.trims
            or all(isinstance(c, str) and c == c.strip(" ") for c in self.categories or [0]),
            f"{about} cannot ignore spaces",
        )
        require(
            not self.may_be_text or set(map(type, self.categories)) == {int},
            f"{about} has no whole numbers that may be text",
        )
        if self.is_category:
            require(self.categories, f"{about} has no categories")
            require(
                self.limits == NO_LIMITS or (self.limits == FINITE and not self.is_text),
                f"{about} has categories and limits",
            )
            check_labels(self.categories, f"the categories of {about}")
            require(
                self.is_text or all(abs(float(c)) < LARGEST_EXACT_INTEGER for c in self.categories),
                f"{about} has categories of 2**53 or more, which a double cannot tell apart. "
                "Give them as text.",
            )
        else:
            require(self.kind in get_args(Kind), f"{about} is of the unknown kind {self.kind!r}")
            require(not (self.categories or self.refuses_unknown), f"{about} is not a category")
        require(not self.may_be_numbers or self.is_text, f"{about} has no words to doubt")

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    @property
    def is_date(self) -> bool:
        return self.kind == "date"

    @property
    def is_text(self) -> bool:
        return self.is_category and isinstance(self.categories[0], str)

    @property
    def is_boolean(self) -> bool:
        return self.is_category and isinstance(self.categories[0], bool)

    @property
    def words(self) -> tuple[Label, ...]:
        """Its categories, without those that only spell another with white space around it."""
        if not self.trims:
            return self.categories
        return tuple(dict.fromkeys(str(category).strip() for category in self.categories))

    @cached_property
    def has_float32_categories(self) -> bool:
        """Whether its categories are such as 0.10000000149, which a text file spells 0.1."""
        if not self.is_category or self.is_text:
            return False
        doubles = np.array(self.categories, np.float64)
        with np.errstate(over="ignore"):
            singles = doubles.astype(np.float32)
        is_respelled = singles.astype(str).astype(np.float64) != doubles
        return bool((singles == doubles).all() and (is_respelled & (doubles % 1 != 0)).any())

    @cached_property
    def code_of(self) -> dict[Label, int]:
        return {category: code for code, category in enumerate(self.categories)}

    @property
    def unknown_code(self) -> int:
        return len(self.categories)

    @property
    def refuses_any(self) -> bool:
        return self.refuses_missing or self.refuses_unknown or self.limits != NO_LIMITS


def is_text(value: object) -> bool:
    """Half of a surrogate pair, which JSON can spell, cannot be written to any file."""
    return isinstance(value, str) and not _SURROGATE.search(value)


def check_full_percentage(number: float | None, about: str) -> None:
    require(number in (None, 1, 100), f"100% of {about} is not 1 or 100")


def check_labels(labels: tuple[Label, ...], about: str) -> None:
    """Categories and classes are distinct plain values: all text, all booleans or all numbers."""
    types = set(map(type, labels))
    require(
        types <= {str} or types <= {bool} or types <= {int, float},
        f"{about} must be all text, all booleans or all numbers, "
        f"but are {' and '.join(sorted(kind.__name__ for kind in types))}",
    )
    require(
        str not in types or all(map(is_text, labels)),
        f"{about} include text that is not valid Unicode",
    )
    require(len(set(labels)) == len(labels), f"{about} repeat a value")
    require(
        all(math.isfinite(label) for label in labels if isinstance(label, float)),
        f"{about} include an infinity or NaN",
    )
