"""The facts that can differ between engines, and the spelling of names that follows from them."""

import math
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from treecompile.errors import TreecompileError, option, require
from treecompile.ir import Label
from treecompile.targets.sql.dialects.readings import Readings

_PLAIN_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*")

# The functions that nearly every engine spells alike, by the name of their operator.
COMMON_FUNCTIONS = {
    "absolute": "abs({0})",
    "log": "ln({0})",
    "arctan": "atan({0})",
    "power": "power({0}, {1})",
    **{name: f"{name}({{0}})" for name in ("sqrt", "floor", "ceil", "exp", "sin", "cos", "tan")},
}


def same_names(names: str) -> dict[str, str]:
    """Spell functions of one number that the engine calls what numpy calls them."""
    return {name: f"{name}({{0}})" for name in names.split()}


@dataclass(frozen=True)
class Rows:
    """How to write a table as literals, with columns named column1, column2 and so on."""

    table: str = "(VALUES\n{rows}\n) AS cells ({names})"
    row: str = "({0})"
    separator: str = ",\n"


@dataclass(frozen=True, kw_only=True)
class Arithmetic:
    """Where an engine's doubles differ from numpy's."""

    # Only those that are as accurate as numpy's. The others are built from these.
    functions: Mapping[str, str]
    greatest: str = "greatest"
    least: str = "least"
    sign_of_zero: str = "sign(atan2({0}, -1))"  # 1 or -1, for any other number too
    nan_to_null: str | None = None  # None where there is no NaN
    divides_by_zero: bool = False  # giving an infinity or NaN, and not NULL or an error
    overflow_fails: bool = False
    underflow_fails: bool = False
    negates_zero: bool = True  # `-x` and `abs(x)` set the sign of a zero
    stores_negative_zero: bool = True
    stages_keep_negative_zero: bool = True
    array_item: str | None = None  # of the values {0}, the one at {1}, counting from 1
    integer_type: str = "INTEGER"


@dataclass(frozen=True)
class Variables:
    """How an expression names the values that it reads again, where WITH cannot see the row."""

    # A macro of variables.sql.j2.
    style: Literal["json_table", "apply", "unnest", "array_map", "struct", "chain", "object"]
    # To the variable {name} of the stage {stage}, or at {place} in the {array} of all, from 1.
    reference: str = "{name}"
    most_stages: int | None = None  # where that is less than in a query
    holds_all_numbers: bool = False  # reading one takes too much text to repeat in each test


@dataclass(frozen=True)
class MergedZeros:
    """The conditions for an engine whose subqueries take 0 and -0.0 for the same row."""

    row_by_row: str  # in the subquery, it stops that
    is_unavoidable: str  # it holds in the versions that merge them even so
    is_negative: str  # the column {0} holds -0.0


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """All that is known of one engine. In the templates, {0} stands for a column or a value."""

    title: str
    notes: tuple[str, ...] = ()  # for the header

    # Names
    quotes: str = '""'  # a pair that makes an unknown name an error
    escapes_names: bool = False  # with backslashes, where others double the quote
    fold: Callable[[str], str] = str  # what becomes of a plain name that is typed without quotes
    bad_name: str = ""  # a pattern that no column's name may contain
    longest_name: int = 255  # in bytes
    tells_case_apart: bool = False
    qualifies_views: bool = False  # a view and its table must both name their schema
    tables_hide_columns: bool = False  # a name that both have means the table's whole row

    # Literals and types
    double: Callable[[float], str]  # reads back bit for bit
    needless_cast: str = ""  # ends a `double`, and can go where another gives it its type
    text: Callable[[str], str]
    category: str = "{0}"  # a text literal, made comparable with a column that is read as text
    true: str = "TRUE"
    false: str = "FALSE"
    infinity: str | None
    nan: str | None = None
    smallest_double: float = 0.0
    number_type: str = "DOUBLE"
    text_type: str
    rows: Rows = Rows()

    read: Readings
    arithmetic: Arithmetic

    # The shape of a query
    guard: str = ""  # a condition that holds here, and that every other engine rejects
    merged_zeros: MergedZeros | None = None
    subqueries_reorder_rows: bool = False
    barrier: str = ""  # ends a stage, so that its columns are not computed again for each use
    running_sum: str = "{0}"  # reads the last stage's sum without the two being merged
    tree_column: str = "{0}"  # and a tree's column
    has_column_lists: bool = True  # WITH inputs (a, b) AS
    variables: Variables | None = None  # None where a WITH in an expression can read the row
    views_use_lateral: bool = False  # so that a filter on a view passes the barrier to its table
    create_view: str = "CREATE OR REPLACE VIEW {0} AS"
    views_keep_their_columns: bool = False  # one that replaces another may only add columns
    describe: str = "DESCRIBE {table}"  # gives the name and the type of each column
    column_per_tree: bool = False  # faster to plan and run than one long sum
    unpooled_cut: str | None = None  # kept from a pool of constants that is slow to fill
    walks_row_by_row: bool = False  # through an interpreter, and not a column at a time

    # Limits
    deepest_case: int = 7  # SQLite 3.45 parses about 11 in a subquery, and users add their own
    longest_sum: int = 200
    most_tests: int = 150_000  # engines take minutes to plan more
    most_tests_in_a_column: int | None = None
    most_columns: int
    most_stages: int | None = None
    most_bytes: int | None = None
    most_view_bytes: int | None = None  # where that is less

    def number(self, value: float) -> str:
        """Write any double. NaN is NULL, and the largest stands for an infinity that is lacking."""
        if math.isnan(value):
            return f"CAST(NULL AS {self.number_type})"
        if math.isinf(value):
            infinity = self.infinity or self.double(sys.float_info.max)
            return infinity if value > 0 else f"-{infinity}"
        if 0 < abs(value) < self.smallest_double:
            raise TreecompileError(
                f"This model holds the number {value!r}, and {self.title} reads any under "
                f"{self.smallest_double:.3g} as 0. Use {option('target', 'python')} or "
                f"{option('target', 'c')}."
            )
        return self.double(value)

    def bound(self, value: float) -> str:
        """Write a double that takes its type from the one that it is compared with."""
        text = self.number(value)
        return text if value == -math.inf else text.removesuffix(self.needless_cast)

    def label(self, label: Label) -> str:
        if isinstance(label, bool):
            return self.true if label else self.false
        if isinstance(label, str):
            return self.text(label)
        return self.number(label) if isinstance(label, float) else str(label)

    def stored_name(self, name: str) -> str:
        """Fold a plain name as if it were typed, unless it comes in double quotes."""
        if name[:1] == name[-1:] == '"' and _PLAIN_NAME.fullmatch(name[1:-1]):
            return name[1:-1]
        return self.fold(name) if _PLAIN_NAME.fullmatch(name) else name

    def exactly(self, name: str) -> str:
        """Put a plain name in double quotes, if the engine would otherwise change its case."""
        return f'"{name}"' if _PLAIN_NAME.fullmatch(name) and self.fold(name) != name else name

    def name_key(self, name: str) -> bytes:
        """Give a key that is equal for the names that the engine takes for the same column."""
        stored = self.stored_name(name).encode(errors="surrogatepass")
        return stored if self.tells_case_apart else stored.lower()

    def can_name(self, name: str) -> bool:
        return (
            0 < len(self.name_key(name)) <= self.longest_name
            and not re.search("[\0\r]", name)
            and not (self.bad_name and re.search(self.bad_name, name))
        )

    def name(self, name: str) -> str:
        """Quote the name of a column."""
        require(
            self.can_name(name),
            f"{name!r} cannot be the name of a column or table in {self.title}. "
            f"Rename it, or map a feature to its column with {option('columns')}.",
        )
        opening, closing = tuple(self.quotes)
        stored = self.stored_name(name)
        if self.escapes_names:
            return opening + stored.replace("\\", "\\\\").replace(closing, f"\\{closing}") + closing
        return opening + stored.replace(closing, closing * 2) + closing

    def table(self, name: str) -> str:
        """Quote each part of the name of a table."""
        return ".".join(map(self.name, name.split(".")))
