"""What differs between engines: `dialect.py` defines the record, and each engine fills one in."""

from treecompile.errors import listing, require
from treecompile.targets.sql.dialects.bigquery import BIGQUERY
from treecompile.targets.sql.dialects.clickhouse import CLICKHOUSE
from treecompile.targets.sql.dialects.dialect import Dialect
from treecompile.targets.sql.dialects.duckdb import DUCKDB
from treecompile.targets.sql.dialects.mysql import MYSQL
from treecompile.targets.sql.dialects.postgres import POSTGRES
from treecompile.targets.sql.dialects.snowflake import SNOWFLAKE
from treecompile.targets.sql.dialects.spark import SPARK
from treecompile.targets.sql.dialects.sqlite import SQLITE
from treecompile.targets.sql.dialects.sqlserver import SQLSERVER
from treecompile.targets.sql.dialects.trino import TRINO

__all__ = ["DIALECTS", "Dialect", "dialect_named"]

DIALECTS = {
    "sqlite": SQLITE,
    "duckdb": DUCKDB,
    "postgres": POSTGRES,
    "mysql": MYSQL,
    "spark": SPARK,
    "clickhouse": CLICKHOUSE,
    "bigquery": BIGQUERY,
    "snowflake": SNOWFLAKE,
    "sqlserver": SQLSERVER,
    "trino": TRINO,
}


def dialect_named(name: str) -> Dialect:
    require(
        name in DIALECTS, f"The dialect {name!r} is none of {listing(DIALECTS, len(DIALECTS))}."
    )
    return DIALECTS[name]
