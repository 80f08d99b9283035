"""The facts that can differ between engines, and the spelling of names that follows from them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from treecompile.errors import require

_PLAIN_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True)
class Rows:
    """How to write a table as literals, with columns named column1, column2 and so on."""

    table: str = "(VALUES\n{rows}\n) AS cells ({names})"
    row: str = "({0})"
    separator: str = ",\n"


@dataclass(frozen=True)
class BoundedNumber:
    """A quicker way with a number that must be present, and between {1} and {2}."""

    is_refused: str
    read: str  # need only be right where it is not refused
    is_refused_about_zero: str | None = None  # quicker still, where {1} is minus {2}


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """In the templates here, {0} stands for a column or a value."""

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

    # Literals
    double: Callable[[float], str]  # reads back bit for bit
    needless_cast: str = ""  # ends a `double`, and can go where another gives it its type
    text: Callable[[str], str]
    category: str = "{0}"  # a text literal, made comparable with `read_text`
    true: str = "TRUE"
    false: str = "FALSE"
    infinity: str | None
    nan: str | None = None
    smallest_double: float = 0.0
    rows: Rows = Rows()

    # Reading columns
    number_type: str = "DOUBLE"
    text_type: str
    read_number: str  # as a double, and NULL if it is missing
    read_boolean: str | None = None  # where `read_number` does not take a boolean
    read_text: str  # as something that compares byte for byte
    trim: str = "TRIM({0})"  # takes off spaces, and no other white space
    not_a_number: str | None = None  # where reading other text as a number raises no error
    bounded_number: BoundedNumber | None = None

    # Arithmetic
    greatest: str = "greatest"
    least: str = "least"
    log: str = "ln"
    exp_can_fail: bool = False  # out of range, it raises an error
    underflow_fails: bool = False  # and so does a product that rounds to zero
    array_item: str | None = None  # of the values {0}, the one at {1}, counting from 1

    # The shape of a query
    guard: str = ""  # a condition that holds here, and that every other engine rejects
    fence: str = ""  # ends a stage, so that its columns are not computed again for each use
    running_sum: str = "{0}"  # reads the last stage's sum without the two being merged
    tree_column: str = "{0}"  # and a tree's column
    has_column_lists: bool = True  # WITH inputs (a, b) AS
    stages_in_expressions: bool = False  # a WITH inside an expression can read the outer row
    views_use_lateral: bool = False  # so that a filter on a view passes the fence to its table
    column_per_tree: bool = False  # faster to plan and run than one long sum
    unpooled_cut: str = "{0}"  # kept from a pool of constants that takes quadratic time to fill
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

    def stored_name(self, name: str) -> str:
        """A plain name is folded as if it were typed, unless it comes in double quotes."""
        if name[:1] == name[-1:] == '"' and _PLAIN_NAME.fullmatch(name[1:-1]):
            return name[1:-1]
        return self.fold(name) if _PLAIN_NAME.fullmatch(name) else name

    def name_key(self, name: str) -> bytes:
        """Equal for the names that the engine takes for the same column."""
        stored = self.stored_name(name).encode(errors="surrogatepass")
        return stored if self.tells_case_apart else stored.lower()

    def can_name(self, name: str) -> bool:
        return (
            0 < len(self.name_key(name)) <= self.longest_name
            and not re.search("[\0\r]", name)
            and not (self.bad_name and re.search(self.bad_name, name))
        )

    def name(self, name: str) -> str:
        require(
            self.can_name(name),
            f"{name!r} cannot be the name of a column or table in {self.title}. "
            "Rename it, or map a feature to its column with --column FEATURE=COLUMN.",
        )
        opening, closing = tuple(self.quotes)
        stored = self.stored_name(name)
        if self.escapes_names:
            return opening + stored.replace("\\", "\\\\").replace(closing, f"\\{closing}") + closing
        return opening + stored.replace(closing, closing * 2) + closing

    def table(self, name: str) -> str:
        return ".".join(map(self.name, name.split(".")))
