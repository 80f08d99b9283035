"""Finds out what a step does when it asks whether any row passes a test.

It is given real rows that pass, and rows that do not. If it raises on the first, it is checking
its input, and such rows are refused. Otherwise it must treat every row alike in every batch.
"""

from typing import Any

import numpy as np

from treecompile.importers.pipelines.running import StepFailed, columns_in, values_in
from treecompile.importers.pipelines.terms.arithmetic import Unsupported
from treecompile.importers.pipelines.terms.formulas import above
from treecompile.importers.pipelines.terms.lookups import cells, unknown_value
from treecompile.importers.pipelines.terms.term import Term, evaluate, family, lineage
from treecompile.importers.pipelines.tracing.subject import Run, Subject, dense
from treecompile.importers.pipelines.tracing.trace import Signatures
from treecompile.importers.pipelines.tracing.trials import (
    Witness,
    are_close,
    runs,
    taken,
    with_witnesses,
)
from treecompile.ir.arrays import Array

_ROWS_TRIED = 4  # for each odd value of a column
_MOST_ODD_VALUES = 200
_REPEATS = 60  # of a row that passes a test, so that a limit on their count shows too
_ROWS_COMPARED = 200  # of a long batch
_MOST_CELLS = 2**25  # in a batch that tries a step's limit on its count of rows
_LONG_BATCH, _CELLS_OF_LONG_BATCH = 20_000, 2**21
_BRANCHES = "it branches on its data, or its answer for a row depends on the other rows"


def settled_run(subject: Subject, rows: Any) -> tuple[Run, list[Term]]:
    """Trace a step so that the result holds for any batch. Also give the tests that it refuses."""
    batches = [(rows, subject.plain(rows))]
    first, signatures = subject.traced(rows), Signatures()
    if not any(isinstance(outcome, Term) for outcome in first.outputs):
        return first, []
    conditions = list({signatures.of(test): test for test in first.conditions}.values())
    passes = evaluate(conditions, first.given(rows))
    witnesses = _witnesses(first, conditions, rows)
    refused, tolerated, others = [], [], [np.arange(1)]
    for test, passed in zip(conditions, passes, strict=True):
        if passed.any():
            others.append(np.flatnonzero(passed == 0))
        elif test in witnesses and runs(
            subject, with_witnesses(rows, [witnesses[test]], _REPEATS), batches
        ):
            tolerated.append(witnesses[test])
        elif test.inputs:
            refused.append(test)
    for chosen in {each.tobytes(): each for each in others if each.size}.values():
        runs(subject, taken(rows, chosen), batches)
    # A second run has more rows, in another order, and passes every test that the step allows.
    more = with_witnesses(rows, tolerated, 1)
    more = taken(more, np.r_[0, 0, np.arange(more.shape[0])][::-1])
    if not runs(subject, more, batches):
        raise Unsupported(_BRANCHES)
    second = subject.traced(more)
    _check_alike(first, second)
    for batch, output in batches:
        _check_values(second, batch, output)
    _check_counts(subject, second, more, first.row_bounds)
    known = set(map(signatures.of, conditions))
    late = [test for test in second.conditions if signatures.of(test) not in known and test.inputs]
    pairs = zip(late, evaluate(late, second.given(more)), strict=True)
    return second, [*refused, *(test for test, passed in pairs if not passed.any())]


def misreading_none(subject: Subject, run: Run, rows: Any) -> list[int]:
    """Find the columns of text in which the step treats None otherwise than its terms do.

    pandas tells None from NaN in some calls and not in others, and `is None` leaves no trace.
    """
    given = run.given(rows)

    def is_misread(positions: list[int]) -> bool:
        batch = with_witnesses(rows, [Witness(0, position, None) for position in positions], 1)
        try:
            _check_values(run, batch, subject.plain(batch))
        except (StepFailed, Unsupported):
            return True
        return False

    def may_be_text(root: Term) -> bool:
        keys = (key for term in family([root]) for key in term.transform.keys[:1])
        return given[root].dtype == object or any(isinstance(key, str) for key in keys)

    texts = [position for position, root in enumerate(run.inputs) if may_be_text(root)]
    return [at for at in texts if is_misread([at])] if texts and is_misread(texts) else []


def _check_counts(subject: Subject, run: Run, rows: Any, bounds: set[int]) -> None:
    """Try batches on both sides of each count of rows at which a step may branch."""
    counts = {*bounds, *(bound + 1 for bound in bounds)}
    if run.reads_size:  # it may compute with that in ways that leave no bound
        counts.add(min(_LONG_BATCH, _CELLS_OF_LONG_BATCH // len(run.inputs)))
    for n_rows in sorted(counts):
        if n_rows * len(run.inputs) > _MOST_CELLS:
            raise Unsupported(
                f"it compares its count of rows with {n_rows:,}, which is too many to try. "
                "Take that test out of the step"
            )
        batches: list[tuple[Any, Any]] = []
        if runs(subject, taken(rows, np.arange(n_rows) % rows.shape[0]), batches):
            ((batch, output),) = batches
            if output.shape[0] != n_rows:
                raise Unsupported("it drops rows")
            some = np.linspace(0, n_rows - 1, _ROWS_COMPARED).astype(np.int64)
            _check_values(run, taken(batch, some), taken(output, some))


def _check_alike(first: Run, second: Run) -> None:
    """Require the same terms of both runs, but for choices that only passing rows would take."""
    signatures = Signatures()
    for test in sorted([*first.conditions, *second.conditions], key=lambda term: term.serial):
        signatures.take_as_false(test)

    def described(run: Run) -> list[Any]:
        return [signatures.of(each) if isinstance(each, Term) else None for each in run.outputs]

    if first.names != second.names or described(first) != described(second):
        raise _depends_on_batch(second)


def _depends_on_batch(run: Run) -> Unsupported:
    """Blame the calls whose trace was lost, if there are any."""
    lost = dict.fromkeys(str(each) for each in run.outputs if isinstance(each, Unsupported))
    return Unsupported("\n".join(lost) or _BRANCHES)


def _check_values(run: Run, rows: Any, output: Any) -> None:
    columns = columns_in(dense(output))
    if output.shape[0] != rows.shape[0]:
        raise Unsupported("it drops rows")
    if len(columns) != len(run.outputs):
        raise _depends_on_batch(run)
    given = run.given(rows)
    for term, column in zip(run.outputs, columns, strict=True):
        # Each operation was confirmed exactly. Here a dtype may differ with the batch.
        if isinstance(term, Term) and not are_close(evaluate([term], given)[0], values_in(column)):
            raise Unsupported(_BRANCHES)


def _witnesses(run: Run, conditions: list[Term], rows: Any) -> dict[Term, Witness]:
    """Find for each test a row that passes it, and as few others as may be."""
    given, checks = run.given(rows), run.checks
    best: dict[Term, tuple[int, Witness]] = {}
    for position in sorted({at for test in conditions for at in test.inputs}):
        own = [test for test in conditions if position in test.inputs]
        root = run.inputs[position]
        odd = _odd_values(root, given[root], own)
        pool = {term: np.tile(values[:_ROWS_TRIED], len(odd)) for term, values in given.items()}
        pool[root] = odd.repeat(_ROWS_TRIED)
        passes = np.array(evaluate(own, pool)) != 0
        trouble = passes.sum(axis=0)
        for check in (each for each in checks if position in each.inputs):
            trouble += len(own) * check.transform.refuses(evaluate(check.operands, pool)[0])
        for test, passed in zip(own, passes, strict=True):
            if passed.any():
                at = np.flatnonzero(passed)[trouble[passed].argmin()]
                if test not in best or trouble[at] < best[test][0]:
                    best[test] = trouble[at], Witness(at % _ROWS_TRIED, position, pool[root][at])
    return {test: witness for test, (_, witness) in best.items()}


def _odd_values(root: Term, usual: Array, tests: list[Term]) -> Array:
    """List values that might pass a test, the tamest first."""
    transforms = [term.transform for term in lineage(tests)]
    if root.dtype.kind in "Mm":
        return cells([np.nan])
    keys = [key for each in transforms for key in each.keys[:_MOST_ODD_VALUES].tolist()]
    if usual.dtype == object:
        texts = [key for key in keys if isinstance(key, str)]
        return cells([unknown_value([*texts, *usual]), np.nan, *texts])
    breaks = np.array([cut for each in transforms for cut in each.breaks][:_MOST_ODD_VALUES])
    breaks = breaks[np.isfinite(breaks)]
    whole = [*np.floor(breaks), *(np.floor(breaks) + 1)]
    return cells([0, -1, *whole, *breaks, *above(breaks), 1e9, -1e9, np.nan, np.inf, -np.inf])
