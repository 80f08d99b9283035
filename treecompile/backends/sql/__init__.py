"""SQL: one expression to paste, or a whole query over a named table."""

import json
import re

from treecompile.backends.header import header_lines
from treecompile.backends.sql.dialects import DIALECTS
from treecompile.backends.sql.plan import lower
from treecompile.backends.templating import render
from treecompile.emit_options import EmitOptions
from treecompile.errors import listing, require
from treecompile.ir import Model
from treecompile.passes import simplify

_OPTIONS_LINE = re.compile(r"^-- Options: (\{.*\})$", re.MULTILINE)


def emit_sql(model: Model, options: EmitOptions) -> dict[str, str]:
    require(
        options.dialect in DIALECTS,
        f"The dialect {options.dialect!r} is none of {listing(DIALECTS)}.",
    )
    model, dialect = simplify(model), DIALECTS[options.dialect]
    recorded = {"dialect": options.dialect, "table": options.table, "keep": options.keep}
    text = render(
        "sql/predict.sql.j2",
        header=header_lines(model),
        dialect=dialect,
        options=json.dumps({key: value for key, value in recorded.items() if value is not None}),
        is_query=options.table is not None,
        plan=lower(model, dialect, options),
    )
    return {f"{options.name}.sql": text}


def recorded_options(text: str) -> EmitOptions | None:
    """The options that a generated file names in its header, which say how to run it."""
    line = _OPTIONS_LINE.search(text)
    try:
        options = EmitOptions.from_keywords(json.loads(line[1])) if line else None
        return options if options and options.dialect in DIALECTS else None
    except (TypeError, ValueError):
        return None
