"""DuckDB."""

import sys

from treecompile.targets.sql.dialects import literals
from treecompile.targets.sql.dialects.dialect import (
    COMMON_FUNCTIONS,
    Arithmetic,
    Dialect,
    MergedZeros,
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
    bounded_by_cast,
)

DUCKDB = Dialect(
    title="DuckDB",
    longest_name=sys.maxsize,
    double=literals.with_exponent,
    text=literals.joined_text("chr"),
    infinity="'Infinity'::DOUBLE",
    nan="'NaN'::DOUBLE",
    text_type="TEXT",
    read=Readings(
        number=Reading("NULLIF(CAST({0} AS DOUBLE), 'NaN')", ABOUT_NAN),
        boolean=Reading(
            "CASE WHEN typeof({0}) = 'BOOLEAN' THEN CAST({0} AS DOUBLE) ELSE "
            f"{boolean_through_text('TEXT', 'DOUBLE')} END"
        ),
        text=Reading('CAST({0} AS TEXT) COLLATE "C"', ABOUT_COLLATION),
        date="CASE\n"
        "  WHEN typeof({0}) IN ('DATE', 'TIMESTAMP')\n"
        f"    OR regexp_matches(CAST({{0}} AS TEXT), {ISO_DATE})\n"
        "  THEN epoch_us(TRY_CAST({0} AS TIMESTAMP)) / 1e6\n"
        "END",
        is_date_text="NOT regexp_matches(typeof({0}), '^(DATE|TIMESTAMP)')",
        is_numeral=f"regexp_matches(CAST({{0}} AS TEXT), {NUMERAL})",
        trim="TRIM(CAST({0} AS TEXT), ' ')",
        bounded_number=bounded_by_cast("DOUBLE"),
    ),
    arithmetic=Arithmetic(
        functions=COMMON_FUNCTIONS
        | same_names("trunc log2 log10 tanh cbrt")
        | {
            "fmod": "({0} % {1})",
            "float32": "CAST(CAST({0} AS FLOAT) AS DOUBLE)",
            "arcsinh": "asinh({0})",
        },
        nan_to_null="NULLIF({0}, 'NaN')",
        divides_by_zero=False,  # before 1.1, and with ieee_floating_point_ops off, it gives NULL
        array_item="[{0}][{1}]",
    ),
    merged_zeros=MergedZeros(
        row_by_row="random() >= 0",
        is_unavoidable="version() LIKE 'v1.%'",
        is_negative="CAST(TRY_CAST({0} AS DOUBLE) AS TEXT) = '-0.0'",
    ),
    subqueries_reorder_rows=True,
    column_per_tree=True,
    most_columns=4000,
)
