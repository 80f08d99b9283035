"""BigQuery."""

from treecompile.targets.sql.dialects import literals
from treecompile.targets.sql.dialects.dialect import (
    COMMON_FUNCTIONS,
    Arithmetic,
    Dialect,
    Rows,
    Variables,
    same_names,
)
from treecompile.targets.sql.dialects.readings import (
    ABOUT_COLLATION,
    ABOUT_NAN,
    ISO_DATE,
    NUMERAL,
    Reading,
    Readings,
    boolean_through_text,
)

_BOOLEAN = Reading(
    boolean_through_text("STRING", "FLOAT64"), "This reads a BOOL as well as a number."
)

BIGQUERY = Dialect(
    title="BigQuery",
    quotes="``",
    escapes_names=True,
    bad_name=r'[!"$()*,./;?@\[\\\]^`{}~\x00-\x1f]',
    longest_name=300,
    qualifies_views=True,
    tables_hide_columns=True,
    double=literals.with_exponent,
    text=literals.escaped_text(literals.code_point),
    infinity="CAST('inf' AS FLOAT64)",
    nan="CAST('NaN' AS FLOAT64)",
    number_type="FLOAT64",
    text_type="STRING",
    rows=Rows("UNNEST(ARRAY<STRUCT<{typed_names}>>[\n{rows}\n])", "STRUCT({0})"),
    read=Readings(
        number=Reading("IF(IS_NAN(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))", ABOUT_NAN),
        flag=_BOOLEAN,
        boolean=_BOOLEAN,
        text=Reading("COLLATE(CAST({0} AS STRING), '')", ABOUT_COLLATION),
        # Its cast takes no time that lacks the seconds.
        date="CASE\n"
        f"  WHEN REGEXP_CONTAINS(CAST({{0}} AS STRING), {ISO_DATE})\n"
        "  THEN DATETIME_DIFF(COALESCE(SAFE_CAST({0} AS DATETIME),\n"
        "    SAFE_CAST(CAST({0} AS STRING) || ':00' AS DATETIME)),\n"
        "    '1970-01-01', MICROSECOND) / 1e6\n"
        "END",
        is_date_text="FORMAT('%T', {0}) NOT LIKE 'DATE%'",
        is_numeral=f"REGEXP_CONTAINS(CAST({{0}} AS STRING), {NUMERAL})",
        trim="TRIM(CAST({0} AS STRING), ' ')",
    ),
    arithmetic=Arithmetic(
        functions=COMMON_FUNCTIONS | same_names("trunc log10 tanh") | {"arcsinh": "asinh({0})"},
        nan_to_null="IF(IS_NAN({0}), NULL, {0})",
        overflow_fails=True,
        array_item="[{0}][ORDINAL({1})]",
        integer_type="INT64",
    ),
    has_column_lists=False,
    variables=Variables("unnest"),
    most_columns=10_000,
    most_bytes=1_024_000,
    most_view_bytes=256_000,
)
