"""SQL: one expression to paste, or a query, view or dbt model over a named table.

`emit.py` drives the rest, which reads in this order: `dialects/` holds the facts about each engine,
`writing/` plans the query, `formulas/` gives it numpy's arithmetic, and `running/` checks it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from treecompile.targets.backend import Backend, Files, text_files
from treecompile.targets.sql.options import SqlOptions

if TYPE_CHECKING:
    from treecompile.ir import Model
    from treecompile.ir.arrays import Array, Bools, Floats
    from treecompile.targets.running import KnownRows, Run


class SqlBackend(Backend[SqlOptions]):
    name = "sql"
    options = SqlOptions
    is_verified_by_default = True
    is_run_on_date_text = True

    def file_names(self, options: SqlOptions) -> list[str]:
        return [f"{options.name}.sql"]

    def emit(self, model: Model, options: SqlOptions) -> Files:
        from treecompile.targets.sql.emit import emit_sql

        if options.db is not None:
            from treecompile.targets.sql.running.users_table import find_table, fitted_to

            if table := find_table(options, options.table):
                model, options = fitted_to(table, model, options)
        return emit_sql(model, options)

    def run(self, files: Files, options: SqlOptions, model: Model, columns: Sequence[Array]) -> Run:
        from treecompile.targets.sql.running.runner import run_sql

        return run_sql(text_files(files), options, model, columns)

    def should_run_here(self, options: SqlOptions) -> bool:
        return options.db is not None

    def runnable_rows(self, model: Model, options: SqlOptions, encoded: Floats) -> Bools | None:
        from treecompile.targets.sql.dialects import dialect_named
        from treecompile.targets.sql.running.runner import rows_in_reach

        is_query = options.table is not None
        is_in_reach = rows_in_reach(model, dialect_named(options.dialect), encoded, is_query)
        return None if is_in_reach.all() else is_in_reach

    def check_file(self, options: SqlOptions) -> str:
        return f"{options.name}.check.sql"

    def check_script(self, model: Model, options: SqlOptions, known: KnownRows) -> str:
        from treecompile.targets.sql.running.check_script import check_script

        return check_script(model, options, known)

    def remarks(self, files: Files, options: SqlOptions) -> list[str]:
        return [f"The SQL is for {options.dialect}."]
