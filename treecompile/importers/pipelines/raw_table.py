"""The raw columns of a pipeline: their names and dtypes, and rows in the form that it takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from treecompile.containers.arrays import is_sparse_frame
from treecompile.errors import listing, option, require
from treecompile.importers import samples
from treecompile.importers.hints import Hints, SampleKind
from treecompile.importers.pipelines.running import name_of, transformed
from treecompile.importers.pipelines.steps.obstacles import Obstacle
from treecompile.importers.pipelines.steps.trials import cells_of
from treecompile.importers.pipelines.steps.walk import Walk, first_fitted
from treecompile.importers.pipelines.terms.term import FLOAT32, FLOAT64, Block, Dtype, Term
from treecompile.importers.subclasses import package_of

_ISO_DATE = r"\d{4}-\d\d-\d\d([ T][\d:.]+)?"
_N_TRIAL_ROWS = 41  # an odd count, which a step's own arrays are unlikely to have as a length


@dataclass(frozen=True)
class Followed:
    """The raw inputs, and what the steps make of them."""

    roots: list[Term]
    block: Block
    obstacles: list[Obstacle]


@dataclass(frozen=True)
class RawTable:
    steps: Sequence[tuple[int, Any]]  # each with its place in the outermost pipeline
    names: list[str]  # of the model's features
    positional: bool
    headings: list[Any] | None  # of the frames that the pipeline takes, or None for arrays
    is_sparse: bool
    sample: pd.DataFrame | None  # with a column for each name, in order
    sample_kind: SampleKind
    dtypes: tuple[Dtype, ...]
    parsed: tuple[int, ...] = ()  # the columns of dates that the user's sample holds as text
    is_sketch: bool = False  # it only serves to compare dtypes, so each step is traced just once

    @staticmethod
    def of(steps: Sequence[tuple[int, Any]], estimator: Any, hints: Hints) -> "RawTable":
        headings, width = _headings([*(step for _, step in steps), estimator], hints.sample)
        has_names = headings is not None and all(isinstance(each, str) for each in headings)
        names, positional = hints.names(headings if has_names else None, width)
        sample = None if hints.sample is None else _aligned(hints.sample, names, headings)
        dtypes = [FLOAT64] * width if sample is None else list(map(_numeric_dtype, sample.dtypes))
        if hints.input_dtype is not None:
            dtypes = [each if each.kind == "b" else np.dtype(hints.input_dtype) for each in dtypes]
        return RawTable(
            steps,
            names,
            positional,
            headings,
            hints.sparse,
            sample,
            hints.sample_kind,
            tuple(dtypes),
        )

    @cached_property
    def float_dtypes(self) -> list[Dtype]:
        """What each column is computed in. Small integers follow float32 where there is any."""
        narrowest = FLOAT32 if FLOAT32 in self.dtypes else FLOAT64
        return [np.result_type(dtype, narrowest) for dtype in self.dtypes]

    @cached_property
    def followed(self) -> Followed:
        roots = [Term.input(position, dtype) for position, dtype in enumerate(self.float_dtypes)]
        walk = Walk(self.sample_kind, is_sketch=self.is_sketch)
        rows = cache(self._trial_rows)
        block = walk.through_all(self.steps, Block(roots, self.is_sparse), rows)
        return Followed(roots, block, walk.obstacles(block))

    def sampled(self, position: int) -> "pd.Series[Any] | None":
        return None if self.sample is None else self.sample[position]

    def as_input(self, frame: pd.DataFrame) -> Any:
        """Put a frame with a column for each name in the container that the pipeline takes."""
        if self.is_sparse:
            return sparse.csr_matrix(frame.to_numpy())
        if self.headings is None:
            return frame.to_numpy()
        return frame.set_axis(self.headings, axis=1)

    def from_sample(self, rows: Any) -> Any:
        """Give rows of the user's sample as the pipeline takes them."""
        frame = _with_dates(_aligned(rows, self.names, self.headings), self.parsed)
        return self.as_input(self.in_own_dtypes(frame))

    def with_dates_parsed(self) -> "RawTable":
        """Take each column of the sample that is all ISO 8601 text for dates."""
        if self.sample is None:
            return self
        parsed = tuple(at for at in range(len(self.names)) if _spells_dates(self.sample[at]))
        return replace(self, sample=_with_dates(self.sample, parsed), parsed=parsed)

    def with_texts(self, texts: Mapping[int, "pd.Series[Any]"]) -> "RawTable":
        """Put text in place of some of the sample's columns of numbers."""
        assert self.sample is not None
        sample = self.sample.copy(deep=False)
        for at, column in texts.items():
            sample[at] = column
        dtypes = (FLOAT64 if at in texts else dtype for at, dtype in enumerate(self.dtypes))
        return replace(self, sample=sample, dtypes=tuple(dtypes))

    def in_own_dtypes(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Convert those columns of numbers for which another dtype than the sample's was chosen."""
        changed = {
            position: dtype
            for position, (own, dtype) in enumerate(zip(frame.dtypes, self.dtypes, strict=True))
            if own.kind in "iuf" and _numeric_dtype(own) != dtype
        }
        return frame.astype(changed)

    def transform(self, frame: pd.DataFrame) -> Any:
        data = self.as_input(frame)
        for _, step in self.steps:
            data = transformed(step, data)
        return data

    def check_integers(self) -> None:
        """Refuse narrow integers that floats cannot stand in for, since folding tries fractions."""
        narrow = [at for at, d in enumerate(self.dtypes) if d.itemsize < 4 and d.kind != "b"]
        if self.sample is None or not narrow:
            return
        rows = self.in_own_dtypes(self.sample.iloc[:1000])
        widened = rows.astype({at: self.float_dtypes[at] for at in narrow})
        own, ours = (pd.DataFrame(cells_of(self.transform(each))) for each in (rows, widened))
        require(
            own.equals(ours),
            f"The pipeline computes {listing(self.names[at] for at in narrow)} at a precision "
            "that cannot be reproduced. Give it those columns as int64 or float64, and fit again.",
        )

    def _trial_rows(self) -> Any:
        """Give rows from all over the sample, or else made-up numbers."""
        if self.sample is None:
            numbers = np.random.default_rng(0).uniform(1, 9, (_N_TRIAL_ROWS, len(self.names)))
            rows = pd.DataFrame(numbers)
        else:
            chosen = np.linspace(0, len(self.sample) - 1, _N_TRIAL_ROWS).round().astype(np.int64)
            rows = self.sample.iloc[chosen].reset_index(drop=True)
        return self.as_input(self.in_own_dtypes(rows))


def _headings(steps: Sequence[Any], sample: Any) -> tuple[list[Any] | None, int]:
    """Find the headings of the frames that a pipeline takes, if any, and its number of columns."""
    first = first_fitted(steps)
    own = getattr(first, "feature_names_in_", None)
    is_from_sklearn = package_of(type(first)) == "sklearn"
    takes_arrays = not is_from_sklearn and sample is not None and not hasattr(sample, "columns")
    if own is not None and not (takes_arrays and sample.shape[1] == len(own)):
        return list(own), len(own)
    if first is not None and (sample is None or is_from_sklearn):
        return None, first.n_features_in_
    require(
        any(hasattr(step, "n_features_in_") for step in steps),
        "This pipeline is not fitted. Call fit first.",
    )
    require(
        sample is not None,
        f"The pipeline's {name_of(steps[0])} does not record its columns. Give some real rows "
        f"with {option('sample')}.",
    )
    if not isinstance(sample, pd.DataFrame):
        return None, sample.shape[1]
    kept = set(samples.headings(sample))
    headings = [heading for heading in sample.columns if str(heading) in kept]
    return headings, len(headings)


def _aligned(sample: Any, names: list[str], headings: list[Any] | None) -> pd.DataFrame:
    """Give the sample's column for each name. One that it lacks comes back as missing."""
    require(sample.shape[0], "The sample has no rows.")
    require(
        not is_sparse_frame(sample),
        "The sample has sparse columns, which a step may or may not make a sparse matrix of. For "
        "the answers of sparse rows, give scipy.sparse.csr_matrix(X). For those of dense ones, "
        "give the columns as plain numbers.",
    )
    if isinstance(sample, pd.DataFrame):
        frame = sample.rename(columns=str).reset_index(drop=True)
        for wanted in (names, list(map(str, headings or []))):
            if frame.columns.is_unique and frame.columns.isin(wanted).any():
                return frame.reindex(columns=wanted).set_axis(range(len(names)), axis=1)
    else:
        frame = pd.DataFrame(sample.toarray() if sparse.issparse(sample) else sample)
    require(
        frame.shape[1] == len(names),
        f"The sample has {frame.shape[1]} columns, but the pipeline takes {listing(names)}.",
    )
    return frame.set_axis(range(len(names)), axis=1)


def _spells_dates(column: "pd.Series[Any]") -> bool:
    if pd.api.types.infer_dtype(column) != "string":
        return False
    return bool(column.dropna().str.fullmatch(_ISO_DATE).all())


def _with_dates(frame: pd.DataFrame, positions: Sequence[int]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for at in positions:
        frame[at] = pd.to_datetime(frame[at], format="ISO8601", errors="coerce")
    return frame


def _numeric_dtype(dtype: Any) -> Dtype:
    return np.dtype(getattr(dtype, "numpy_dtype", dtype)) if dtype.kind in "biuf" else FLOAT64
