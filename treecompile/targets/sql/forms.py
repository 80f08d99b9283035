"""What goes around a query to make it a view or a dbt model, and the way back."""

import json
import re

from treecompile.errors import require
from treecompile.targets.sql.dialect import Dialect
from treecompile.targets.sql.dialects import DIALECTS
from treecompile.targets.sql.options import SqlOptions

_OPTIONS_LINE = re.compile(r"^-- Options: (\{.*\})$", re.MULTILINE)
_RECORDED = ("dialect", "table", "keep", "form", "columns", "probability", "explain")
_JINJA_OPENING = re.compile(r"\{(?=[{%#])")
_JINJA_BRACE = '{{ "{" }}'


def options_record(options: SqlOptions) -> str:
    chosen = {name: getattr(options, name) for name in _RECORDED}
    return json.dumps({name: v for name, v in chosen.items() if v not in (None, (), False)})


def recorded_options(text: str) -> SqlOptions | None:
    """The options that a generated file names in its header, which say how to run it."""
    line = _OPTIONS_LINE.search(text)
    try:
        record = json.loads(line[1].replace(_JINJA_BRACE, "{")) if line else None
        options = SqlOptions(**record) if record else None
        return options if options and options.dialect in DIALECTS else None
    except (TypeError, ValueError):
        return None


def in_form(text: str, options: SqlOptions) -> str:
    """From the header and the plain query."""
    if options.form is None or options.table is None:
        return text
    dialect = DIALECTS[options.dialect]
    header, query = _parts(text)
    if options.form == "view":
        return f"{header}CREATE VIEW {_view_name(options.name, options.table, dialect)} AS\n{query}"
    table = _as_jinja(dialect.table(options.table))
    return _as_jinja(header) + _with_source(_as_jinja(query), table, _dbt_source(options.table))


def query_over(source: str, position: str, text: str, options: SqlOptions) -> str:
    """A file in any form as a plain SELECT, which reads `source` and not the user's table."""
    header, code = _parts(text)
    if options.table is None:
        # DuckDB turns the expression's subquery into a join, which reorders the rows.
        order = DIALECTS[options.dialect].name(position)
        return f"SELECT\n{header}{code}\nFROM {source} ORDER BY {order}"
    table = DIALECTS[options.dialect].table(options.table)
    if options.form == "view":
        code = re.sub(r"\A\s*CREATE VIEW \S+ AS\b", "", code)
    if options.form == "dbt":
        code = _with_source(code, _dbt_source(options.table), table).replace(_JINJA_BRACE, "{")
    return header + _with_source(code, table, source)


def _view_name(name: str, table: str, dialect: Dialect) -> str:
    if dialect.qualifies_views:
        schema = table.rpartition(".")[0]
        require(schema, f"A view in {dialect.title} needs --table DATASET.TABLE.")
        name = f"{schema}.{name}"
    require(
        dialect.name_key(name) != dialect.name_key(table),
        f"The view would be named {name}, as its table is. Choose another with --name.",
    )
    return dialect.table(name)


def _parts(text: str) -> tuple[str, str]:
    line = _OPTIONS_LINE.search(text)
    assert line is not None
    return text[: line.end() + 1], text[line.end() + 1 :]


def _with_source(query: str, old: str, new: str) -> str:
    found = re.search(rf"^\s*FROM\s+({re.escape(old)})", query, re.MULTILINE)
    require(found, f"The query no longer has the line FROM {old}.")
    assert found is not None
    return query[: found.start(1)] + new + query[found.end(1) :]


def _as_jinja(text: str) -> str:
    return _JINJA_OPENING.sub(_JINJA_BRACE, text)


def _dbt_source(table: str) -> str:
    parts = table.split(".")
    require(len(parts) <= 2, "For dbt, --table is a MODEL, or SOURCE.TABLE.")
    function = "ref" if len(parts) == 1 else "source"
    return f"{{{{ {function}({', '.join(map(repr, parts))}) }}}}"
