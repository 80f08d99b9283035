"""Runs generated SQL over the rows: in memory if its engine is embedded, or at a URL."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from treecompile.errors import CodeFailed, Unavailable, option
from treecompile.ir import Model
from treecompile.ir.arrays import Array, Bools, Floats
from treecompile.ir.predicting.inputs import refused_cells
from treecompile.ir.predicting.reference import raw_scores
from treecompile.lowering.identifiers import Names
from treecompile.targets.running import Answers, OwnRows, Run, class_indices
from treecompile.targets.sql.dialects import DIALECTS, Dialect
from treecompile.targets.sql.formulas.reach import within_reach
from treecompile.targets.sql.options import DIALECT_OF_SCHEME, SqlOptions, dialect_at
from treecompile.targets.sql.running.addresses import Address
from treecompile.targets.sql.running.databases import Database, Rows, connect
from treecompile.targets.sql.running.embedded import ENGINES, TABLE
from treecompile.targets.sql.running.real_rows import (
    encoded_rows,
    remarks_on_gaps,
    run_as_saved,
    score_first_rows,
)
from treecompile.targets.sql.running.rows import as_cells, select_rows, storable
from treecompile.targets.sql.running.saved_file import query_over, recorded_options
from treecompile.targets.sql.running.users_table import find_table, fitted_to, remarks_on_view
from treecompile.targets.sql.writing.columns import class_index, read_columns, with_column_names
from treecompile.targets.sql.writing.merged_zeros import features_at_risk

_CELLS_PER_QUERY, _ROWS_PER_QUERY = 100_000, 5_000
_OUT_OF_MEMORY = ("OutOfMemoryException", "OutOfMemory")  # DuckDB's and psycopg's classes
_LONGEST_ERROR = 500  # some engines quote the whole query


def run_sql(
    files: Mapping[str, str], options: SqlOptions, model: Model, columns: Sequence[Array]
) -> Run:
    """Run the file on a column of raw values for each feature."""
    text = files[f"{options.name}.sql"]
    recorded = recorded_options(text)
    if recorded is None:
        raise CodeFailed("The header's Options line, which names the dialect, is gone or damaged.")
    keep = recorded.kept_columns(with_column_names(model, recorded).feature_names)
    read = read_columns(model, recorded, list(map(as_cells, model.features, columns)))
    position = Names([*read, *keep]).claim("row_position")
    cells = _cells(read, [*keep, position], recorded, len(columns[0]))
    database, sources = _open(recorded.dialect, options.db, cells)
    with closing(database), _failures_explained(database, options):
        queries = (query_over(source, TABLE, position, text, recorded) for source in sources)
        results = [row[len(keep) :] for query in queries for row in database.query(query)]
        run = Run(f"run in {database.title}", [_answers(model, recorded, results)])
        if options.db is None or recorded.table is None:
            return run
        return _with_real_rows(
            run, database, text, model, replace(recorded, db=options.db), options.name
        )


@contextmanager
def _failures_explained(database: Database, options: SqlOptions) -> Iterator[None]:
    try:
        yield
    except (Unavailable, CodeFailed, MemoryError):
        raise
    except Exception as error:  # the drivers share no narrower class
        reason = Address.of(options.db or "").without_password(str(error))[:_LONGEST_ERROR]
        if type(error).__name__ in _OUT_OF_MEMORY:
            raise Unavailable(f"{database.title} ran out of memory: {reason}") from None
        raise CodeFailed(f"{database.title} could not run the code: {reason}") from None


def _with_real_rows(
    run: Run, database: Database, text: str, model: Model, options: SqlOptions, name: str
) -> Run:
    """Add to a run the answers on the first rows of the user's table, and what there is to say."""
    table = find_table(options, options.table)
    if table is None:
        absent = f"The database shows no table {options.table}, so its columns were not checked."
        return replace(run, remarks=(absent,))
    run_as_saved(database, text, options)
    model, fitted = fitted_to(table, model, options)
    cells, results = score_first_rows(database, table, model, fitted)
    answered = [place for place, answers in enumerate(results) if answers[0] is not None]
    remarks = remarks_on_gaps(cells, answered, table, model)
    if options.form == "view":
        remarks += remarks_on_view(name, model, options)
    if not answered:
        return replace(run, remarks=tuple(remarks))
    encoded = encoded_rows([cells[place] for place in answered], table, model, fitted)
    answers = _answers(model, fitted, [results[place] for place in answered])
    return replace(run, own_rows=OwnRows(table.name, encoded, answers), remarks=tuple(remarks))


def rows_in_reach(model: Model, dialect: Dialect, encoded: Floats, is_query: bool) -> Bools:
    """Mark the rows that the engine can hold, and on which it can give the model's answer."""
    features = encoded[:, : len(model.features)]
    is_in_reach = storable(dialect, features.T)
    is_negative_zero = (features == 0) & np.signbit(features)
    if model.derived and not dialect.arithmetic.stores_negative_zero:
        is_in_reach &= ~is_negative_zero.any(axis=1)
    if not is_query:
        is_in_reach &= ~is_negative_zero[:, features_at_risk(model, dialect)].any(axis=1)
    if (narrowed := within_reach(model, dialect)) is not model:
        is_refused = refused_cells(model.columns, encoded).any(axis=1)
        is_in_reach &= is_refused == refused_cells(narrowed.columns, narrowed.derive(encoded)).any(
            1
        )
    if dialect.infinity is None and model.output.has_link and not model.output.is_classifier:
        outputs = model.output.outputs(raw_scores(model.forest, model.output, encoded))
        is_in_reach &= ~np.isinf(outputs).any(axis=1)
    return is_in_reach


def _cells(
    read: dict[str, Array], keep: Sequence[str], recorded: SqlOptions, n_rows: int
) -> dict[str, Array]:
    """Give the columns to read, with each row's position in any others that are kept."""
    key = DIALECTS[recorded.dialect].name_key
    present = set(map(key, read))
    others = [name for name in keep if key(name) not in present]
    return dict.fromkeys(others, np.arange(n_rows, dtype=np.float64)) | read


def _open(dialect: str, url: str | None, cells: dict[str, Array]) -> tuple[Database, Iterable[str]]:
    """Open a database, and give what follows FROM in each of the queries that cover the rows."""
    title = DIALECTS[dialect].title
    if url is not None:
        if dialect_at(url) != dialect:
            raise Unavailable(f"The code is for {title}, and {option('db')} names another engine.")
        return connect(url), _batches(dialect, cells)
    if dialect in ENGINES:
        return ENGINES[dialect](cells), [TABLE]
    remedy = (
        f"Pass {option('db', 'URL')}, or run" if dialect in DIALECT_OF_SCHEME.values() else "Run"
    )
    raise Unavailable(
        f"SQL for {title} runs only in that database, and there is no connection to one. "
        f"{remedy} the query from the command line's --check-script in your own console."
    )


def _batches(dialect: str, cells: dict[str, Array]) -> Iterator[str]:
    size = min(_CELLS_PER_QUERY // len(cells), _ROWS_PER_QUERY)
    for first in range(0, max(map(len, cells.values())), size):
        batch = {name: column[first : first + size] for name, column in cells.items()}
        yield f"({select_rows(DIALECTS[dialect], batch)})"


def _answers(model: Model, recorded: SqlOptions, results: Rows) -> Answers:
    output, n_targets = model.output, len(model.output.targets)
    if recorded.probability is not None:
        index = class_index(output.targets[0], recorded.probability)
        return Answers("probability", np.array(results, np.float64), only_output=index)
    if not output.is_classifier:
        return Answers("prediction", np.array([row[:n_targets] for row in results], np.float64))
    classes = class_indices(output, [row[:n_targets] for row in results])
    if recorded.table is None:
        return Answers("prediction", classes=classes)
    outputs = np.array([row[n_targets:][: output.n_outputs] for row in results], np.float64)
    return Answers("prediction", outputs, classes=classes)
