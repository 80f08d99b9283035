"""A chain of common table expressions, each reading the one before."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from treecompile.errors import require
from treecompile.lowering.identifiers import Names
from treecompile.targets.sql.dialect import Dialect
from treecompile.targets.sql.lines import Lines, between


@dataclass(frozen=True)
class Select:
    columns: list[Lines]
    source: str | None
    fence: str = ""
    guard: str = ""


@dataclass(frozen=True)
class Stage:
    name: str
    select: Select
    column_names: Sequence[str] = ()


class Stages:
    def __init__(self, dialect: Dialect, source: str | None, users_names: Iterable[str]) -> None:
        self.names = Names(users_names)
        self.stages: list[Stage] = []
        self.source = source
        self.kept: list[str] = []  # columns that every stage hands on
        self._dialect = dialect

    def read(self, columns: Mapping[str, Lines]) -> None:
        """The first stage. Names stand apart, since DuckDB would take `x AS x` for a cycle."""
        dialect = self._dialect
        names = list(columns) if dialect.has_column_lists else []
        values = list(columns.values()) if names else _aliased(columns)
        self._append("inputs", Select(values, self.source, dialect.fence, dialect.guard), names)

    def add(self, name: str, columns: Mapping[str, Lines], carried: Sequence[str] = ()) -> None:
        handed_on = [[column] for column in (*self.kept, *carried)]
        self._append(name, Select(handed_on + _aliased(columns), self.source, self._dialect.fence))

    def _append(self, name: str, select: Select, column_names: Sequence[str] = ()) -> None:
        require(
            len(select.columns) <= self._dialect.most_columns,
            f"This query needs {len(select.columns):,} columns at once, and {self._dialect.title} "
            f"allows {self._dialect.most_columns:,}. --keep fewer, or use fewer features.",
        )
        most_stages = self._dialect.most_stages
        require(
            most_stages is None or len(self.stages) < most_stages,
            f"These trees need over {most_stages} stages in one WITH, the limit in "
            f"{self._dialect.title}. Use --target c, or train fewer trees with --n-estimators.",
        )
        self.source = self.names.claim(name)
        self.stages.append(Stage(self.source, select, column_names))


def _aliased(columns: Mapping[str, Lines]) -> list[Lines]:
    return [between("", lines, f" AS {alias}") for alias, lines in columns.items()]
