"""MySQL and MariaDB, which have neither infinity nor NaN."""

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
    ISO_DATE,
    NUMERAL,
    Reading,
    Readings,
    boolean_through_text,
    except_boolean_words,
)

_BARRIER = "LIMIT 18446744073709551615"
_LARGEST_FLOAT = "3.4028234663852886e38"  # a cast of anything larger is an error
_FLOAT = f"least(greatest({{0}}, -{_LARGEST_FLOAT}), {_LARGEST_FLOAT})"

# The driver parses the text that the server prints. That differs from a cast for a FLOAT, of which
# it prints six digits, and for a DOUBLE(M, D), which is stored a little off. Printing is slow, so
# it is kept for what may be one of those: the quotient is 0 only where the decimals are fixed.
_PRINTED = "CAST(CONCAT({0}) AS DOUBLE)"
_NUMBER = (
    "CASE\n"
    f"  WHEN {{0}} BETWEEN -{_LARGEST_FLOAT} AND {_LARGEST_FLOAT}\n"
    "    AND ({0} = CAST({0} AS FLOAT) OR {0} / 10000000000000 / 10000000000000 = 0)\n"
    f"  THEN {_PRINTED}\n"
    "  ELSE CAST({0} AS DOUBLE)\n"
    "END"
)
_NUMERAL = "^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$"
_STRAY = (
    "COERCIBILITY(COALESCE({0}, 0)) < 5 AND "
    f"(CONVERT({{0}} USING utf8mb4) NOT REGEXP '{_NUMERAL}' OR CAST({{0}} AS DOUBLE) <> {_PRINTED})"
)
# A BIT(1) is printed as a byte, but compares as a number.
_BIT = "WHEN {0} = '0' THEN 0 WHEN {0} = '1' THEN 1"
_FLAG = f"CASE {_BIT} ELSE {_PRINTED} END"
_STRAY_FLAG = f"{_STRAY} AND {{0}} NOT IN ('0', '1')"

MYSQL = Dialect(
    title="MySQL and MariaDB",
    quotes="``",
    bad_name="^\\s|\\s$|[\U00010000-\U0010ffff]",
    longest_name=64,
    double=literals.with_exponent,
    text=literals.mysql_text,
    infinity=None,
    text_type="CHAR",
    # The limit stores the rows as a table would. MySQL prints a mere expression less exactly.
    rows=Rows(
        f"(SELECT {{nulls}} FROM DUAL WHERE FALSE\n{{rows}}\n) AS cells {_BARRIER}",
        "UNION ALL SELECT {0}",
        "\n",
    ),
    read=Readings(
        number=Reading(
            _NUMBER,
            "A FLOAT or a DOUBLE(M, D) is read as CONCAT prints it, which is what drivers return.\n"
            "That is slow, so WHEN first finds what may be one: only fixed decimals round to 0.",
            _STRAY,
            rough="{0}",
            near_a_cut="CONCAT({0})",
        ),
        flag=Reading(
            _FLAG,
            "This reads a BIT as well as a number.",
            _STRAY_FLAG,
            rough="{0}",
            near_a_cut=_FLAG,
        ),
        boolean=Reading(
            f"CASE {_BIT} ELSE {boolean_through_text('CHAR', 'DOUBLE')} END",
            stray=except_boolean_words(_STRAY_FLAG, "CHAR"),
        ),
        text=Reading("CAST(CONVERT({0} USING utf8mb4) AS BINARY)", ABOUT_COLLATION),
        date="CASE\n"
        f"  WHEN CAST({{0}} AS CHAR) REGEXP {ISO_DATE}\n"
        "  THEN TIMESTAMPDIFF(MICROSECOND, '1970-01-01', CAST({0} AS DATETIME(6))) / 1e6\n"
        "END",
        # MariaDB turns a number that is compared with a bare YEAR column into a year.
        rough_year="{0} + 0",
        is_date_text="COERCIBILITY({0}) < 5",
        is_numeral=f"CAST({{0}} AS CHAR) REGEXP {NUMERAL}",
        about_stray="Only numbers have a coercibility of 5, and an ENUM casts to its position.",
        cast_is_exact=False,
    ),
    arithmetic=Arithmetic(
        functions=COMMON_FUNCTIONS
        | same_names("log10")
        | {"fmod": "mod({0}, {1})", "float32": f"CAST(CAST({_FLOAT} AS FLOAT) AS DOUBLE)"}
        # Left to itself, MariaDB would store these with at most 17 digits.
        | {"floor": "(floor({0}) * 1e0)", "ceil": "(ceil({0}) * 1e0)"},
        overflow_fails=True,
        stores_negative_zero=False,
        stages_keep_negative_zero=False,
    ),
    barrier=_BARRIER,
    variables=Variables("json_table"),
    longest_sum=500,
    most_columns=1000,
    most_stages=60,
    most_bytes=2**24,
)
