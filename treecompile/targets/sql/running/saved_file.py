"""Reads a generated file back, which its owner may have edited, so as to run it on other rows."""

import json
import re

from treecompile.errors import require
from treecompile.targets.sql.dialects import DIALECTS
from treecompile.targets.sql.options import SqlOptions
from treecompile.targets.sql.writing.forms import JINJA_BRACE, dbt_source

_OPTIONS_LINE = re.compile(r"^-- Options: (\{.*\})$", re.MULTILINE)
_VIEW_OPENING = re.compile(
    r"\A(\s*--.*)*\s*(DROP VIEW IF EXISTS \S+;\s*)?CREATE (OR \w+ )?VIEW \S+ AS\b"
)


def recorded_options(text: str) -> SqlOptions | None:
    """Read the options that a generated file names in its header, which say how to run it."""
    line = _OPTIONS_LINE.search(text)
    try:
        record = json.loads(line[1].replace(JINJA_BRACE, "{")) if line else None
        options = SqlOptions(**record) if record else None
        return options if options and options.dialect in DIALECTS else None
    except (TypeError, ValueError):
        return None


def query_over(source: str, alias: str, position: str, text: str, options: SqlOptions) -> str:
    """Make a file in any form a plain SELECT, which reads `source` and not the user's table."""
    line, dialect = _OPTIONS_LINE.search(text), DIALECTS[options.dialect]
    assert line is not None
    header, code = text[: line.end() + 1], text[line.end() + 1 :]
    if options.table is None:
        # DuckDB turns the expression's subquery into a join, which reorders the rows.
        order = dialect.name(position)
        return f"SELECT\n{header}{code}\nFROM {source} AS {alias} ORDER BY {order}"
    table = dialect.table(options.table)
    if options.form == "view":
        code = _VIEW_OPENING.sub("", code)
    if options.form == "dbt":
        code = code.replace(dbt_source(options.table), table, 1).replace(JINJA_BRACE, "{")
    found = re.search(rf"^\s*FROM\s+({re.escape(table)}( AS \w+)?)", code, re.MULTILINE)
    require(found, f"The query no longer has the line FROM {table}.")
    assert found is not None
    return f"{header}{code[: found.start(1)]}{source} AS {alias}{code[found.end(1) :]}"
