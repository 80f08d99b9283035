"""Spark SQL, with ANSI mode on or off."""

from treecompile.targets.sql.dialects import literals
from treecompile.targets.sql.dialects.dialect import (
    COMMON_FUNCTIONS,
    Arithmetic,
    Dialect,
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
    except_boolean_words,
)

_STRAY = "{0} IS NOT NULL AND try_cast({0} AS DOUBLE) IS NULL"  # with ANSI mode off


def _rounding(function: str) -> str:
    """Spell floor or ceil, whose own results are 64-bit integers, which have no negative zero."""
    return f"IF(abs({{0}}) < 1e16, signum({{0}}) * abs({function}({{0}})), {{0}})"


SPARK = Dialect(
    title="Spark",
    quotes="``",
    bad_name=r"\$\{",
    double=literals.with_exponent,
    text=literals.escaped_text(literals.code_point, also="$"),  # it expands ${name} in text
    category="CAST({0} AS BINARY)",
    infinity="CAST('Infinity' AS DOUBLE)",
    nan="CAST('NaN' AS DOUBLE)",
    text_type="STRING",
    read=Readings(
        number=Reading("nanvl(CAST({0} AS DOUBLE), NULL)", ABOUT_NAN, _STRAY),
        boolean=Reading(
            boolean_through_text("STRING", "DOUBLE"), stray=except_boolean_words(_STRAY, "STRING")
        ),
        text=Reading("CAST(CAST({0} AS STRING) AS BINARY)", ABOUT_COLLATION),
        date="CASE\n"
        f"  WHEN CAST({{0}} AS STRING) RLIKE {ISO_DATE}\n"
        "  THEN CAST(CAST(try_cast({0} AS TIMESTAMP_NTZ) - TIMESTAMP_NTZ '1970-01-01'\n"
        "    AS DECIMAL(20, 6)) AS DOUBLE)\n"
        "END",
        is_date_text="typeof({0}) NOT RLIKE '^(date|timestamp)'",
        is_numeral=f"CAST({{0}} AS STRING) RLIKE {NUMERAL}",
    ),
    arithmetic=Arithmetic(
        functions=COMMON_FUNCTIONS
        | same_names("rint log10 log1p expm1 tanh cbrt")
        | {
            "floor": _rounding("floor"),
            "ceil": _rounding("ceil"),
            "fmod": "mod({0}, {1})",
            "float32": "CAST(CAST({0} AS FLOAT) AS DOUBLE)",
        },
        sign_of_zero="sign(power({0}, -1))",  # its atan2 takes every zero for positive
        nan_to_null="nanvl({0}, NULL)",
        array_item="element_at(array({0}), {1})",
    ),
    running_sum="coalesce({0}, {0})",
    # Its analyser stops after 100 passes, and takes three for each lambda.
    variables=Variables("struct", "{stage}.{name}", most_stages=30),
    column_per_tree=True,
    most_columns=2000,
)
