"""SQL Server 2022, from its documentation. It has neither infinity nor NaN."""

import sys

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
    Reading,
    Readings,
    boolean_through_text,
)

# Blank text would be read as 0. Other text is an error.
_NUMBER = Reading("CAST({0} AS FLOAT)", stray="LEN({0}) = 0")
_DATE_TEXT = "CONVERT(VARCHAR(40), {0}, 126)"

SQLSERVER = Dialect(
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
    read=Readings(
        number=_NUMBER,
        boolean=Reading(
            boolean_through_text("NVARCHAR(MAX)", "FLOAT", _NUMBER.value), stray=_NUMBER.stray
        ),
        text=Reading("CAST(CAST({0} AS NVARCHAR(MAX)) AS VARBINARY(MAX))", ABOUT_COLLATION),
        date="CASE\n"
        f"  WHEN {_DATE_TEXT} LIKE '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]%'\n"
        f"    AND SUBSTRING({_DATE_TEXT}, 12, 40) NOT LIKE '%[^0-9:.]%'\n"
        f"  THEN DATEDIFF_BIG(MICROSECOND, '19700101', TRY_CAST({_DATE_TEXT} AS DATETIME2)) / 1e6\n"
        "END",
        is_date_text=f"{_DATE_TEXT} = CONVERT(VARCHAR(40), {{0}}, 112)",  # text has no style
        is_numeral="CONCAT({0}, '') LIKE '[0-9]%' AND CONCAT({0}, '') NOT LIKE '%[^0-9.]%'",
        trim="TRIM(CAST({0} AS NVARCHAR(MAX)))",
    ),
    arithmetic=Arithmetic(
        functions=COMMON_FUNCTIONS
        | same_names("log10")
        | {"log": "log({0})", "ceil": "ceiling({0})"},
        sign_of_zero="sign(atn2({0}, -1))",
        overflow_fails=True,
        stores_negative_zero=False,
    ),
    variables=Variables("apply"),
    create_view="CREATE OR ALTER VIEW {0} AS",
    deepest_case=6,  # of its 10, the answer around a tree and a linear leaf take 4
    most_tests=21_000,  # each has three of the 65,535 names and constants of one expression
    most_columns=1024,
    most_bytes=2**27,
)
