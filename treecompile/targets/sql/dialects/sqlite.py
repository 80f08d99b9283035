"""SQLite, where a column may hold values of any type."""

import sys

from treecompile.targets.sql.dialects import literals
from treecompile.targets.sql.dialects.dialect import (
    COMMON_FUNCTIONS,
    Arithmetic,
    Dialect,
    Rows,
    same_names,
)
from treecompile.targets.sql.dialects.readings import (
    ABOUT_COLLATION,
    BoundedNumber,
    Reading,
    Readings,
    boolean_through_text,
    except_boolean_words,
)

_NUMBER = "CASE WHEN {0} <> '' THEN CAST({0} AS DOUBLE) END"
# A unary plus stops conversions. All text then sorts above all numbers.
_STRAY = "+{0} > '' AND {0} <> CAST({0} AS NUMERIC)"

SQLITE = Dialect(
    title="SQLite",
    quotes="``",
    longest_name=sys.maxsize,
    double=literals.sqlite_double,
    text=literals.joined_text("char"),
    true="1",
    false="0",
    infinity="1e999",
    text_type="TEXT",
    rows=Rows("(VALUES\n{rows}\n)"),
    read=Readings(
        number=Reading(_NUMBER, "A number may be stored as text, and '' is then missing.", _STRAY),
        boolean=Reading(
            "CASE WHEN +{0} < '' THEN CAST({0} AS DOUBLE) ELSE "
            f"{boolean_through_text('TEXT', 'DOUBLE', _NUMBER)} END",
            "A boolean may be stored as a number, which sorts below '', or as text.",
            except_boolean_words(_STRAY, "TEXT"),
        ),
        text=Reading("CAST({0} AS TEXT) COLLATE BINARY", ABOUT_COLLATION),
        # Its date functions keep only milliseconds, and take 30 February for a day in March.
        date="CASE\n"
        "  WHEN date(substr({0}, 1, 19), '+0 days') = substr({0}, 1, 10)\n"
        "    AND substr({0}, 12) NOT GLOB '*[^0-9:.]*'\n"
        "  THEN (strftime('%s', substr({0}, 1, 19)) * 1e6\n"
        "    + round(('0' || substr({0}, 20, 7)) * 1e6)) / 1e6\n"
        "END",
        is_date_text="{0} <> ''",
        is_numeral="{0} GLOB '[0-9]*' AND {0} NOT GLOB '*[^0-9.]*'",
        bounded_number=BoundedNumber(
            "{0} IS NULL OR +{0} NOT BETWEEN {1} AND {2} AND "
            "({0} <> CAST({0} AS NUMERIC) OR CAST({0} AS DOUBLE) NOT BETWEEN {1} AND {2})",
            "+CAST({0} AS DOUBLE)",
            comment="A number may be stored as text. The plus spares each test a conversion.",
        ),
        about_stray="With the plus, nothing is converted, and only text is above ''.",
        empty_text_is_missing=True,  # `.import` stores every gap so
    ),
    arithmetic=Arithmetic(
        functions=COMMON_FUNCTIONS
        | same_names("trunc tanh")
        | {"fmod": "mod({0}, {1})", "arcsinh": "asinh({0})"},
        greatest="max",
        least="min",
        negates_zero=False,
        stores_negative_zero=False,
    ),
    guard="sqlite_version() IS NOT NULL",
    barrier="LIMIT -1 OFFSET 0",
    create_view="DROP VIEW IF EXISTS {0};\nCREATE VIEW {0} AS",
    describe="SELECT name, type FROM pragma_table_xinfo({name_text}, {schema_text})",
    unpooled_cut="coalesce({0}, {1})",
    walks_row_by_row=True,
    most_columns=2000,
)
