"""Snowflake, from its documentation."""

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
)

SNOWFLAKE = Dialect(
    title="Snowflake",
    fold=str.upper,
    tells_case_apart=True,
    double=literals.cast_from_text("FLOAT"),
    text=literals.joined_text("CHR", also="\\"),
    infinity="'inf'::FLOAT",
    nan="'NaN'::FLOAT",
    number_type="FLOAT",
    text_type="VARCHAR",
    read=Readings(
        number=Reading("NULLIF(CAST({0} AS FLOAT), 'NaN'::FLOAT)", ABOUT_NAN),
        flag=Reading(
            "NULLIF(TO_DOUBLE(TO_VARIANT({0})), 'NaN'::FLOAT)",
            "This reads a BOOLEAN as well as a number.",
        ),
        boolean=Reading(boolean_through_text("VARCHAR", "FLOAT")),
        text=Reading("COLLATE(CAST({0} AS VARCHAR), 'utf8')", ABOUT_COLLATION),
        date="CASE\n"
        f"  WHEN REGEXP_LIKE(CAST({{0}} AS VARCHAR), {ISO_DATE})\n"
        "  THEN DATE_PART(EPOCH_MICROSECOND, CAST({0} AS TIMESTAMP_NTZ))::FLOAT / 1000000\n"
        "END",
        is_date_text="IS_VARCHAR(TO_VARIANT({0}))",
        is_numeral=f"REGEXP_LIKE(CAST({{0}} AS VARCHAR), {NUMERAL})",
    ),
    arithmetic=Arithmetic(
        functions=COMMON_FUNCTIONS | same_names("tanh cbrt") | {"arcsinh": "asinh({0})"},
        nan_to_null="NULLIF({0}, 'NaN'::FLOAT)",
        overflow_fails=True,
    ),
    variables=Variables("object", "{stage}:{name}::FLOAT"),
    most_columns=2000,
)
