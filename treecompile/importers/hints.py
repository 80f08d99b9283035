"""What a user can tell an importer, where a file or an object does not say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from treecompile.containers.file_sample import FileSample
from treecompile.errors import listing, option, require
from treecompile.importers import samples
from treecompile.ir import Label, Model, limits
from treecompile.ir.labels import plain_labels

# Text shows no dtypes, and a typed file all but that of categories.
SampleKind: TypeAlias = Literal["none", "text file", "typed file", "rows"]


@dataclass(frozen=True)
class Hints:
    """The keywords of `load`, and then what was saved beside a model."""

    feature_names: Sequence[str] | None = None  # in the library's order; they replace its own
    categories: Mapping[str, Sequence[Label]] = field(default_factory=dict)  # in order of code
    classes: Sequence[Label] | None = None  # in the library's order; they replace its own
    missing: float | None = None  # XGBoost's sentinel
    sample: Any = None  # a few rows, as the source takes them
    sample_file: FileSample | None = None  # if they were read from one
    input_dtype: str | None = None  # "float32" or "float64"
    sparse: bool = False  # the estimator is fed sparse matrices, whose zeros some libraries skip
    rounds: int | str | None = None  # the boosting rounds to keep: a count, "best" or "all"
    unknown: str | None = None  # "error" needs every category that training saw to be named
    saved_names: Sequence[str] = ()  # of the columns, for a model that has none of its own
    saved_class: str | None = None  # of the object that wrote a file

    @property
    def sample_kind(self) -> SampleKind:
        if self.sample is None:
            return "none"
        if self.sample_file is None:
            return "rows"
        return "typed file" if self.sample_file.is_typed else "text file"

    def applied_to_own(self, model: Model) -> Model:
        """Set the dtype of a treecompile model's numbers, and refuse every other hint."""
        given = self.feature_names, self.classes, self.missing
        require(
            all(hint is None for hint in given) and not (self.categories or self.sparse),
            "A treecompile model already holds its names, categories and classes. "
            "To change them, load the original model again.",
        )
        require(
            self.rounds in (None, "all"),
            f"{option('rounds')} is for models of XGBoost, LightGBM and CatBoost. "
            "To change the rounds of an import, load the original model again.",
        )
        if self.input_dtype is None:
            return model
        dtype = self.input_dtype
        require(
            all(f.dtype == dtype or not f.dtype_matters for f in model.features),
            f"This model was folded for another dtype than {dtype}. Load its pipeline again.",
        )
        features = (f if f.is_category else replace(f, dtype=dtype) for f in model.features)
        return replace(model, features=tuple(features))

    def names(self, own: Sequence[Any] | None, n_features: int) -> tuple[list[str], bool]:
        """Choose the features' names, given the source's `own`, and say if they are made up."""
        limits.FEATURES.check(n_features)
        if self.feature_names is not None:
            require(
                len(self.feature_names) == n_features,
                f"The model has {n_features} features, but {len(self.feature_names)} are named.",
            )
            return list(self.feature_names), False
        if own is not None:
            return list(map(str, own)), False
        if len(self.saved_names) == n_features:
            return list(self.saved_names), False
        if len(headings := samples.headings(self.sample)) == n_features:
            return headings, False
        return [f"x{index}" for index in range(n_features)], True

    def labels(self, own: Sequence[Any]) -> tuple[Label, ...]:
        """Choose the classes, given the source's `own`, as plain values."""
        limits.OUTPUTS.check(len(own))
        chosen = own if self.classes is None else self.classes
        require(
            len(chosen) == len(own),
            f"The model has {len(own)} classes, but {option('classes')} names {listing(chosen)}.",
        )
        return plain_labels(chosen)
