"""Generates the SQL file, and checks that the engine can take its size."""

from dataclasses import replace

from treecompile.errors import listing, require
from treecompile.ir import Model
from treecompile.lowering.header import header_lines
from treecompile.targets.sql.columns import with_column_names
from treecompile.targets.sql.dialect import Dialect
from treecompile.targets.sql.dialects import DIALECTS
from treecompile.targets.sql.forms import in_form, options_record
from treecompile.targets.sql.options import SqlOptions
from treecompile.targets.sql.plan import lower, simplified
from treecompile.templating import render

_SPARE_BYTES = 1000  # for the stamp, and for the query around an expression


def emit_sql(model: Model, options: SqlOptions) -> dict[str, str]:
    dialect = dialect_of(options)
    model = simplified(model, options)
    text = render(
        "sql/predict.sql.j2",
        plan=lower(model, dialect, options),
        header=header_lines(with_column_names(model, options)),
        dialect=dialect,
        options=options_record(options),
        is_query=options.table is not None,
        answer="prediction" if options.probability is None else "probability",
    )
    if options.form and dialect.most_view_bytes:  # a dbt model is a view by default
        dialect = replace(
            dialect, title=f"a view in {dialect.title}", most_bytes=dialect.most_view_bytes
        )
    require_fit(text, dialect)
    return {f"{options.name}.sql": in_form(text, options)}


def dialect_of(options: SqlOptions) -> Dialect:
    require(
        options.dialect in DIALECTS,
        f"The dialect {options.dialect!r} is none of {listing(DIALECTS, len(DIALECTS))}.",
    )
    return DIALECTS[options.dialect]


def fits(text: str, dialect: Dialect) -> bool:
    return dialect.most_bytes is None or len(text.encode()) + _SPARE_BYTES <= dialect.most_bytes


def require_fit(text: str, dialect: Dialect) -> None:
    require(
        fits(text, dialect),
        f"This SQL would be {len(text):,} bytes, and {dialect.title} limits a statement to "
        f"{dialect.most_bytes or 0:,}. A whole query (--table) is shorter than an expression. "
        "Otherwise use --target c, or train a smaller model with --max-depth or --n-estimators.",
    )
