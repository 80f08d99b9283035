"""Reads a step that we do not know, by running it on traced columns.

The step is handed a `proxy` for its rows. Each call on that is made on the real values, and one
of the `handlers/` then says which terms the result holds, which the `trace` keeps. `hooks` catches
the calls that do not reach a proxy by themselves. `subject` makes one run, and `conditions`
several `trials`, to see that the step treats each row alone. `dtypes` makes more where the sample
leaves those in doubt. This file joins the result to the rest of the pipeline.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from treecompile.importers.pipelines.running import name_of, named
from treecompile.importers.pipelines.terms.arithmetic import Unsupported, to_float32
from treecompile.importers.pipelines.terms.lookups import encoding, refusal
from treecompile.importers.pipelines.terms.term import (
    BOOL,
    FLOAT32,
    FLOAT64,
    Block,
    Term,
    Transform,
    lineage,
)
from treecompile.importers.pipelines.tracing.conditions import misreading_none, settled_run
from treecompile.importers.pipelines.tracing.dtypes import check_other_dtypes, chooses_booleans
from treecompile.importers.pipelines.tracing.subject import Context, Run, Subject

__all__ = ["Context", "traced_step"]


def traced_step(step: Any, block: Block, rows: Any, context: Context) -> Block:
    """Follow a step by tracing it on `rows`. A column whose trace is lost holds the obstacle."""
    subject = Subject(step, context)
    run, refused = (subject.traced(rows), []) if context.is_sketch else settled_run(subject, rows)
    if len(run.inputs) != len(block.columns):
        raise Unsupported(f"it is given {len(run.inputs)} columns, not {len(block.columns)}")
    if not context.is_sketch:
        raw = [at for at, column in enumerate(block.columns) if column.is_raw]
        check_other_dtypes(subject, run, rows, raw, context.sample_kind)
    for position in () if context.is_sketch else misreading_none(subject, run, rows):
        if len((column := block.columns[position]).inputs) == 1:
            column.then(Transform(name_of(step), refuses_none=True), column.dtype)
    if isinstance(rows, np.ndarray):  # whose columns share a dtype
        block = block.then(Transform(name_of(step)), block.dtype)
    checks = [*run.checks, *(refusal(name_of(step), test) for test in refused)]
    copies = _grafted([*(t for t in run.outputs if isinstance(t, Term)), *checks], block.columns)
    if not context.is_sketch and chooses_booleans(subject, run, rows):
        for column, given in zip(block.columns, run.inputs, strict=True):
            if column.is_raw and given.dtype == BOOL:
                _require_booleans(column)
    is_sparse = sparse.issparse(rows) and sparse.issparse(subject.plain(rows))
    return Block(_outputs(run, copies, name_of(step)), is_sparse)


def _grafted(terms: Sequence[Term], columns: Sequence[Term]) -> dict[Term, Term]:
    """Copy terms and all that they are made from, with `columns` in place of their inputs."""
    copies: dict[Term, Term] = {}
    for term in lineage(terms):
        if term.operands or not term.inputs:
            operands = [copies[each] for each in term.operands]
            copies[term] = Term(term.transform, operands, term.dtype)
            copies[term].name = term.name
        elif term.dtype == FLOAT32:
            copies[term] = columns[term.position].then(to_float32("copies"), FLOAT32)
        else:
            copies[term] = columns[term.position].then(Transform("copy"), term.dtype)
    # `~` and `&` would raise on other numbers, and `+` would mean something else.
    for term, copied in copies.items():
        is_computed_on = any(reader.transform.role != "copies" for reader in copied.readers)
        if term.dtype == BOOL and copied.is_raw and is_computed_on:
            _require_booleans(copied)
    return copies


def _require_booleans(column: Term) -> None:
    truths = np.array([False, True])
    column.then(encoding("bool", truths, refuses_unknown=True, refuses_missing=True), BOOL)


def _outputs(run: Run, copies: dict[Term, Term], step_name: str) -> list[Term]:
    columns = []
    for outcome, name in zip(run.outputs, run.names, strict=True):
        if isinstance(outcome, Term):
            column = named(copies[outcome], name, step_name)
        else:
            lost = Transform("lost", "fills", lambda: np.full(1, np.nan), obstacle=str(outcome))
            column = Term(lost, (), FLOAT64)
        columns.append(column)
    return columns
