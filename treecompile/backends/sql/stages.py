"""A chain of common table expressions, each reading the one before."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from treecompile.backends.spelling import Names
from treecompile.backends.sql.dialects import Dialect
from treecompile.backends.sql.expressions import Lines, between
from treecompile.errors import require


@dataclass(frozen=True)
class Select:
    columns: list[Lines]
    source: str | None
    fence: str = ""


@dataclass(frozen=True)
class Stage:
    name: str
    select: Select
    column_names: Sequence[str] = ()


class Stages:
    def __init__(self, dialect: Dialect, table: str | None, users_names: Iterable[str]) -> None:
        self.names = Names(users_names)
        self.stages: list[Stage] = []
        self.source = None if table is None else dialect.table(table)
        self.kept: list[str] = []  # columns that every stage hands on
        self._dialect = dialect

    def read(self, columns: Mapping[str, Lines]) -> None:
        """The first stage. Names stand apart, since DuckDB would take `x AS x` for a cycle."""
        fence = self._dialect.fence if self.source else ""
        self._append("inputs", Select(list(columns.values()), self.source, fence), list(columns))

    def add(self, name: str, columns: Mapping[str, Lines], carried: Sequence[str] = ()) -> None:
        handed_on = [[column] for column in (*self.kept, *carried)]
        computed = [between("", lines, f" AS {alias}") for alias, lines in columns.items()]
        self._append(name, Select(handed_on + computed, self.source, self._dialect.fence))

    def _append(self, name: str, select: Select, column_names: Sequence[str] = ()) -> None:
        require(
            len(select.columns) <= self._dialect.most_columns,
            f"This query needs {len(select.columns):,} columns at once, and {self._dialect.title} "
            f"allows {self._dialect.most_columns:,}. --keep fewer, or use fewer features.",
        )
        self.source = self.names.claim(name)
        self.stages.append(Stage(self.source, select, column_names))
