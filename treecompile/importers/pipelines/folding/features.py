"""Works out what each raw input is: a number, a date or a category, and with which values."""

from collections.abc import Container
from dataclasses import replace
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, option, require
from treecompile.importers.pipelines.folding.refusals import refused
from treecompile.importers.pipelines.running import holds_dates
from treecompile.importers.pipelines.terms.lookups import (
    cells,
    constant_value,
    has_digits_as_text,
    unknown_value,
)
from treecompile.importers.pipelines.terms.term import (
    Term,
    Transform,
    evaluate,
    family,
    same_values,
)
from treecompile.ir import Feature, Label
from treecompile.ir.arrays import Array
from treecompile.ir.date_formats import common_formats
from treecompile.ir.feature import FINITE
from treecompile.ir.labels import plain_labels

_ANY_TEXT = "any text"  # stands in where the sample has a column of text with only gaps


class RawInput:
    """`sampled` is its column of the sample. `needed` are the terms that the estimator needs."""

    def __init__(
        self, root: Term, name: str, sampled: "pd.Series[Any] | None", needed: Container[Term]
    ) -> None:
        self.root, self.name, self.sampled, self._needed = root, name, sampled, needed
        self._family = family([root])
        # The terms that hold its own values, and those that read these.
        holders, self._readers = {root}, []
        for term in self._family:
            if holders.intersection(term.passed_on):
                holders.add(term)
            if holders.intersection(term.operands):
                self._readers.append(term)

    @property
    def is_consulted(self) -> bool:
        """Whether the estimator reads it, or some step could refuse a row because of it."""
        return any(t.transform.role != "copies" or t.transform.refuses_any for t in self._family)

    @cached_property
    def encoders(self) -> list[Transform]:
        return [term.transform for term in self._readers if term.transform.role == "encodes"]

    @cached_property
    def keys(self) -> tuple[Label, ...]:
        """The values that some step singles out, with encoders' categories first and in order."""
        keys = [key for each in self._key_lists for key in each[~pd.isna(each)]]
        if self.is_text:
            # A text that no step singles out still needs one category, to show its type.
            keys = [key for key in keys if isinstance(key, str)] or self._sampled_texts[:1]
        else:
            keys = [key for key in keys if not isinstance(key, str)]
        for key in keys:
            require(
                isinstance(key, str | Real | np.bool_),
                f"The categories of {self.name!r} are of the type {type(key).__name__}, and only "
                "text, numbers and booleans can be compiled. Make them in a step of the pipeline, "
                "or give them as text, and fit again.",
            )
        labels = plain_labels(key for key in keys if key not in (np.inf, -np.inf))
        if any(isinstance(label, bool) for label in labels):
            is_boolean = all(label in (0, 1) for label in labels)
            labels = (False, True) if is_boolean else tuple(map(_as_number, labels))
        return tuple(dict.fromkeys(labels))

    @cached_property
    def is_date(self) -> bool:
        if any(term.transform.role == "parses" for term in self._readers):
            return True
        return self.sampled is not None and holds_dates(self.sampled) and not self.encoders

    @property
    def is_widened(self) -> bool:
        """Whether all its arithmetic begins in steps that convert integers to floats."""
        computing = [term.transform for term in self._readers if term.transform.role == "computes"]
        return all(transform.step is not None for transform in computing)

    @property
    def computes_in_own_dtype(self) -> bool:
        """Whether a step would overflow a narrow integer here, or make a narrow float of it."""
        traced = [term for term in self._readers if term.transform.step is None]
        return any(gives_float16(term) for term in traced) or any(
            term.transform.name in ("add", "subtract", "multiply", "square", "power")
            and all((constant_value(each) or 0) % 1 == 0 for each in term.operands)
            for term in traced
        )

    @property
    def seeks_digits_as_text(self) -> bool:
        """Whether a step looks in it for text such as "7", and not for that number too."""
        return has_digits_as_text(key for each in self._key_lists for key in each)

    @property
    def fills(self) -> list[Any]:
        """The constants that traced steps put in place of some of its values."""
        choices = [term for term in self._readers if term.transform.role == "chooses"]
        return [constant_value(each) for term in choices for each in term.passed_on]

    @property
    def is_spelled(self) -> bool:
        """Whether it holds numbers that a step writes as text."""
        return any(term.transform.role == "spells" for term in self._readers)

    @property
    def drops_blanks(self) -> bool:
        return any(term.transform.drops_blanks for term in self._readers)

    @cached_property
    def is_text(self) -> bool:
        if self.is_date or self.is_spelled:
            return False
        lists = [encoder.keys for encoder in self.encoders]
        known = [key for keys in lists for key in keys[~pd.isna(keys)]]
        if known and (self.sampled is None or not self._sampled_texts):
            # Text that a step fills gaps with does not make a column of numbers text.
            return all(isinstance(key, str) for key in known)
        if any(isinstance(key, str) for keys in self._key_lists for key in keys):
            return self.sampled is None or not self._holds_sampled_numbers
        takes_numbers = any(term.transform.takes_numbers for term in self._readers)
        return bool(self._sampled_texts) and not (takes_numbers or known)

    @cached_property
    def is_category(self) -> bool:
        """Numbers are categories too, if all that the encoders do not know meet the same fate."""
        if self.is_text or self.is_date or not (self.encoders and self.keys):
            return self.is_text
        return any(encoder.refuses_unknown for encoder in self.encoders) or not any(
            term in self._needed and self._shows_numbers(term) for term in self._readers
        )

    @property
    def holds_objects(self) -> bool:
        has_object_keys = any(encoder.keys.dtype == object for encoder in self.encoders)
        return self.is_text or (has_object_keys and not self.is_spelled)

    @cached_property
    def null(self) -> float | None:
        """The kind of missing value that training saw: NaN, unless there was only None."""
        for keys in self._key_lists:
            nulls = keys[pd.isna(keys)]
            if len(nulls):
                return None if all(null is None for null in nulls) else np.nan
        return np.nan

    def every_value(self, categories: tuple[Label, ...]) -> Array:
        """List each category, then an unknown, and then a missing value."""
        return cells([*categories, unknown_value(self.keys), self.null])

    def feature(self) -> Feature:
        """Describe it, with all that is refused in a category. A number's limits come later."""
        if self.is_date:
            self._check_date()
            formats = common_formats(term.transform.date_formats for term in self._readers)
            return Feature(self.name, "date", date_formats=formats)
        self._check_spelling()
        if not self.is_category:
            return Feature(self.name)
        self._check_text()
        *verdicts, refuses_unknown, refuses_missing = refused(
            self._own_terms, self.root, self.every_value(self.keys)
        )
        if all(verdicts) or (any(verdicts) and not refuses_unknown):
            raise TreecompileError(
                f"The pipeline refuses the category {self.keys[verdicts.index(True)]!r} of "
                f"{self.name!r} but not only unknown ones, which cannot be reproduced."
            )
        feature = Feature(
            self.name,
            "category",
            tuple(compress(self.keys, np.logical_not(verdicts))),
            refuses_missing=bool(refuses_missing),
            refuses_unknown=bool(refuses_unknown),
        )
        if feature.is_text or feature.is_boolean or refuses_unknown:
            return feature
        return replace(feature, limits=FINITE) if self._sets_infinity_apart else feature

    @property
    def _sets_infinity_apart(self) -> bool:
        """Whether some step refuses an infinity, or treats it otherwise than an unknown number."""
        unknown = unknown_value(self.keys)
        return any(self._tells_apart(unknown, infinity) for infinity in (-np.inf, np.inf))

    @cached_property
    def tells_nulls_apart(self) -> bool:
        """Whether the pipeline treats None and NaN differently."""
        return self.holds_objects and self._tells_apart(np.nan, None)

    def _tells_apart(self, first: Any, second: Any) -> bool:
        pair = cells([first, second])
        verdicts = refused(self._own_terms, self.root, pair)
        if verdicts.any():
            return not verdicts.all()
        own = set(self._own_terms)
        last = [t for t in self._own_terms if t in self._needed and not own.intersection(t.readers)]
        results = evaluate(last, {self.root: pair})
        return not all(same_values(each[:1], each[1:]).all() for each in results)

    @cached_property
    def _own_terms(self) -> list[Term]:
        return [term for term in self._family if len(term.inputs) == 1]

    @cached_property
    def _key_lists(self) -> list[Array]:
        others = [term.transform for term in self._readers if term.transform.role != "encodes"]
        lists = [transform.keys for transform in [*self.encoders, *others]]
        return [_unspelled(keys) for keys in lists] if self.is_spelled else lists

    @cached_property
    def _sampled_texts(self) -> list[str]:
        if self.sampled is None or self.sampled.dtype.kind in "biufMm":
            return []
        texts = [str(cell) for cell in self.sampled.dropna().head(100) if isinstance(cell, str)]
        if not texts and isinstance(self.sampled.dtype, pd.StringDtype):
            return [_ANY_TEXT]
        return texts

    @property
    def _holds_sampled_numbers(self) -> bool:
        assert self.sampled is not None
        return not self._sampled_texts and not self.encoders and bool(self.sampled.notna().any())

    def _shows_numbers(self, reader: Term) -> bool:
        """Tell whether a reader of its values can tell one unknown number from another."""
        if reader.transform.role == "chooses":
            return reader.operands[0].is_raw
        return reader.transform.takes_numbers

    def _check_text(self) -> None:
        """Refuse text that a step would turn into numbers. Other text just makes it raise."""
        texts = pd.Series([key for key in self.keys if isinstance(key, str)], dtype=object)
        for term in self._readers if len(texts) else ():
            require(
                self.sampled is not None or self.encoders or not term.transform.takes_numbers,
                f"The pipeline looks for text in {self.name!r}, and also takes it for a number. "
                f"Show which it holds with {option('sample')} and some real rows.",
            )
            if term.transform.takes_numbers and len(term.inputs) == 1:
                (reaching,) = evaluate(term.operands[:1], {self.root: texts.to_numpy()})
                arrived = pd.Series([v for v in reaching if isinstance(v, str)], dtype=object)
                require(
                    len(arrived) < len(texts) and pd.to_numeric(arrived, "coerce").isna().all(),
                    f"{self.name!r} is text, but the pipeline's {term.transform.name} also takes "
                    "it for a number, which cannot be reproduced. Give it as numbers.",
                )

    def _check_spelling(self) -> None:
        """Refuse a sample whose numbers would be spelled 7.0 where training saw 7, say."""
        known = {key for encoder in self.encoders for key in encoder.keys.tolist()}
        for term in self._readers:
            if term.transform.role == "spells" and (numbers := _unspelled(cells(known))).size:
                require(
                    known.intersection(term.transform.apply(numbers)),
                    f"The pipeline writes the numbers of {self.name!r} as text, and had them in "
                    "another dtype than the sample has. Load it in Python, with rows of the "
                    "training frame as the sample.",
                )

    def _check_date(self) -> None:
        require(
            self.sampled is None or getattr(self.sampled.dtype, "tz", None) is None,
            f"The dates in {self.name!r} have a time zone, and a model's dates have none. "
            "Remove it with dt.tz_localize(None) before the pipeline, and fit again.",
        )
        require(
            not any(isinstance(key, str) for keys in self._key_lists for key in keys),
            f"The pipeline reads {self.name!r} both as text and as a date, which cannot be "
            "reproduced. Convert it to a date first.",
        )


def gives_float16(term: Term) -> bool:
    """Tell whether it is a function that numpy computes in float16 for 8-bit integers."""
    function = getattr(np, term.transform.name, None)
    if not isinstance(function, np.ufunc) or function.nin != 1:
        return False
    return function.types[0] == "e->e" and function not in (np.floor, np.ceil, np.rint, np.trunc)


def _as_number(label: Label) -> Label:
    return int(label) if isinstance(label, bool) else label


def _unspelled(keys: Array) -> Array:
    """Give the numbers that some texts may have been spelled from."""
    numbers = pd.to_numeric(pd.Series(keys, dtype=object), errors="coerce").dropna().tolist()
    return np.array([int(n) if float(n).is_integer() else n for n in numbers], object)
