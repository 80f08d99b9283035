"""Runs generated SQL over a table of the rows, in the engine that its header names."""

from collections.abc import Mapping, Sequence
from contextlib import closing

import numpy as np

from treecompile.backends.spelling import Names
from treecompile.backends.sql import recorded_options
from treecompile.backends.sql.dialects import DIALECTS
from treecompile.emit_options import EmitOptions
from treecompile.ir import Model
from treecompile.ir.arrays import Array
from treecompile.runtime.answers import Answers, CodeFailed, Run, Unavailable, class_indices
from treecompile.runtime.engines import ENGINES


def run_sql(
    files: Mapping[str, str], options: EmitOptions, model: Model, columns: Sequence[Array]
) -> Run:
    text = files[f"{options.name}.sql"]
    recorded = recorded_options(text)
    if recorded is None:
        raise CodeFailed("The header's Options line, which names the dialect, is gone or damaged.")
    table = recorded.table or "probe_rows"
    keep = recorded.kept_columns(model.feature_names)
    row_number = Names([*model.feature_names, *keep]).claim("row_position")
    numbers = np.arange(len(columns[0]), dtype=np.float64)
    read = set(model.forest.used_features)
    cells = dict.fromkeys((*keep, row_number), numbers) | {
        feature.name: columns[index]
        for index, feature in enumerate(model.features)
        if index in read or feature.refuses_any or feature.name in keep
    }
    if recorded.table is None:
        text = f"SELECT\n{text}\nFROM {table} ORDER BY {row_number}"
    with closing(ENGINES[recorded.dialect](DIALECTS[recorded.dialect])) as engine:
        try:
            engine.create_table(table, cells)
            results = [row[len(keep) :] for row in engine.query(text)]
            answers = _answers(model, results, is_query=recorded.table is not None)
        except Unavailable:
            raise
        except (engine.error, ValueError, TypeError) as error:
            raise CodeFailed(f"{engine.title} could not run the code: {error}") from error
    return Run(f"run in {engine.title}", [answers])


def _answers(model: Model, results: list[Sequence[object]], is_query: bool) -> Answers:
    output, n_targets = model.output, len(model.output.targets)
    if not output.is_classifier:
        return Answers("prediction", np.array(results, np.float64))
    classes = class_indices(output, [row[:n_targets] for row in results])
    outputs = np.array([row[n_targets:] for row in results], np.float64) if is_query else None
    return Answers("prediction", outputs, classes=classes)
