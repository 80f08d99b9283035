"""How an engine reads a column whose type is not known until the query runs.

The aim is the value that the engine's usual Python driver returns, since that is what a model is
trained on. In every template, {0} is the column, and a newline marks where a line may break.
"""

from dataclasses import dataclass

# A date, or a date and a time to the microsecond, with no zone. Braces are doubled for `format`.
ISO_DATE = (
    "'^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}"
    "([ T]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{{1,6}}0*)?)?)?$'"
)
NUMERAL = "'^[0-9]+([.][0-9]*)?(E[0-9]+)?$'"  # as any engine prints a number from 0 up
ABOUT_NAN = "NaN is missing."
ABOUT_COLLATION = "Text is compared byte for byte, whatever the column's collation."


@dataclass(frozen=True)
class Reading:
    """Gives a column's value, or NULL where it is missing."""

    value: str
    comment: str = ""
    stray: str | None = None  # holds for text that has no such value, if that raises no error
    rough: str | None = None  # quicker, and NULL in the same rows, but right to only six digits
    near_a_cut: str | None = None  # compares as `value` does, where `rough` cannot settle a test


@dataclass(frozen=True)
class BoundedNumber:
    """A quicker way with a number that must be present, and between {1} and {2}."""

    is_refused: str
    value: str  # need only be right where it is not refused
    is_refused_about_zero: str | None = None  # quicker still, where {1} is minus {2}
    comment: str = ""


@dataclass(frozen=True, kw_only=True)
class Readings:
    number: Reading  # as a double
    cast_is_exact: bool = True  # a plain cast gives the same, but for leaving NaN as it is
    # Where the driver returns a 4-byte float as it is printed: 13.99, and not 13.98999977.
    printed_float: Reading | None = None
    flag: Reading | None = None  # a number or a boolean, where `number` takes no boolean
    boolean: Reading  # a boolean, a number, or the text 'true' or 'false'
    text: Reading  # as something that compares byte for byte
    padded_text: Reading | None = None  # where `text` drops the spaces that pad a CHAR(n)
    date: str  # as seconds since 1970, and NULL for anything but a date with no zone
    is_date_text: str  # holds for a date that is text, and not for one of a type of dates
    is_numeral: str  # holds for a number from 0 up, and for text that spells one
    rough_year: str | None = None  # in place of `rough`, for a column that may be of years
    about_stray: str = ""  # how the test for stray text works, where that is not plain
    trim: str = "TRIM({0})"  # takes off spaces, and no other white space
    bounded_number: BoundedNumber | None = None
    empty_text_is_missing: bool = False


def boolean_through_text(text_type: str, number_type: str, number: str | None = None) -> str:
    """Read a boolean as text, to which every engine casts booleans, numbers and the word 'true'."""
    text = f"CAST({{0}} AS {text_type})"
    return (
        f"CASE lower({text})\n"
        "  WHEN 'true' THEN 1 WHEN 'false' THEN 0 WHEN 'nan' THEN NULL\n"
        f"  ELSE {number or f'CAST({text} AS {number_type})'}\n"
        "END"
    )


def except_boolean_words(stray: str, text_type: str) -> str:
    """Narrow a test for stray text, so that it lets 'true' and 'false' pass."""
    return f"{stray} AND lower(CAST({{0}} AS {text_type})) NOT IN ('true', 'false')"


def bounded_by_cast(number_type: str) -> BoundedNumber:
    """Check the bounds in an engine where NaN is above every number."""
    number = f"CAST({{0}} AS {number_type})"
    return BoundedNumber(
        f"({number} BETWEEN {{1}} AND {{2}}) IS NOT TRUE",
        number,
        f"(abs({number}) <= {{2}}) IS NOT TRUE",
    )
