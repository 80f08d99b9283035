"""What differs between engines: one record of facts for each."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

from treecompile.backends.sql.literals import sqlite_double, with_exponent
from treecompile.errors import require


@dataclass(frozen=True)
class Dialect:
    title: str
    quote: str  # for names; one that makes an unknown name an error
    double: Callable[[float], str]  # a literal that reads back bit for bit
    true: str
    false: str
    character: str  # the function from a code point to text
    greatest: str
    read_number: str  # a column as a double, and NULL if it is missing
    read_text: str  # a column as text that compares byte for byte
    not_a_number: str | None  # for engines whose number columns can hold text
    fence: str  # ends a subquery, so that its columns are not computed again for each use
    has_arrays: bool
    column_per_tree: bool  # faster to plan and run than one long sum
    most_columns: int

    def name(self, name: str) -> str:
        require(
            name and "\0" not in name and "\r" not in name,
            f"{name!r} cannot be the name of a column or table in {self.title}. Rename it.",
        )
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def table(self, name: str) -> str:
        return ".".join(map(self.name, name.split(".")))

    def text(self, text: str) -> str:
        """Control characters are spelled out, so that no editor can change them."""
        parts: list[str] = []
        for is_printable, run in groupby(text, str.isprintable):
            if is_printable:
                parts.append("'" + "".join(run).replace("'", "''") + "'")
            else:
                parts += (f"{self.character}({ord(char)})" for char in run)
        return f"({' || '.join(parts)})" if len(parts) > 1 else "".join(parts) or "''"


DIALECTS = {
    "sqlite": Dialect(
        title="SQLite",
        quote="`",
        double=sqlite_double,
        true="1",
        false="0",
        character="char",
        greatest="max",
        read_number="CAST(NULLIF({0}, '') AS DOUBLE)",
        read_text="CAST({0} AS TEXT) COLLATE BINARY",
        not_a_number="NULLIF({0}, '') <> CAST({0} AS NUMERIC)",
        fence="LIMIT -1 OFFSET 0",
        has_arrays=False,
        column_per_tree=False,
        most_columns=2000,
    ),
    "duckdb": Dialect(
        title="DuckDB",
        quote='"',
        double=with_exponent,
        true="TRUE",
        false="FALSE",
        character="chr",
        greatest="greatest",
        read_number="NULLIF(CAST({0} AS DOUBLE), 'NaN')",
        read_text="{0}",
        not_a_number=None,
        fence="",
        has_arrays=True,
        column_per_tree=True,
        most_columns=4000,
    ),
}
