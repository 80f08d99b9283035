"""Generates the SQL file, and checks that the engine can take its size."""

from dataclasses import replace

from treecompile.errors import option, require
from treecompile.ir import Model
from treecompile.lowering.header import header_lines
from treecompile.targets.sql.dialects import Dialect, dialect_named
from treecompile.targets.sql.formulas.reach import notes_on_reach
from treecompile.targets.sql.options import SqlOptions
from treecompile.targets.sql.writing.columns import with_column_names, with_exact_names
from treecompile.targets.sql.writing.forms import as_jinja, dbt_source, options_record, view_opening
from treecompile.targets.sql.writing.lines import placeholder
from treecompile.targets.sql.writing.plan import lower, simplified
from treecompile.templating import render

_SPARE_BYTES = 1000  # for the stamp, and for the query around an expression
_DBT_SOURCE = placeholder("source")  # the one piece of a dbt model that is not escaped


def emit_sql(model: Model, options: SqlOptions) -> dict[str, str]:
    dialect, model = dialect_named(options.dialect), simplified(model, options)
    options = with_exact_names(model, dialect, options)
    table = view = None
    if options.table is not None:
        table = _DBT_SOURCE if options.form == "dbt" else dialect.table(options.table)
        view = (
            view_opening(options.name, options.table, dialect) if options.form == "view" else None
        )
    plan = lower(model, dialect, options, table)
    text = render(
        "sql/predict.sql.j2",
        plan=plan,
        header=header_lines(with_column_names(model, options)),
        title=dialect.title,
        notes=[*dialect.notes, *notes_on_reach(model, dialect), *plan.notes],
        options=options_record(options),
        is_query=table is not None,
        view=view,
        answer="prediction" if options.probability is None else "probability",
    )
    if options.form and dialect.most_view_bytes:  # a dbt model is a view by default
        title = f"a view in {dialect.title}"
        dialect = replace(dialect, title=title, most_bytes=dialect.most_view_bytes)
    require_fit(text, dialect)
    if options.table is not None and options.form == "dbt":
        text = as_jinja(text).replace(_DBT_SOURCE, dbt_source(options.table))
    return {f"{options.name}.sql": text}


def fits(text: str, dialect: Dialect) -> bool:
    return dialect.most_bytes is None or len(text.encode()) + _SPARE_BYTES <= dialect.most_bytes


def require_fit(text: str, dialect: Dialect) -> None:
    require(
        fits(text, dialect),
        f"This SQL would be {len(text):,} bytes, and {dialect.title} limits a statement to "
        f"{dialect.most_bytes or 0:,}. A whole query ({option('table')}) is shorter than an "
        f"expression. Otherwise use {option('target', 'c')}, or train a smaller model with "
        f"{option('max_depth')} or {option('n_estimators')}.",
    )
