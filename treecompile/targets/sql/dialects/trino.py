"""Trino, which compiles each column of a query to one Java method."""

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
    ISO_DATE,
    NUMERAL,
    Reading,
    Readings,
    boolean_through_text,
)

_TEXT = "CAST({0} AS VARCHAR)"
_NUMBER = "IF(is_nan(CAST({0} AS DOUBLE)), NULL, CAST({0} AS DOUBLE))"

TRINO = Dialect(
    title="Trino",
    double=literals.with_exponent,
    text=literals.joined_text("chr"),
    infinity="infinity()",
    nan="nan()",
    text_type="VARCHAR",
    # Without a filter that it cannot fold, it plans the whole model again for each row.
    rows=Rows(f"{Rows().table}\nWHERE rand() >= 0"),
    read=Readings(
        # A cast to VARCHAR would keep only seven digits of a REAL.
        number=Reading(
            "IF(regexp_like(typeof({0}), '^(real|decimal)') AND NOT is_nan(CAST({0} AS DOUBLE)),\n"
            "  CAST(format('%s', {0}) AS DOUBLE),\n"
            f"  {_NUMBER})",
            "A REAL or DECIMAL is read as it is printed, as drivers do: 13.99, not 13.98999977.",
            rough=_NUMBER,
        ),
        cast_is_exact=False,
        boolean=Reading(boolean_through_text("VARCHAR", "DOUBLE")),
        text=Reading(_TEXT),
        # Its date functions keep only milliseconds.
        date="CASE\n"
        f"  WHEN regexp_like({_TEXT}, {ISO_DATE})\n"
        "  THEN (date_diff('second', TIMESTAMP '1970-01-01',\n"
        f"      TRY_CAST(replace(substr({_TEXT}, 1, 19), 'T', ' ') AS TIMESTAMP)) * 1e6\n"
        f"    + round(CAST('0' || substr({_TEXT}, 20) AS DOUBLE) * 1e6)) / 1e6\n"
        "END",
        is_date_text="NOT regexp_like(typeof({0}), '^(date|timestamp)')",
        is_numeral=f"regexp_like({_TEXT}, {NUMERAL})",
        trim="TRIM(BOTH ' ' FROM CAST({0} AS VARCHAR))",
    ),
    arithmetic=Arithmetic(
        functions=COMMON_FUNCTIONS
        | same_names("log10 tanh cbrt")
        | {"fmod": "mod({0}, {1})", "float32": "CAST(CAST({0} AS REAL) AS DOUBLE)"},
        nan_to_null="IF(is_nan({0}), NULL, {0})",
        divides_by_zero=True,
    ),
    # It inlines a column that is read once.
    running_sum="greatest({0}, {0})",
    tree_column="greatest({0}, {0})",
    variables=Variables("chain", "{array}[{place} /* {name} */]"),
    column_per_tree=True,
    most_tests_in_a_column=500,
    most_columns=2000,
    most_bytes=1_000_000,
)
