"""Connections to users' own databases, read-only where the engine has such a mode."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from treecompile.errors import Unavailable
from treecompile.extras import optional_module
from treecompile.targets.sql.options import dialect_at
from treecompile.targets.sql.running.addresses import Address

Rows: TypeAlias = Sequence[Sequence[object]]

_SECONDS_TO_CONNECT = 10


@dataclass(frozen=True)
class Database:
    title: str  # with its version
    query: Callable[[str], Rows]
    close: Callable[[], object]


def connect(url: str, read_only: bool = True) -> Database:
    """Open the database at a URL. No error shows the password."""
    connector, address = _CONNECTORS[dialect_at(url)], Address.of(url)
    try:
        return connector(address, read_only)
    except Unavailable:
        raise
    except Exception as error:  # the drivers share no narrower class
        reason = address.without_password(str(error).strip())
        raise Unavailable(f"Could not connect to the database: {reason}") from None


def sqlite_database(connection: sqlite3.Connection) -> Database:
    title = f"SQLite {sqlite3.sqlite_version}"

    def query(sql: str) -> Rows:
        try:
            return connection.execute(sql).fetchall()
        except sqlite3.OperationalError:
            if not _has_math_functions(connection):
                raise Unavailable(f"This {title} was built without math functions.") from None
            raise

    return Database(title, query, connection.close)


def _has_math_functions(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute("SELECT exp(0)")
    except sqlite3.OperationalError:
        return False
    return True


def duckdb_database(connection: Any) -> Database:
    connection.execute("SET enable_progress_bar = false")
    (version,) = connection.execute("SELECT ltrim(version(), 'v')").fetchone()
    return Database(
        f"DuckDB {version}", lambda sql: connection.execute(sql).fetchall(), connection.close
    )


def _sqlite(address: Address, read_only: bool) -> Database:
    file = f"{Path(address.path).resolve().as_uri()}?mode={'ro' if read_only else 'rwc'}"
    name = file if address.path else ":memory:"
    return sqlite_database(sqlite3.connect(name, uri=True, isolation_level=None))


def _duckdb(address: Address, read_only: bool) -> Database:
    duckdb = optional_module("duckdb", "duckdb")
    return duckdb_database(
        duckdb.connect(address.path, read_only) if address.path else duckdb.connect()
    )


def _postgres(address: Address, read_only: bool) -> Database:
    given = {"dbname": address.path or None, **_login(address)}
    connection = optional_module("psycopg", "'psycopg[binary]'").connect(
        autocommit=not read_only, client_encoding="UTF8", **given
    )
    if read_only:
        connection.read_only = True
    query = _through_cursor(connection)
    query("SET jit = off")
    query("SET extra_float_digits = 3")
    version = connection.info.parameter_status("server_version").split()[0]
    return Database(f"PostgreSQL {version}", query, connection.close)


def _mysql(address: Address, read_only: bool) -> Database:
    given = {"database": address.path or None, **_login(address)}
    connection = optional_module("pymysql", "pymysql").connect(
        autocommit=True, charset="utf8mb4", **given
    )
    query = _through_cursor(connection)
    if read_only:
        query("SET SESSION TRANSACTION READ ONLY")
    version = str(query("SELECT version()")[0][0])
    title = f"{'MariaDB' if 'MariaDB' in version else 'MySQL'} {version.partition('-')[0]}"
    return Database(title, query, connection.close)


def _spark(address: Address, _read_only: bool) -> Database:
    sessions = optional_module("pyspark.sql", "pyspark").SparkSession
    borrowed = sessions.getActiveSession()
    master = f"spark://{address.host}:{address.port or 7077}" if address.host else "local[1]"
    session = borrowed or sessions.builder.master(master).config(map=address.settings).getOrCreate()
    return Database(
        f"Spark {session.version}",
        lambda sql: list(map(tuple, session.sql(sql).collect())),
        (lambda: None) if borrowed else session.stop,
    )


def _chdb(address: Address, _read_only: bool) -> Database:
    session = optional_module("chdb.session", "chdb").Session(address.path or None)
    # The rows share the statement with the code, and must come back in order.
    session.query(
        "SET max_query_size = 100000000, max_ast_elements = 10000000, max_threads = 1, "
        "output_format_json_quote_denormals = 1, output_format_json_quote_64bit_integers = 0"
    )

    def query(sql: str) -> Rows:
        lines = session.query(sql, "JSONCompactEachRow").bytes().splitlines()
        return list(map(json.loads, lines))

    return Database(f"ClickHouse {query('SELECT version()')[0][0]}", query, session.close)


def _trino(address: Address, _read_only: bool) -> Database:
    trino = optional_module("trino", "trino")
    catalog, _, schema = address.path.partition("/")
    given: dict[str, object] = {"catalog": catalog or None, "schema": schema or None}
    if address.password:
        auth = trino.auth.BasicAuthentication(address.user, address.password)
        given |= {"auth": auth, "http_scheme": "https"}
    connection = trino.dbapi.connect(
        address.host, address.port, address.user, max_attempts=1, **given | address.settings
    )
    query = _through_cursor(connection)
    return Database(f"Trino {query('SELECT version()')[0][0]}", query, connection.close)


def _login(address: Address) -> dict[str, object]:
    parts = {name: getattr(address, name) for name in ("user", "password", "host", "port")}
    given = {name: part for name, part in parts.items() if part is not None}
    return given | address.settings | {"connect_timeout": _SECONDS_TO_CONNECT}


def _through_cursor(connection: Any) -> Callable[[str], Rows]:
    def query(sql: str) -> Rows:
        with connection.cursor() as cursor:
            cursor.execute(sql)
            return list(map(tuple, cursor.fetchall())) if cursor.description else []

    return query


_CONNECTORS: dict[str, Callable[[Address, bool], Database]] = {
    "sqlite": _sqlite,
    "duckdb": _duckdb,
    "postgres": _postgres,
    "mysql": _mysql,
    "spark": _spark,
    "clickhouse": _chdb,
    "trino": _trino,
}
