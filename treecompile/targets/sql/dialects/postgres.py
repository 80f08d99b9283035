"""PostgreSQL, whose arithmetic raises an error wherever it overflows or underflows."""

from treecompile.targets.sql.dialects import literals
from treecompile.targets.sql.dialects.dialect import (
    COMMON_FUNCTIONS,
    Arithmetic,
    Dialect,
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

_NUMBER = "NULLIF(CAST({0} AS float8), 'NaN')"
_THROUGH_TEXT = "CAST(CAST({0} AS text) AS float8)"

POSTGRES = Dialect(
    title="PostgreSQL",
    notes=("SET jit = off first: compiling many trees takes longer than running them.",),
    fold=str.lower,
    longest_name=63,
    tells_case_apart=True,
    double=literals.cast_from_text("float8"),
    needless_cast="::float8",
    text=literals.postgres_text,
    infinity="'Infinity'::float8",
    nan="'NaN'::float8",
    number_type="float8",
    text_type="text",
    read=Readings(
        number=Reading(_NUMBER, ABOUT_NAN),
        # COALESCE gives the type that a domain is based on.
        printed_float=Reading(
            "NULLIF(CASE\n"
            f"  WHEN pg_typeof(COALESCE({{0}}, NULL)) = 'real'::regtype THEN {_THROUGH_TEXT}\n"
            "  ELSE CAST({0} AS float8)\n"
            "END, 'NaN')",
            "A real is read as it is printed, as drivers do: 13.99, not 13.98999977.",
            rough=_NUMBER,
        ),
        # A literal in quotes takes the column's type, and '0' is false.
        flag=Reading(
            f"CASE {{0}} WHEN '0' THEN 0 WHEN '1' THEN 1 ELSE NULLIF({_THROUGH_TEXT}, 'NaN') END",
            "This reads a boolean as well as a number.",
        ),
        boolean=Reading(boolean_through_text("text", "float8")),
        text=Reading('CAST({0} AS text) COLLATE "C"', ABOUT_COLLATION),
        padded_text=Reading(
            'CASE WHEN {0} IS NOT NULL THEN concat({0}) END COLLATE "C"',
            "Unlike a cast, concat keeps the spaces that pad a char(n).",
        ),
        date="CASE\n"
        "  WHEN pg_typeof({0}) IN ('date', 'timestamp') AND isfinite(CAST({0} AS timestamp))\n"
        f'    OR CAST({{0}} AS text) COLLATE "C" ~ {ISO_DATE}\n'
        "  THEN date_part('epoch', CAST({0} AS timestamp))\n"
        "END",
        is_date_text="pg_typeof(COALESCE({0}, NULL)) NOT IN ('date', 'timestamp')",
        is_numeral=f'CAST({{0}} AS text) COLLATE "C" ~ {NUMERAL}',
        trim="TRIM(CAST({0} AS text))",
        bounded_number=bounded_by_cast("float8"),
    ),
    arithmetic=Arithmetic(
        functions=COMMON_FUNCTIONS
        | same_names("trunc log10 tanh cbrt")
        | {
            "rint": "round({0})",
            "float32": "CAST(CAST({0} AS real) AS float8)",
            "arcsinh": "asinh({0})",
        },
        nan_to_null="NULLIF({0}, 'NaN')",
        overflow_fails=True,
        underflow_fails=True,
        array_item="(ARRAY[{0}])[{1}]",
    ),
    barrier="OFFSET 0",
    views_use_lateral=True,
    views_keep_their_columns=True,
    describe="SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
    "WHERE attrelid = to_regclass({table_text}) AND attnum > 0 AND NOT attisdropped "
    "ORDER BY attnum",
    walks_row_by_row=True,
    most_columns=1600,
)
