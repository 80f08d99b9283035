"""What makes a query a view or a dbt model, and the header line that records the choices."""

import json
import re

from treecompile.errors import option, require
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.options import SqlOptions

JINJA_BRACE = '{{ "{" }}'
_JINJA_OPENING = re.compile(r"\{(?=[{%#])")
_RECORDED = ("dialect", "table", "keep", "form", "columns", "probability", "explain")


def options_record(options: SqlOptions) -> str:
    """Write the options that someone needs in order to run the file."""
    chosen = {name: getattr(options, name) for name in _RECORDED}
    return json.dumps({name: v for name, v in chosen.items() if v not in (None, (), False)})


def view_opening(name: str, table: str, dialect: Dialect) -> str:
    """Write what goes before a query to make it a view."""
    if dialect.qualifies_views:
        schema = table.rpartition(".")[0]
        require(schema, f"A view in {dialect.title} needs {option('table', 'DATASET.TABLE')}.")
        name = f"{schema}.{name}"
    require(
        dialect.name_key(name) != dialect.name_key(table),
        f"The view would be named {name}, as its table is. Choose another with {option('name')}.",
    )
    opening = dialect.create_view.format(dialect.table(name))
    if not dialect.views_keep_their_columns:
        return opening
    return f"-- If the columns have changed, first run: {drop_view(name, dialect)}\n{opening}"


def drop_view(name: str, dialect: Dialect) -> str:
    return f"DROP VIEW {dialect.table(name)}"


def as_jinja(text: str) -> str:
    """Escape the text, which dbt reads as a template."""
    return _JINJA_OPENING.sub(JINJA_BRACE, text)


def dbt_source(table: str) -> str:
    parts = table.split(".")
    require(len(parts) <= 2, f"For dbt, {option('table')} is a MODEL, or SOURCE.TABLE.")
    function = "ref" if len(parts) == 1 else "source"
    return f"{{{{ {function}({', '.join(map(repr, parts))}) }}}}"
