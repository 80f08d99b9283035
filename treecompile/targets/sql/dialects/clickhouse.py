"""ClickHouse."""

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
    except_boolean_words,
)

_STRAY = (
    "NOT match(toTypeName({0}), 'Float|Int|Decimal|Bool') AND {0} IS NOT NULL "
    "AND toFloat64OrNull(toString({0})) IS NULL"
)
_PARSED_DATE = "parseDateTime64BestEffortOrNull(toString({0}), 6, 'UTC')"

CLICKHOUSE = Dialect(
    title="ClickHouse",
    quotes="``",
    escapes_names=True,
    tells_case_apart=True,
    double=literals.with_exponent,
    text=literals.escaped_text(literals.utf8_bytes),
    infinity="inf",
    nan="nan",
    number_type="Nullable(Float64)",
    text_type="Nullable(String)",
    rows=Rows("VALUES('{typed_names}',\n{rows}\n)"),
    read=Readings(
        # Whether toFloat64 parses text exactly depends on a setting. JSONExtractFloat always does.
        number=Reading(
            "multiIf(\n"
            "  match(toTypeName({0}), 'Decimal|Int128|Int256|Enum'), "
            "JSONExtractFloat(toString({0})),\n"
            "  isNaN(toFloat64({0})), NULL, toFloat64({0}))",
            "toFloat64 would round a wide number twice, so that is read as text. NaN is missing.",
            _STRAY,
        ),
        cast_is_exact=False,
        boolean=Reading(
            boolean_through_text("Nullable(String)", "Nullable(Float64)"),
            stray=except_boolean_words(_STRAY, "Nullable(String)"),
        ),
        text=Reading("CAST({0} AS Nullable(String))"),
        # It moves a day that does not exist, or lies outside its range, to another.
        date="CASE\n"
        f"  WHEN match(toString({{0}}), {ISO_DATE})\n"
        f"    AND left(toString({_PARSED_DATE}), 10) = left(toString({{0}}), 10)\n"
        f"  THEN toUnixTimestamp64Micro({_PARSED_DATE}) / 1e6\n"
        "END",
        is_date_text="NOT match(toTypeName({0}), 'Date')",
        is_numeral=f"match(toString({{0}}), {NUMERAL})",
        trim="trimBoth(CAST({0} AS Nullable(String)))",
    ),
    arithmetic=Arithmetic(
        functions=COMMON_FUNCTIONS
        | same_names("trunc exp2 log2 log10 log1p cbrt")
        | {"float32": "toFloat64(toFloat32({0}))", "arcsinh": "asinh({0})"},
        nan_to_null="if(isNaN({0}), NULL, {0})",
        divides_by_zero=True,
        array_item="[{0}][{1}]",
        integer_type="Nullable(Int32)",
    ),
    has_column_lists=False,
    variables=Variables("array_map", holds_all_numbers=True),
    # OR REPLACE would put the view in place of a table of that name too.
    create_view="DROP VIEW IF EXISTS {0};\nCREATE VIEW {0} AS",
    column_per_tree=True,
    most_columns=4000,
    most_stages=95,
    most_bytes=2**18,
)
