"""One record of facts for each engine."""

import sys

from treecompile.targets.sql import literals
from treecompile.targets.sql.dialect import BoundedNumber, Dialect, Rows

_SQLITE_NUMBER = "CASE WHEN {0} <> '' THEN CAST({0} AS DOUBLE) END"
_MYSQL_NUMERAL = "^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$"


def _boolean_through(text_type: str, number_type: str, number: str | None = None) -> str:
    """Text is the one type to which every engine casts booleans, numbers and the word 'true'."""
    text = f"CAST({{0}} AS {text_type})"
    words = "WHEN 'true' THEN 1 WHEN 'false' THEN 0 WHEN 'nan' THEN NULL"
    return f"CASE lower({text}) {words} ELSE {number or f'CAST({text} AS {number_type})'} END"


def _bounded_by_cast(number_type: str) -> BoundedNumber:
    """For engines in which NaN is above every number."""
    number = f"CAST({{0}} AS {number_type})"
    return BoundedNumber(
        f"({number} BETWEEN {{1}} AND {{2}}) IS NOT TRUE",
        number,
        f"(abs({number}) <= {{2}}) IS NOT TRUE",
    )


DIALECTS = {
    "sqlite": Dialect(
        title="SQLite",
        notes=(
            "A number may be stored as text, and '' is then missing. "
            "Any other text in its place gives NULL.",
            "Among text, '' is a value like any other.",
        ),
        quotes="``",
        longest_name=sys.maxsize,
        double=literals.sqlite_double,
        text=literals.joined_text("char"),
        true="1",
        false="0",
        infinity="1e999",
        rows=Rows("(VALUES\n{rows}\n)"),
        text_type="TEXT",
        read_number=_SQLITE_NUMBER,
        read_boolean="CASE WHEN +{0} < '' THEN CAST({0} AS DOUBLE) ELSE "
        + _boolean_through("TEXT", "DOUBLE", _SQLITE_NUMBER)
        + " END",
        read_text="CAST({0} AS TEXT) COLLATE BINARY",
        # A unary plus stops conversions. All text then sorts above all numbers.
        not_a_number="+{0} > '' AND {0} <> CAST({0} AS NUMERIC)",
        bounded_number=BoundedNumber(
            "{0} IS NULL OR +{0} NOT BETWEEN {1} AND {2} AND "
            "({0} <> CAST({0} AS NUMERIC) OR CAST({0} AS DOUBLE) NOT BETWEEN {1} AND {2})",
            "+CAST({0} AS DOUBLE)",
        ),
        greatest="max",
        least="min",
        guard="sqlite_version() IS NOT NULL",
        fence="LIMIT -1 OFFSET 0",
        stages_in_expressions=True,
        unpooled_cut="coalesce({0}, {1})",
        walks_row_by_row=True,
        most_columns=2000,
    ),
    "duckdb": Dialect(
        title="DuckDB",
        longest_name=sys.maxsize,
        double=literals.with_exponent,
        text=literals.joined_text("chr"),
        infinity="'Infinity'::DOUBLE",
        nan="'NaN'::DOUBLE",
        text_type="TEXT",
        read_number="NULLIF(CAST({0} AS DOUBLE), 'NaN')",
        read_boolean="CASE WHEN typeof({0}) = 'BOOLEAN' THEN CAST({0} AS DOUBLE) ELSE "
        + _boolean_through("TEXT", "DOUBLE")
        + " END",
        bounded_number=_bounded_by_cast("DOUBLE"),
        trim="TRIM(CAST({0} AS TEXT), ' ')",
        read_text='CAST({0} AS TEXT) COLLATE "C"',
        array_item="[{0}][{1}]",
        stages_in_expressions=True,
        column_per_tree=True,
        most_columns=4000,
    ),
    "postgres": Dialect(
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
        read_number="NULLIF(CAST({0} AS float8), 'NaN')",
        read_boolean=_boolean_through("text", "float8"),
        bounded_number=_bounded_by_cast("float8"),
        trim="TRIM(CAST({0} AS text))",
        read_text='CAST({0} AS text) COLLATE "C"',
        exp_can_fail=True,
        underflow_fails=True,
        array_item="(ARRAY[{0}])[{1}]",
        fence="OFFSET 0",
        views_use_lateral=True,
        stages_in_expressions=True,
        walks_row_by_row=True,
        most_columns=1600,
    ),
    "mysql": Dialect(
        title="MySQL and MariaDB",
        quotes="``",
        bad_name="^\\s|\\s$|[\U00010000-\U0010ffff]",
        longest_name=64,
        double=literals.with_exponent,
        text=literals.mysql_text,
        infinity=None,
        rows=Rows(
            "(SELECT {nulls} FROM DUAL WHERE FALSE\n{rows}\n) AS cells",
            "UNION ALL SELECT {0}",
            "\n",
        ),
        text_type="CHAR",
        read_number="CAST({0} AS DOUBLE)",
        read_boolean=_boolean_through("CHAR", "DOUBLE"),
        read_text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
        not_a_number=f"CHARSET({{0}}) <> 'binary' AND {{0}} NOT REGEXP '{_MYSQL_NUMERAL}'",
        exp_can_fail=True,
        fence="LIMIT 18446744073709551615",
        longest_sum=500,
        most_columns=1000,
        most_stages=60,
        most_bytes=2**24,
    ),
    "spark": Dialect(
        title="Spark",
        quotes="``",
        bad_name=r"\$\{",
        double=literals.with_exponent,
        text=literals.escaped_text(literals.code_point, also="$"),  # it expands ${name} in text
        infinity="CAST('Infinity' AS DOUBLE)",
        nan="CAST('NaN' AS DOUBLE)",
        text_type="STRING",
        read_number="nanvl(CAST({0} AS DOUBLE), NULL)",
        read_boolean=_boolean_through("STRING", "DOUBLE"),
        read_text="CAST(CAST({0} AS STRING) AS BINARY)",
        not_a_number="{0} IS NOT NULL AND try_cast({0} AS DOUBLE) IS NULL",  # with ANSI mode off
        category="CAST({0} AS BINARY)",
        array_item="element_at(array({0}), {1})",
        running_sum="coalesce({0}, {0})",
        column_per_tree=True,
        most_columns=2000,
    ),
    "clickhouse": Dialect(
        title="ClickHouse",
        quotes="``",
        escapes_names=True,
        tells_case_apart=True,
        double=literals.with_exponent,
        text=literals.escaped_text(literals.utf8_bytes),
        infinity="inf",
        nan="nan",
        rows=Rows("VALUES('{typed_names}',\n{rows}\n)"),
        number_type="Nullable(Float64)",
        text_type="Nullable(String)",
        read_number="if(isNaN(toFloat64({0})), NULL, toFloat64({0}))",
        read_boolean=_boolean_through("Nullable(String)", "Nullable(Float64)"),
        trim="trimBoth(CAST({0} AS Nullable(String)))",
        read_text="CAST({0} AS Nullable(String))",
        not_a_number="{0} IS NOT NULL AND toFloat64OrNull(toString({0})) IS NULL",
        array_item="[{0}][{1}]",
        has_column_lists=False,
        column_per_tree=True,
        most_columns=4000,
        most_bytes=2**18,
    ),
    "bigquery": Dialect(
        title="BigQuery",
        quotes="``",
        escapes_names=True,
        bad_name=r'[!"$()*,./;?@\[\\\]^`{}~\x00-\x1f]',
        longest_name=300,
        double=literals.with_exponent,
        text=literals.escaped_text(literals.code_point),
        infinity="CAST('inf' AS FLOAT64)",
        nan="CAST('NaN' AS FLOAT64)",
        rows=Rows("UNNEST(ARRAY<STRUCT<{typed_names}>>[\n{rows}\n])", "STRUCT({0})"),
        number_type="FLOAT64",
        text_type="STRING",
        read_number="IF(IS_NAN(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))",
        read_boolean=_boolean_through("STRING", "FLOAT64"),
        trim="TRIM(CAST({0} AS STRING), ' ')",
        read_text="COLLATE(CAST({0} AS STRING), '')",
        exp_can_fail=True,
        array_item="[{0}][ORDINAL({1})]",
        has_column_lists=False,
        most_columns=10_000,
        most_bytes=1_024_000,
        most_view_bytes=256_000,
        qualifies_views=True,
    ),
    "snowflake": Dialect(
        title="Snowflake",
        fold=str.upper,
        tells_case_apart=True,
        double=literals.cast_from_text("FLOAT"),
        text=literals.joined_text("CHR", also="\\"),
        infinity="'inf'::FLOAT",
        nan="'NaN'::FLOAT",
        number_type="FLOAT",
        text_type="VARCHAR",
        read_number="NULLIF(CAST({0} AS FLOAT), 'NaN'::FLOAT)",
        read_boolean=_boolean_through("VARCHAR", "FLOAT"),
        read_text="COLLATE(CAST({0} AS VARCHAR), 'utf8')",
        exp_can_fail=True,
        most_columns=2000,
    ),
    "sqlserver": Dialect(
        title="SQL Server",
        notes=("GREATEST and LEAST need SQL Server 2022.",),
        quotes="[]",
        longest_name=128,
        double=literals.with_exponent,
        text=literals.sqlserver_text,
        category="CAST({0} AS VARBINARY(MAX))",  # every collation ignores trailing spaces
        true="1",
        false="0",
        infinity=None,
        smallest_double=sys.float_info.min,
        number_type="FLOAT",
        text_type="NVARCHAR(MAX)",
        read_number="CAST({0} AS FLOAT)",
        read_text="CAST(CAST({0} AS NVARCHAR(MAX)) AS VARBINARY(MAX))",
        trim="TRIM(CAST({0} AS NVARCHAR(MAX)))",
        not_a_number="LEN({0}) = 0",  # which would be read as 0; other text is an error
        log="log",
        exp_can_fail=True,
        deepest_case=6,  # of its 10, the answer around a tree and a linear leaf take 4
        most_tests=21_000,  # each has three of the 65,535 names and constants of one expression
        most_columns=1024,
        most_bytes=2**27,
    ),
    "trino": Dialect(
        title="Trino",
        double=literals.with_exponent,
        text=literals.joined_text("chr"),
        infinity="infinity()",
        nan="nan()",
        # Without a filter that it cannot fold, it plans the whole model again for each row.
        rows=Rows(f"{Rows().table}\nWHERE rand() >= 0"),
        text_type="VARCHAR",
        read_number="IF(is_nan(CAST({0} AS DOUBLE)), NULL, CAST({0} AS DOUBLE))",
        trim="TRIM(BOTH ' ' FROM CAST({0} AS VARCHAR))",
        read_text="CAST({0} AS VARCHAR)",
        # It inlines a column that is read once, and compiles each column to one Java method.
        running_sum="greatest({0}, {0})",
        tree_column="greatest({0}, {0})",
        column_per_tree=True,
        most_tests_in_a_column=500,
        most_columns=2000,
        most_bytes=1_000_000,
    ),
}
