"""Refuses a step whose results depend on dtypes that the sample does not show."""

from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import option
from treecompile.importers.hints import SampleKind
from treecompile.importers.pipelines.running import StepFailed, columns_in, values_in
from treecompile.importers.pipelines.terms.arithmetic import Unsupported
from treecompile.importers.pipelines.terms.term import family
from treecompile.importers.pipelines.tracing.subject import Run, Subject, dense
from treecompile.importers.pipelines.tracing.trials import Witness, are_close, with_witnesses

_MOST_COLUMNS_TRIED_ALONE = 30
_GUESSED_DTYPES: dict[SampleKind, type] = {"none": np.float64, "text file": np.int64}


def check_other_dtypes(
    subject: Subject, run: Run, rows: Any, raw: list[int], sample_kind: SampleKind
) -> None:
    """Try a step on the other dtypes that its columns at the positions `raw` may have had."""
    guessed = _GUESSED_DTYPES.get(sample_kind)
    # An encoder's categories show whether a file has the spelling that training saw.
    doubted = [at for at in raw if sample_kind == "none" or not _is_spelled(run, at)]
    if guessed is not None and _tells_integers_from_floats(subject, rows, doubted, guessed):
        raise Unsupported(
            "it treats integers otherwise than floats. If the columns hold floats, show it with "
            f"{option('sample')} and rows such as 7.0. If not, make it treat both alike, since a "
            "gap turns one into the other"
        )
    may_choose = sample_kind != "rows" and run.reads_dtypes and isinstance(rows, pd.DataFrame)
    if may_choose and _tells_categories_apart(subject, rows, raw, sample_kind):
        raise Unsupported(
            "it chooses columns by their dtypes, and only a frame shows which have a category "
            "dtype. Load it in Python, with rows of the training frame as sample=, and save it"
        )


def chooses_booleans(subject: Subject, run: Run, rows: Any) -> bool:
    """Tell whether a step goes by the dtype of booleans, which a gap or a number would change."""
    if not (run.reads_dtypes and isinstance(rows, pd.DataFrame)):
        return False
    places = np.flatnonzero(rows.dtypes == np.dtype(bool)).tolist()
    if not places:
        return False
    as_floats, as_objects = (dict.fromkeys(rows.columns[places], kind) for kind in (float, object))
    with_gaps = with_witnesses(rows, [Witness(0, at, np.nan) for at in places], 1)
    pairs = (rows, rows.astype(as_floats)), (with_gaps, with_gaps.astype(as_objects))
    return any(_differ(subject, *pair, width_counts=True) for pair in pairs)


def _is_spelled(run: Run, position: int) -> bool:
    return any(term.transform.role == "spells" for term in family([run.inputs[position]]))


def _tells_integers_from_floats(subject: Subject, rows: Any, raw: list[int], dtype: type) -> bool:
    """Compare the two in all the columns that have this `dtype` only for want of a better."""
    if isinstance(rows, pd.DataFrame):
        is_open = (rows.dtypes == dtype) & rows.notna().all()
        names = [rows.columns[at] for at in raw if is_open.iloc[at]]
        integers = rows.astype(dict.fromkeys(names, np.int64))
        floats = integers.astype(dict.fromkeys(names, np.float64))
    elif hasattr(rows, "tocsr") or rows.dtype != dtype or len(raw) < len(columns_in(rows)):
        return False
    else:
        integers = rows.astype(np.int64)
        floats = integers.astype(np.float64)
    return _differ(subject, integers, floats, width_counts=True)


def _tells_categories_apart(
    subject: Subject, rows: pd.DataFrame, raw: list[int], sample_kind: SampleKind
) -> bool:
    """Give some columns a category dtype: all at once, and each alone, with and without a gap."""
    places = [at for at in raw if sample_kind == "none" or _may_be_categories(rows.iloc[:, at])]
    alone = places[:: len(places) // _MOST_COLUMNS_TRIED_ALONE + 1]
    for chosen in [places, *([at] for at in alone)]:
        dtypes = dict.fromkeys(rows.columns[chosen], "category")
        gaps = [Witness(0, at, np.nan) for at in chosen] if len(chosen) == 1 else []
        for batch in [rows, with_witnesses(rows, gaps, 1)] if gaps else [rows]:
            if _differ(subject, batch, batch.astype(dtypes), width_counts=False):
                return True
    return False


def _may_be_categories(column: "pd.Series[Any]") -> bool:
    if column.dtype.kind == "f":
        return bool((column.dropna() % 1 == 0).all())
    return column.dtype.kind in "iuO"


def _differ(subject: Subject, first: Any, second: Any, *, width_counts: bool) -> bool:
    """Tell whether a step takes both batches, and gives them different results.

    A different number of columns need not count, since the next step would notice it.
    """
    try:
        outputs = subject.plain(first), subject.plain(second)
    except StepFailed:
        return False
    one, other = ([*map(values_in, columns_in(dense(output)))] for output in outputs)
    if len(one) != len(other):
        return width_counts
    return not all(map(are_close, one, other))
