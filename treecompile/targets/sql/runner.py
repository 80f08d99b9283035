"""Runs generated SQL over the rows: in memory if its engine is embedded, or at a URL."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing

import numpy as np

from treecompile.errors import CodeFailed, Unavailable
from treecompile.ir import Model
from treecompile.ir.arrays import Array, Bools, Floats
from treecompile.lowering.identifiers import Names
from treecompile.targets.running import Answers, Run, class_indices
from treecompile.targets.sql.addresses import Address
from treecompile.targets.sql.columns import class_index, read_columns, with_column_names
from treecompile.targets.sql.databases import Database, Rows, connect
from treecompile.targets.sql.dialects import DIALECTS
from treecompile.targets.sql.engines import ENGINES, TABLE
from treecompile.targets.sql.forms import query_over, recorded_options
from treecompile.targets.sql.options import DIALECT_OF_SCHEME, SqlOptions, dialect_at
from treecompile.targets.sql.rows import select_rows, storable

_CELLS_PER_QUERY, _ROWS_PER_QUERY = 100_000, 5_000
_LONGEST_ERROR = 500  # some engines quote the whole query


def run_sql(
    files: Mapping[str, str], options: SqlOptions, model: Model, columns: Sequence[Array]
) -> Run:
    text = files[f"{options.name}.sql"]
    recorded = recorded_options(text)
    if recorded is None:
        raise CodeFailed("The header's Options line, which names the dialect, is gone or damaged.")
    keep = recorded.kept_columns(with_column_names(model, recorded).feature_names)
    read = read_columns(model, recorded, columns)
    position = Names([*read, *keep]).claim("row_position")
    cells = _cells(read, [*keep, position], recorded, len(columns[0]))
    database, sources = _open(recorded.dialect, options.db, cells)
    with closing(database):
        try:
            queries = (query_over(source, position, text, recorded) for source in sources)
            results = [row[len(keep) :] for query in queries for row in database.query(query)]
            answers = _answers(model, recorded, results)
        except Unavailable:
            raise
        except Exception as error:  # the drivers share no narrower class
            reason = Address.of(options.db or "").without_password(str(error))[:_LONGEST_ERROR]
            raise CodeFailed(f"{database.title} could not run the code: {reason}") from None
    return Run(f"run in {database.title}", [answers])


def rows_held_at(url: str, encoded: Floats) -> Bools:
    return storable(DIALECTS[dialect_at(url)], encoded.T)


def _cells(
    read: dict[str, Array], keep: Sequence[str], recorded: SqlOptions, n_rows: int
) -> dict[str, Array]:
    """The columns to read, with each row's position in any others that are kept."""
    key = DIALECTS[recorded.dialect].name_key
    present = set(map(key, read))
    others = [name for name in keep if key(name) not in present]
    return dict.fromkeys(others, np.arange(n_rows, dtype=np.float64)) | read


def _open(dialect: str, url: str | None, cells: dict[str, Array]) -> tuple[Database, Iterable[str]]:
    """A database, and what to put after FROM in each of the queries that cover the rows."""
    title = DIALECTS[dialect].title
    if url is not None:
        if dialect_at(url) != dialect:
            raise Unavailable(f"The code is for {title}, and --db names another engine.")
        return connect(url), _batches(dialect, cells)
    if dialect in ENGINES:
        return ENGINES[dialect](cells), [TABLE]
    remedy = "Pass --db URL, or run" if dialect in DIALECT_OF_SCHEME.values() else "Run"
    raise Unavailable(
        f"SQL for {title} runs only in that database, and there is no connection to one. "
        f"{remedy} the query from --check-script in your own console."
    )


def _batches(dialect: str, cells: dict[str, Array]) -> Iterator[str]:
    size = min(_CELLS_PER_QUERY // len(cells), _ROWS_PER_QUERY)
    for first in range(0, max(map(len, cells.values())), size):
        batch = {name: column[first : first + size] for name, column in cells.items()}
        yield f"({select_rows(DIALECTS[dialect], batch)}) AS {TABLE}"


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
