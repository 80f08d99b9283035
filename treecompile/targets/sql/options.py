"""The options of generated SQL."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from treecompile.errors import option, require
from treecompile.targets.options import Options, declared, explain_option

DIALECT_OF_SCHEME = {
    "sqlite": "sqlite",
    "duckdb": "duckdb",
    "postgresql": "postgres",
    "postgres": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
    "spark": "spark",
    "chdb": "clickhouse",
    "trino": "trino",
}


def dialect_at(url: str) -> str:
    """Find the dialect of a database. No message repeats the URL, as it may hold a password."""
    scheme, mark, _ = url.partition("://")
    require(
        mark and scheme in DIALECT_OF_SCHEME,
        f"{option('db')} takes a URL that starts with one of {'://, '.join(DIALECT_OF_SCHEME)}://. "
        "For any other database, use the command line's --check-script.",
    )
    return DIALECT_OF_SCHEME[scheme]


def _is_pair_of_texts(pair: Any) -> bool:
    is_pair = isinstance(pair, tuple | list) and len(pair) == 2
    return is_pair and all(isinstance(part, str) for part in pair)


def _feature_and_column(text: str) -> tuple[str, str]:
    feature, equals, column = text.rpartition("=")
    require(equals, "write it as FEATURE=COLUMN")
    return feature, column


@dataclass(frozen=True)
class SqlOptions(Options):
    explain: bool = explain_option()
    dialect: str = declared(
        "",  # that of `db`, or else SQLite's
        "sqlite, duckdb, postgres, mysql, spark, clickhouse, bigquery, snowflake, sqlserver or "
        "trino. [default: sqlite]",
        metavar="NAME",
    )
    table: str | None = declared(None, "Write a whole query over this table.", metavar="NAME")
    keep: tuple[str, ...] | None = declared(
        None, "A column for that query to give. May repeat.", metavar="COLUMN", repeats=True
    )
    form: str | None = declared(
        None, "Make that query a view or a dbt model.", choices=("view", "dbt")
    )
    columns: tuple[tuple[str, str], ...] = declared(
        (),
        "Read this feature from that column. May repeat.",
        metavar="FEATURE=COLUMN",
        repeats=True,
        parse=_feature_and_column,
    )
    exact_names: bool = declared(False, "Quote every column as the model spells it.")
    probability: str | None = declared(
        None, "The expression gives this class's probability.", metavar="CLASS"
    )
    db: str | None = declared(
        None,
        "Verify in this database, and on its --table, changing nothing.",
        metavar="URL",
        is_for_verifying=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_types()
        implied = "sqlite" if self.db is None else dialect_at(self.db)
        self._set("dialect", self.dialect or implied)
        self._set("columns", tuple(dict(self.columns).items()))
        if self.keep is not None:
            self._set("keep", (self.keep,) if isinstance(self.keep, str) else tuple(self.keep))
        if self.probability is not None:
            self._set("probability", str(self.probability))
        require(
            self.db is None or self.dialect == implied,
            f"{option('db')} is a database for {option('dialect', implied)}, not {self.dialect}.",
        )
        for keyword in ("keep", "form"):
            require(
                getattr(self, keyword) is None or self.table is not None,
                f"{option(keyword)} needs {option('table')}.",
            )
        require(
            self.probability is None or self.table is None,
            f"{option('probability')} is for the expression. "
            f"With {option('table')}, the query gives every class's.",
        )

    def _check_types(self) -> None:
        for keyword in "dialect", "table", "db":
            require(
                isinstance(getattr(self, keyword), str | None), f"{option(keyword)} takes text."
            )
        require(
            isinstance(self.keep, Iterable | None), f"{option('keep')} takes a list of columns."
        )
        pairs = self.columns.items() if isinstance(self.columns, Mapping) else self.columns
        require(
            isinstance(pairs, Collection) and all(map(_is_pair_of_texts, pairs)),
            "columns= takes a dict, with a column's name for each feature's.",
        )

    def _set(self, keyword: str, value: object) -> None:
        object.__setattr__(self, keyword, value)

    def kept_columns(self, features: tuple[str, ...]) -> tuple[str, ...]:
        """List the columns that the SQL gives before its answers."""
        if self.table is None:
            return ()
        return features if self.keep is None else self.keep
